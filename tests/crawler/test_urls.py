import pytest

from crawler.urls import get_directory_url, get_host_and_port, get_site_key, is_http_url, parse_start_urls, resolve_url


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [
        ("example.com", "https://example.com/"),
        ("  Example.COM/Shop \n", "https://example.com/Shop"),
        ("HTTP://example.com", "http://example.com/"),
        ("http:/example.com", "http://example.com/"),
        ("//example.com/a#part", "https://example.com/a"),
        ("<https://example.com/>", "https://example.com/"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("localhost:3000", "http://localhost:3000/"),
        ("example.com:8080/a", "http://example.com:8080/a"),
        ("example.com:443", "https://example.com/"),
        ("127.0.0.1", "http://127.0.0.1/"),
        ("[::1]:8000", "http://[::1]:8000/"),
    ],
)
def test_parse_start_urls_raw_input_is_normalized(raw_value, expected):
    assert parse_start_urls(raw_value)[0] == expected


@pytest.mark.parametrize(
    "raw_value",
    [
        "",
        "two words",
        "ftp://example.com",
        "javascript:alert(1)",
        "/a/folder",
        "http://",
        "a,b.com",
        "https://me:pw@example.com",
    ],
)
def test_parse_start_urls_invalid_input_raises_error(raw_value):
    with pytest.raises(ValueError, match=r"URL"):
        parse_start_urls(raw_value)


def test_parse_start_urls_without_scheme_returns_both_schemes():
    assert parse_start_urls("example.com") == ["https://example.com/", "http://example.com/"]
    assert parse_start_urls("https://example.com") == ["https://example.com/"]


def test_resolve_url_credentials_are_removed():
    assert resolve_url("http://a.test/", "//me:pw@b.test/x@y#z") == "http://b.test/x@y#z"


def test_url_helpers_return_components():
    assert get_host_and_port("https://[::1]/a") == ("::1", 443)
    assert get_host_and_port("http://a.test:81/b:2") == ("a.test", 81)
    assert get_directory_url("http://a.test/b/c?d=/e") == "http://a.test/b/"
    assert get_site_key("https://www.a.test/") == get_site_key("http://a.test/b") != get_site_key("http://a.test:81/")
    assert [is_http_url(url) for url in ("http://a.test/", "http://a b/", "javascript:1")] == [True, False, False]
