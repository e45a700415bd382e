"""Schedules URLs with one queue for the crawled site and one per external host, so that no host blocks another."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from crawler.http.fetcher import EXTERNAL_CONCURRENCY

_MAX_EXTERNAL_WORKERS = 64


@dataclass
class _HostQueue:
    queue: deque[int] = field(default_factory=deque)
    worker_count: int = 0


class Scheduler:
    def __init__(
        self,
        visit: Callable[[int], Awaitable[None]],
        wait_for_site_slot: Callable[[], Awaitable[None]],
        depth_first: bool,
    ) -> None:
        self.max_site_workers = 1
        self._visit, self._wait_for_site_slot, self._depth_first = visit, wait_for_site_slot, depth_first
        self._site = _HostQueue()
        self._external: dict[str, _HostQueue] = {}
        self._pending_queues: deque[_HostQueue] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._worker_ended = asyncio.Event()
        self._error: BaseException | None = None
        self._running = False

    def enqueue_internal(self, url_indexes: list[int]) -> None:
        self._site.queue.extend(reversed(url_indexes) if self._depth_first else url_indexes)
        self._start_workers()

    def move_to_front(self, url_indexes: list[int]) -> None:
        """Put queued site URLs first, in the order of `url_indexes`. `visit` ignores their earlier queue entries."""
        self._site.queue.extend(reversed(url_indexes))

    def enqueue_external(self, host: str, url_index: int) -> None:
        host_queue = self._external.setdefault(host, _HostQueue())
        host_queue.queue.append(url_index)
        if len(host_queue.queue) <= EXTERNAL_CONCURRENCY:
            self._pending_queues.append(host_queue)

    async def __aenter__(self) -> None:
        self._running = True

    async def __aexit__(self, *exception: object) -> None:
        self._running = False
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def wait_for_internal(self) -> None:
        await self._wait_until(lambda: not self._site.worker_count)

    async def wait_for_all(self) -> None:
        await self._wait_until(lambda: not self._tasks)

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not self._error and not condition():
            self._worker_ended.clear()
            await self._worker_ended.wait()
        if self._error:
            raise self._error

    def _start_workers(self) -> None:
        if not self._running or self._error:
            return
        for _ in range(min(self.max_site_workers - self._site.worker_count, len(self._site.queue))):
            self._start_worker(self._site)
        while self._pending_queues and len(self._tasks) - self._site.worker_count < _MAX_EXTERNAL_WORKERS:
            host_queue = self._pending_queues.popleft()
            if host_queue.queue and host_queue.worker_count < EXTERNAL_CONCURRENCY:
                self._start_worker(host_queue)

    def _start_worker(self, host_queue: _HostQueue) -> None:
        host_queue.worker_count += 1
        task = asyncio.create_task(self._run_worker(host_queue))
        self._tasks.add(task)
        task.add_done_callback(partial(self._handle_worker_exit, host_queue))

    async def _run_worker(self, host_queue: _HostQueue) -> None:
        is_internal = host_queue is self._site
        pop_next = host_queue.queue.pop if is_internal and self._depth_first else host_queue.queue.popleft
        while host_queue.queue:
            if is_internal:
                # Select the URL only when a slot is available, so that a slow crawl preserves its order.
                await self._wait_for_site_slot()
            if host_queue.queue:
                await self._visit(pop_next())

    def _handle_worker_exit(self, host_queue: _HostQueue, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        host_queue.worker_count -= 1
        if host_queue.queue and host_queue is not self._site:  # Added while this worker was ending.
            self._pending_queues.append(host_queue)
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._start_workers()
        self._worker_ended.set()
