"""Suggestions for 1,000 dead links on a site of 100,000 pages, 500 of which were renamed since its last crawl."""

import asyncio
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop

from benchmarks.harness import NO_RATE_LIMIT, create_empty_home, print_table, run_sentinel
from tests.support import generated_site
from tests.support.static_sites import find_free_port, wait_for_port

PAGES = 100_000
# Rename only leaf pages, so that all other pages stay reachable.
_RENAMED = {
    f"/moved/{generated_site.WORDS[index]}.html": page_index
    for index, page_index in enumerate(range(50_000, PAGES, 100))
}
_GONE = {generated_site.get_page_path(page_index).encode() for page_index in _RENAMED.values()}


class _ReorganizedServer(generated_site._Server):
    """Every other renamed page also has another title and more text."""

    def _build_response(self, target: bytes) -> tuple[bytes, bytes, bytes]:
        if page_index := _RENAMED.get(target.decode()):
            html = generated_site.render_page(page_index, PAGES)
            html = html.replace("| Generated", "| Revised") + "<p>It has moved here." if page_index % 200 else html
            return b"200 OK", b"text/html", html.encode()
        status, content_type, body = super()._build_response(b"/gone" if target in _GONE else target)
        if target == b"/":
            body += "".join(f'<a href="{path}">New</a>' for path in _RENAMED).encode()
        return status, content_type, body


def _run_server(protocol: type[generated_site._Server], port: int) -> None:
    async def serve() -> None:
        loop = asyncio.get_running_loop()
        await (await loop.create_server(lambda: protocol(PAGES), "127.0.0.1", port, backlog=1024)).serve_forever()

    uvloop.run(serve())


@contextmanager
def _start_server(protocol: type[generated_site._Server], port: int) -> Iterator[None]:
    server = multiprocessing.Process(target=_run_server, args=(protocol, port))
    server.start()
    try:
        wait_for_port(port)
        yield
    finally:
        server.terminate()
        server.join()


def run() -> None:
    origin = f"http://127.0.0.1:{(port := find_free_port())}"
    with create_empty_home() as home:
        for protocol in (generated_site._Server, _ReorganizedServer):
            with _start_server(protocol, port):
                run_sentinel(home, "crawl", origin, *NO_RATE_LIMIT, "--max-urls", 2 * PAGES)
        fixes = run_sentinel(home, "export", 2, "fixes")
        comparison = run_sentinel(home, "compare", 1, 2)
        checks = run_sentinel(home, "export", 2, "checks")
        dead = run_sentinel(home, "export", 2, "problems").output.count("\n") - 1
    first = dict(line.split(",")[:2] for line in reversed(fixes.output.splitlines()))
    correct_count = sum(
        first.get(origin + generated_site.get_page_path(page_index)) == origin + path
        for path, page_index in _RENAMED.items()
    )
    print_table(
        f"Repairs on {PAGES:,} pages",
        ("Metric", "Measured", "Target"),
        [
            (f"Suggestions for {dead:,} dead links, whole command", f"{fixes.seconds:.1f} s", "under 10 s"),
            (
                f"First suggestion correct, of {len(_RENAMED)} renamed pages",
                f"{correct_count / len(_RENAMED):.1%}",
                "95%",
            ),
            ("Comparing the two crawls", f"{comparison.seconds:.1f} s", ""),
            ("Page checks", f"{checks.seconds:.1f} s", ""),
        ],
    )
