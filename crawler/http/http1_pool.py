"""Opens HTTP/1.1 connections under the network policy, and keeps idle ones for the next request."""

import asyncio
import socket
import ssl
import time
from contextlib import ExitStack
from typing import NamedTuple

from aiohappyeyeballs import start_connection

from crawler.http.connections import Endpoint, OutboundProxy, connect_to_proxy, open_socket
from crawler.http.http1_connection import Http1Connection
from crawler.http.network_policy import NetworkPolicy

_IDLE_SECONDS = 10  # An idle connection is closed after one to two times this.
_DNS_TTL = 60
_NEXT_ADDRESS_DELAY = 0.25  # RFC 8305


class Route(NamedTuple):
    """What a connection leads to. Only requests with the same route share it."""

    host: str
    port: int
    context: ssl.SSLContext | None = None
    forwarding_proxy: bool = False  # whether `host` is the outbound proxy


class ConnectionPool:
    def __init__(self, network_policy: NetworkPolicy) -> None:
        self._network_policy = network_policy
        self._idle: dict[Route, list[tuple[Http1Connection, float]]] = {}
        self._active: set[Http1Connection] = set()
        self._lookups: dict[Endpoint, tuple[asyncio.Task[list[Endpoint]], float]] = {}
        self._expiry_timer: asyncio.TimerHandle | None = None

    def pop_idle_connection(self, route: Route) -> Http1Connection | None:
        idle = self._idle.get(route)
        while idle:
            if (connection := idle.pop()[0]).is_open:
                self._active.add(connection)
                return connection
        return None

    async def open_connection(self, route: Route, proxy: OutboundProxy | None) -> Http1Connection:
        """Connect along `route`, through `proxy` if given. Raise FetchError or OSError."""
        if proxy and route.forwarding_proxy:
            connected_socket = await connect_to_proxy(proxy)
        elif proxy:
            connected_socket = await open_socket(route.host, await self._resolve_host(route.host, route.port), proxy)
        else:
            connected_socket = await _connect_to_first(await self._resolve_host(route.host, route.port))
        with ExitStack() as on_failure:
            on_failure.callback(connected_socket.close)
            _, connection = await asyncio.get_running_loop().create_connection(Http1Connection, sock=connected_socket)
            on_failure.pop_all()
            on_failure.callback(connection.close)
            if route.context:
                await connection.start_tls(route.context, route.host.rstrip("."))
            on_failure.pop_all()
        self._active.add(connection)
        return connection

    def release_connection(self, route: Route, connection: Http1Connection) -> None:
        """Keep `connection` if its response has arrived in full, and otherwise close it."""
        self._active.discard(connection)
        if not connection.is_reusable:
            connection.close()
            return
        connection.discard_chunks()
        self._idle.setdefault(route, []).append((connection, time.monotonic()))
        self._schedule_expiry()

    def close(self) -> None:
        for connection in [*self._active, *(entry[0] for idle in self._idle.values() for entry in idle)]:
            connection.close()
        for lookup, _ in self._lookups.values():
            lookup.cancel()
        if self._expiry_timer:
            self._expiry_timer.cancel()
        self._idle, self._active, self._lookups, self._expiry_timer = {}, set(), {}, None

    async def _resolve_host(self, host: str, port: int) -> list[Endpoint]:
        lookup, expires_at = self._lookups.get((host, port), (None, 0.0))
        if lookup is None or expires_at < time.monotonic() or (lookup.done() and _has_failed(lookup)):
            lookup = asyncio.create_task(self._network_policy.resolve_endpoints(host, port))
            lookup.add_done_callback(_has_failed)  # It retrieves the error, in case every request was cancelled.
            self._lookups[host, port] = lookup, time.monotonic() + _DNS_TTL
            self._schedule_expiry()
        return await asyncio.shield(lookup)

    def _schedule_expiry(self) -> None:
        if self._expiry_timer is None:
            self._expiry_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._remove_expired)

    def _remove_expired(self) -> None:
        self._expiry_timer, now = None, time.monotonic()
        for route, idle in list(self._idle.items()):
            while idle and idle[0][1] <= now - _IDLE_SECONDS:
                idle.pop(0)[0].close()
            if not idle:
                del self._idle[route]
        self._lookups = {key: entry for key, entry in self._lookups.items() if entry[1] > now or not entry[0].done()}
        if self._idle or self._lookups:
            self._schedule_expiry()


def _has_failed(lookup: asyncio.Task[list[Endpoint]]) -> bool:
    return lookup.cancelled() or lookup.exception() is not None


async def _connect_to_first(endpoints: list[Endpoint]) -> socket.socket:
    """Return a connection to whichever of `endpoints` accepts first, so that broken IPv6 causes no timeout."""
    address_infos = [
        (socket.AF_INET6 if ":" in endpoint[0] else socket.AF_INET, socket.SOCK_STREAM, 0, "", endpoint)
        for endpoint in endpoints
    ]
    return await start_connection(address_infos, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY)
