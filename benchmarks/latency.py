"""A TCP proxy that delays each request. Arguments: listen port, upstream port, delay in seconds."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvloop

from crawler.urls import get_host_and_port
from tests.support.static_sites import find_free_port, wait_for_port


@contextmanager
def start_delay_proxy(url: str, seconds: float) -> Iterator[str]:
    port = find_free_port()
    with subprocess.Popen(
        [sys.executable, "-m", __name__, *map(str, (port, get_host_and_port(url)[1], seconds))]
    ) as proxy:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}/"
        finally:
            proxy.terminate()


async def _copy_stream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seconds: float) -> None:
    with suppress(ConnectionError, RuntimeError):
        while data := await reader.read(1 << 20):
            if seconds:
                await asyncio.sleep(seconds)
            writer.write(data)
    writer.close()


async def _serve_proxy(port: int, upstream: int, seconds: float) -> None:
    async def handle_connection(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", upstream, limit=1 << 20)
        await asyncio.gather(_copy_stream(from_client, to_server, seconds), _copy_stream(from_server, to_client, 0))

    await (await asyncio.start_server(handle_connection, "127.0.0.1", port, backlog=1024)).serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve_proxy(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
