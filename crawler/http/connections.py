"""Opens TCP connections to addresses that the network policy has allowed, directly or through the outbound proxy."""

import asyncio
import re
import socket
from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from crawler import limits
from crawler.exceptions import FetchError, FetchErrorCode

Endpoint = tuple[str, int]

_CONNECT_TIMEOUT = 10
_STATUS_LINE = re.compile(rb"HTTP/\d\.\d (\d{3})")


@dataclass(frozen=True)
class OutboundProxy:
    """An HTTP proxy. The operator configures it, so its own address is exempt from the network policy."""

    host: str
    port: int
    headers: dict[str, str] = field(repr=False)
    bypassed_hosts: frozenset[str] = frozenset()  # with their subdomains

    @classmethod
    def from_url(cls, url: str, bypassed_hosts: frozenset[str] = frozenset()) -> "OutboundProxy":
        parts = urlsplit(url)
        login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        headers = {"Proxy-Authorization": f"Basic {login}"} if parts.username else {}
        return cls(parts.hostname or "", parts.port or 80, headers, bypassed_hosts)


class TunnelRefusedError(FetchError):
    """The proxy's rules do not allow the CONNECT request."""


def format_authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def open_socket(host: str, endpoints: Sequence[Endpoint], proxy: OutboundProxy | None) -> socket.socket:
    """Return a socket connected to the first of `endpoints` that accepts. Raise FetchError, which names `host`."""
    error = FetchError(FetchErrorCode.UNREACHABLE, f"{host} could not be reached.")
    for endpoint in endpoints:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                return await (_open_tunnel(host, endpoint, proxy) if proxy else _connect_socket(endpoint))
        except OSError:
            continue
        except FetchError as proxy_error:
            error = proxy_error
    raise error


async def _connect_socket(endpoint: Endpoint) -> socket.socket:
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(socket.AF_INET6 if ":" in endpoint[0] else socket.AF_INET))
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        await asyncio.get_running_loop().sock_connect(connection, endpoint)
        on_failure.pop_all()
    return connection


async def _open_tunnel(host: str, endpoint: Endpoint, proxy: OutboundProxy) -> socket.socket:
    """The proxy receives the checked address, because its own DNS lookup of `host` could return another one."""
    loop, authority = asyncio.get_running_loop(), format_authority(*endpoint)
    fields = "".join(f"{name}: {value}\r\n" for name, value in {"Host": authority, **proxy.headers}.items())
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(await connect_to_proxy(proxy))
        await loop.sock_sendall(connection, f"CONNECT {authority} HTTP/1.1\r\n{fields}\r\n".encode())
        head = b""
        while b"\r\n\r\n" not in head and len(head) < limits.HEADER_BYTES:
            if not (data := await loop.sock_recv(connection, 4096)):
                break
            head += data
        _check_tunnel_status(host, int(match[1]) if (match := _STATUS_LINE.match(head)) else 0)
        on_failure.pop_all()
    return connection


async def connect_to_proxy(proxy: OutboundProxy) -> socket.socket:
    """Raise FetchError."""
    try:
        addresses = await asyncio.get_running_loop().getaddrinfo(proxy.host, proxy.port, type=socket.SOCK_STREAM)
        return await open_socket(proxy.host, [(str(entry[4][0]), proxy.port) for entry in addresses], None)
    except (OSError, FetchError) as error:
        raise FetchError(FetchErrorCode.PROXY, "The outbound proxy could not be reached.") from error


def _check_tunnel_status(host: str, status: int) -> None:
    if status == 407:
        raise FetchError(FetchErrorCode.PROXY, "The outbound proxy requires a valid user name and password (407).")
    if status in (400, 403, 405, 501):
        raise TunnelRefusedError(FetchErrorCode.PROXY, f"The outbound proxy denies connections to {host} ({status}).")
    if not 200 <= status < 300:
        reason = f"The outbound proxy could not connect to {host} ({status or 'no HTTP response'})."
        raise FetchError(FetchErrorCode.UNREACHABLE, reason)
