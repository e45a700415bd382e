"""TLS, HTTP/2 and the outbound proxy, against loopback servers."""

import select
import socket

import h2.config
import h2.connection
import h2.events
import pytest

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.connections import OutboundProxy
from crawler.http.network_policy import NetworkPolicy
from tests.crawler.test_transports import fetch_url
from tests.support.certificates import DER, PEM, create_certificate
from tests.support.mock_server import PRIVATE_HOST, MockResponse, get_closed_port_url

LOOPBACK = ["127.0.0.1/32"]


def get_error_code(policy, url):
    with pytest.raises(FetchError) as error:
        fetch_url(policy, url)
    return error.value.code


@pytest.mark.parametrize(
    ("language", "expected"), [("en-US", "en-US,en;q=0.9"), ("de-CH,de,en", "de-CH,de;q=0.9,en;q=0.8")]
)
def test_client_language_sets_accept_language(mock_server, language, expected):
    site = mock_server({})
    fetch_url(NetworkPolicy(LOOPBACK), site.url, language=language)
    assert site.requests[0].headers["Accept-Language"] == expected


@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "AES256-SHA", "ECDHE-RSA-AES128-SHA"])
def test_client_browser_cipher_connects(mock_server, create_context, cipher):
    site = mock_server({"/": "ok"}, tls=create_context(ciphers=cipher))
    assert fetch_url(NetworkPolicy(LOOPBACK), site.url).body == b"ok"


def test_client_cipher_that_browsers_reject_fails(mock_server, create_context):
    site = mock_server({"/": "ok"}, tls=create_context(ciphers="CAMELLIA128-SHA"))
    assert get_error_code(NetworkPolicy(LOOPBACK), site.url) in (FetchErrorCode.TLS, FetchErrorCode.DROPPED)


def test_client_missing_intermediates_are_downloaded(mock_server, create_context, private_key):
    issuer_site = mock_server(
        {"/upper": MockResponse(create_certificate(private_key, "upper", "root").public_bytes(PEM))}
    )
    lower = create_certificate(private_key, "lower", "upper", issuer_site.url + "upper")
    issuer_site.routes["/lower"] = MockResponse(lower.public_bytes(DER))
    site = mock_server({"/": "ok"}, tls=create_context("lower", issuer_site.url + "lower"))
    assert fetch_url(NetworkPolicy(LOOPBACK), site.url).body == b"ok"


@pytest.mark.parametrize("issuer", ["other", "OTHER", "unknown"])
def test_client_downloaded_certificate_is_no_trust_anchor(mock_server, create_context, private_key, issuer):
    issuer_site = mock_server({"/": MockResponse(create_certificate(private_key, "other", issuer).public_bytes(DER))})
    site = mock_server({"/": "ok"}, tls=create_context("other", issuer_site.url))
    assert get_error_code(NetworkPolicy(LOOPBACK), site.url) is FetchErrorCode.CERTIFICATE


def test_client_intermediate_on_private_host_is_not_requested(mock_server, create_context):
    issuer_site = mock_server({}, host=PRIVATE_HOST)
    site = mock_server({}, tls=create_context("lower", issuer_site.url))
    assert get_error_code(NetworkPolicy(LOOPBACK), site.url) is FetchErrorCode.INCOMPLETE_CHAIN
    assert issuer_site.requests == []


@pytest.mark.parametrize("http1_response", [b"", b"HTTP/1.1 505 No\r\n\r\n", b"HTTP/1.0 403 Forbidden\r\n\r\n"])
def test_client_http2_only_server_is_read(serve_tcp, create_context, http1_response):
    context = create_context()
    context.set_alpn_protocols(["h2"])

    def handle_connection(connection):
        with context.wrap_socket(connection, server_side=True) as stream:
            if stream.selected_alpn_protocol() != "h2":
                stream.recv(65536)
                stream.sendall(http1_response)
                return
            session = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
            session.initiate_connection()
            while data := stream.recv(65536):
                for event in session.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        session.send_headers(event.stream_id, [(":status", "200")])
                        session.send_data(event.stream_id, dict(event.headers)[b":path"], end_stream=True)
                stream.sendall(session.data_to_send())

    url = f"https://127.0.0.1:{serve_tcp(handle_connection)}/a%7e?b"
    assert fetch_url(NetworkPolicy(LOOPBACK), url).body == b"/a%7e?b"


@pytest.fixture
def create_proxy(serve_tcp):
    """Return a factory of a policy with a proxy, and the list of request heads that the proxy receives."""

    def create(connect_status=200, bypassed_hosts=frozenset()):
        heads = []

        def handle_connection(client):
            heads.append(client.recv(65536).decode())
            method, target, _ = heads[-1].split(" ", 2)
            if method != "CONNECT":
                client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + target.encode())
                return
            client.sendall(b"HTTP/1.1 %d X\r\n\r\n" % connect_status)
            if connect_status == 200:
                with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as server:
                    while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                        (server if source is client else client).sendall(data)

        proxy = OutboundProxy.from_url(f"http://a:b%40@127.0.0.1:{serve_tcp(handle_connection)}", bypassed_hosts)
        return NetworkPolicy(LOOPBACK, proxy=proxy), heads

    return create


@pytest.mark.parametrize("uses_tls", [False, True])
def test_proxy_tunnels_request_with_its_own_login(mock_server, create_context, create_proxy, uses_tls):
    site, (policy, heads) = mock_server({"/": "ok"}, tls=uses_tls and create_context()), create_proxy()
    assert fetch_url(policy, site.url).body == b"ok"
    assert "Proxy-Authorization: Basic YTpiQA==" in heads[0]
    assert "Proxy-Authorization" not in site.requests[0].headers


def test_proxy_receives_checked_address(mock_server, create_proxy):
    site, (policy, heads) = mock_server({}), create_proxy()
    fetch_url(policy, f"http://localhost:{site.server_port}/")
    assert heads[0].startswith(f"CONNECT 127.0.0.1:{site.server_port} ")


def test_proxy_that_denies_connect_receives_absolute_url(mock_server, create_proxy):
    url = mock_server({}).url
    assert fetch_url(create_proxy(403)[0], url).body.decode() == url


def test_proxy_private_address_is_blocked(mock_server, create_proxy):
    policy, heads = create_proxy()
    assert get_error_code(policy, mock_server({}, host=PRIVATE_HOST).url) is FetchErrorCode.NETWORK_POLICY
    assert heads == []


def test_proxy_bypassed_host_is_contacted_directly(mock_server, create_proxy):
    assert fetch_url(create_proxy(407, frozenset({"127.0.0.1"}))[0], mock_server({"/": "ok"}).url).body == b"ok"


def test_proxy_unreachable_is_proxy_error(mock_server):
    policy = NetworkPolicy(LOOPBACK, proxy=OutboundProxy.from_url(get_closed_port_url()))
    assert get_error_code(policy, mock_server({}).url) is FetchErrorCode.PROXY
