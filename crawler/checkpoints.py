"""Saves a crawl's results periodically, and applies the returned crawl control."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from crawler.records import Batch, CrawlControl

SaveBatch = Callable[[Batch], Awaitable[CrawlControl]]

_INTERVAL = 0.5
_POLLS_PER_INTERVAL = 10
_MAX_BATCH_ROWS = 2500  # A larger batch would hold the write lock for over 100 ms.
_SLOW_SAVE_SECONDS = 0.7  # With _INTERVAL, this limits the work lost on SIGKILL to under two seconds.


class Checkpointer:
    def __init__(
        self,
        pop_batch: Callable[[], Batch],
        save: SaveBatch,
        apply_control: Callable[[CrawlControl], None],
        count_rows: Callable[[], int] = int,
    ) -> None:
        """`count_rows` returns the size that the next batch has so far."""
        self._count_rows = count_rows
        self._pop_batch, self._save, self._apply_control = pop_batch, save, apply_control
        self._writer_ready = asyncio.Event()
        self._writer_ready.set()
        self._save_lock = asyncio.Lock()

    async def wait_for_writer(self) -> None:
        """Block while a slow save is in progress."""
        await self._writer_ready.wait()

    async def run_with_checkpoints(self, coroutine: Coroutine[Any, Any, None], before_last: Callable[[], None]) -> bool:
        """Run `coroutine` with periodic checkpoints, and return whether it completed rather than being halted.

        `before_last` is called before the final checkpoint.
        """
        task = asyncio.create_task(coroutine)
        try:
            while not await self._wait_for_batch(task):
                if (await self.save_checkpoint()).halt:
                    break
        finally:
            task.cancel()
            await asyncio.wait([task])
        before_last()
        await self.save_checkpoint()
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    async def save_checkpoint(self) -> CrawlControl:
        """Save the changes so far, after any save in progress, and apply the returned control."""
        async with self._save_lock:
            return await self._save_batch()

    async def _wait_for_batch(self, task: asyncio.Task[None]) -> bool:
        """Wait until the next checkpoint is due, and return whether `task` has ended instead."""
        deadline = time.monotonic() + _INTERVAL
        while not (await asyncio.wait([task], timeout=_INTERVAL / _POLLS_PER_INTERVAL))[0]:
            if time.monotonic() >= deadline or self._count_rows() >= _MAX_BATCH_ROWS:
                return False
        return True

    async def _save_batch(self) -> CrawlControl:
        backpressure_timer = asyncio.get_running_loop().call_later(_SLOW_SAVE_SECONDS, self._writer_ready.clear)
        try:
            control = await self._save(self._pop_batch())
        finally:
            backpressure_timer.cancel()
            self._writer_ready.set()
        self._apply_control(control)
        return control
