import asyncio
import gzip
from contextlib import aclosing

import httpx
import pytest

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.async_client import create_async_client, send_request
from crawler.http.client import HttpClient
from crawler.http.directory_transport import DirectoryTransport
from crawler.http.network_policy import NetworkPolicy
from crawler.http.response import make_fixed_limit
from crawler.options import DEFAULTS
from crawler.url_alias import UrlAlias
from tests.support.mock_server import MockResponse, build_html, build_redirect


def fetch_url(network_policy, url, method="GET", **client_options):
    async def send():
        async with aclosing(HttpClient(network_policy, **client_options)) as client:
            return await client.request(method, url, make_fixed_limit(1_000_000))

    return asyncio.run(send())


def post_json(network_policy, url, max_body_bytes=1000):
    async def send():
        async with (
            aclosing(HttpClient(network_policy)) as http_client,
            create_async_client(http_client.request, max_body_bytes) as client,
        ):
            return await send_request(client, "POST", url, json={"event": "test"})

    return asyncio.run(send())


def build_mock_policy(handler, host="mock.invalid", **options):
    return NetworkPolicy(host_transports={host: httpx.MockTransport(handler)}, **options)


def test_client_mock_transport_receives_default_headers():
    policy = build_mock_policy(lambda request: httpx.Response(200, text=request.headers["User-Agent"]))
    assert fetch_url(policy, "http://mock.invalid/").body.decode() == DEFAULTS.user_agent


def test_client_mock_transport_receives_parsed_url():
    policy = build_mock_policy(lambda request: httpx.Response(200, text=request.url.params["q"]))
    assert fetch_url(policy, "http://mock.invalid/?q=a%20b").body == b"a b"


def test_client_non_ascii_header_is_sent_as_utf8(mock_server):
    server = mock_server({})
    fetch_url(NetworkPolicy(trusted_urls=[server.url]), server.url, user_agent="Café")
    assert server.requests[0].headers["User-Agent"].encode("latin-1") == "Café".encode()


def test_client_slow_transport_times_out():
    with pytest.raises(FetchError) as raised:
        fetch_url(build_mock_policy(lambda request: asyncio.Event().wait()), "http://mock.invalid/", timeout=0.01)
    assert raised.value.code is FetchErrorCode.TIMEOUT


@pytest.mark.parametrize("send", [fetch_url, post_json])
def test_guarded_transport_blocked_host_overrides_host_transport(send):
    policy = build_mock_policy(lambda request: httpx.Response(200), blocked_hosts=frozenset({"mock.invalid"}))
    with pytest.raises(FetchError, match="blocked the host"):
        send(policy, "http://mock.invalid/")


@pytest.mark.parametrize("send", [fetch_url, post_json])
def test_guarded_transport_private_address_is_not_contacted(mock_server, send):
    server = mock_server({"/": build_html()})
    with pytest.raises(FetchError, match="private address"):
        send(NetworkPolicy(), server.url)
    assert server.requests == []


@pytest.mark.parametrize("send", [fetch_url, post_json])
@pytest.mark.parametrize("path", ["/a|b[1]^?q=`{x}`|%zz", "/100%", "/%7e%2F//a"])
def test_network_transport_url_is_not_reencoded(mock_server, send, path):
    server = mock_server({})
    send(NetworkPolicy(trusted_urls=[server.url]), server.url + path[1:])
    assert server.paths == [path]


def test_response_repeated_non_ascii_location_uses_first_value():
    headers = [(b"Location", b"/caf\xe9"), (b"Location", b"/second")]
    response = fetch_url(build_mock_policy(lambda _: httpx.Response(302, headers=headers)), "http://mock.invalid/")
    assert response.get_redirect_target() == "http://mock.invalid/caf%E9"


def test_async_client_proxy_variables_are_ignored(mock_server, monkeypatch):
    server, proxy = mock_server({"/": build_html()}), mock_server({})
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    post_json(NetworkPolicy(trusted_urls=[server.url, proxy.url]), server.url)
    assert proxy.requests == []
    assert server.requests[0].headers["User-Agent"] == DEFAULTS.user_agent
    assert server.requests[0].headers["Content-Type"] == "application/json"
    assert server.url == f"http://{server.requests[0].headers['Host']}/"


@pytest.mark.parametrize("location", ["/next", "http://[invalid"])
def test_async_client_redirect_is_returned_unfollowed(mock_server, location):
    server = mock_server({"/": build_redirect(location)})
    assert post_json(NetworkPolicy(trusted_urls=[server.url]), server.url).status == 301
    assert server.paths == ["/"]


def test_async_client_compressed_body_is_truncated_at_limit(mock_server):
    server = mock_server({"/": MockResponse(gzip.compress(bytes(2_000_000)), headers={"Content-Encoding": "gzip"})})
    response = post_json(NetworkPolicy(trusted_urls=[server.url]), server.url, max_body_bytes=1000)
    assert response.body == bytes(1000)
    assert not response.complete


@pytest.mark.parametrize("send", [fetch_url, post_json])
def test_client_emoji_host_is_requested(send):
    policy = build_mock_policy(lambda request: httpx.Response(204), host="xn--ls8h.invalid")
    assert send(policy, "http://xn--ls8h.invalid/").status == 204


@pytest.fixture
def fetch_file(tmp_path):
    names = ["index.html", "a b.css", "guide/index.htm", "files/a.tar.gz", ".env", ".well-known/a.txt", "../outside"]
    for name in names:
        (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    policy = NetworkPolicy(
        host_transports={
            "directory.invalid": DirectoryTransport(tmp_path / "site", UrlAlias("", "http://directory.invalid/docs/"))
        }
    )
    return lambda path, method="GET": fetch_url(policy, "http://directory.invalid" + path, method)


@pytest.mark.parametrize(
    ("path", "file_name", "media_type"),
    [
        ("/docs/", "index.html", "text/html"),
        ("/docs/a%20b.css?v=1", "a b.css", "text/css"),
        ("/docs/guide/", "guide/index.htm", "text/html"),
        ("/docs/files/a.tar.gz", "files/a.tar.gz", "application/gzip"),
        ("/docs/.well-known/a.txt", ".well-known/a.txt", "text/plain"),
    ],
)
def test_directory_transport_existing_file_is_served(fetch_file, path, file_name, media_type):
    response = fetch_file(path)
    assert response.body.decode() == file_name
    assert response.media_type == media_type


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/docsx/", "/docs/missing", "/docs/files/", "/docs/index.html/", "/docs/.env", "/docs/a%00"),
        *("/docs/../outside", "/docs/%2e%2e%2foutside", "/docs/" + "a" * 300),
    ],
)
def test_directory_transport_unpublished_path_is_not_found(fetch_file, path):
    assert fetch_file(path).status == 404


def test_directory_transport_absolute_file_path_is_not_found(fetch_file, tmp_path):
    assert fetch_file(f"/docs/{tmp_path}/outside").status == 404


@pytest.mark.parametrize(("path", "expected"), [("/docs", "/docs/"), ("/docs/guide?a=1", "/docs/guide/?a=1")])
def test_directory_transport_missing_slash_redirects(fetch_file, path, expected):
    assert fetch_file(path).get_redirect_target() == "http://directory.invalid" + expected


def test_directory_transport_head_request_reports_size(fetch_file):
    assert fetch_file("/docs/", "HEAD").get_size() == len("index.html")
