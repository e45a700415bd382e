import pytest

from crawler.http.cookies import CookieJar


@pytest.mark.parametrize(
    ("attributes", "url", "is_sent"),
    [
        ("", "https://www.example.co.uk/shop/cart", True),
        ("", "https://www.example.co.uk/shopping", False),
        ("Path=/", "https://a.www.example.co.uk/", False),
        ("Path=/; Domain=.example.co.uk", "https://cdn.example.co.uk/", True),
        ("Path=/; Domain=co.uk", "https://other.co.uk/", False),
        ("Path=/; Domain=other.co.uk", "https://other.co.uk/", False),
        ("Path=/; Secure", "http://www.example.co.uk/", False),
        ("Path=/; Max-Age=0", "https://www.example.co.uk/", False),
        ("Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "https://www.example.co.uk/", False),
    ],
)
def test_cookie_attributes_select_urls(attributes, url, is_sent):
    jar = CookieJar()
    jar.store_cookie("https://www.example.co.uk/shop/index", f"a=b; {attributes}")
    assert jar.get_header(url) == ("a=b" if is_sent else "")


@pytest.mark.parametrize(
    ("field", "expected"),
    [("key=2", "lang=en; key=2"), ("sid=2", "key=1; lang=en; sid=2"), ("lang=de", "key=1; lang=en")],
)
def test_authenticated_fork_shares_only_session_updates(field, expected):
    jar, url, configured_header = CookieJar(), "http://localhost/", "key=1; lang=en"
    CookieJar(jar).store_cookie(url, field, True, configured_header)
    assert CookieJar(jar).get_header(url, True, configured_header) == expected
