import asyncio
from itertools import count

import pytest

from crawler import checkpoints
from crawler.checkpoints import Checkpointer
from crawler.records import CrawlControl


@pytest.fixture(autouse=True)
def remove_delays(monkeypatch):
    monkeypatch.setattr(checkpoints, "_INTERVAL", 0.001)
    monkeypatch.setattr(checkpoints, "_SLOW_SAVE_SECONDS", 0)


class Recorder:
    """Records the calls of its checkpointer. Each batch is a sequence number."""

    def __init__(self, control=None):
        self.events, self.applied_controls = [], []
        self.control, self.can_finish_save = control or CrawlControl(), asyncio.Event()
        self.can_finish_save.set()
        self.checkpointer = Checkpointer(count().__next__, self.save_batch, self.applied_controls.append)

    async def save_batch(self, batch):
        self.events.append(batch)
        await self.can_finish_save.wait()
        return self.control

    def run_coroutine(self, coroutine):
        return asyncio.run(self.checkpointer.run_with_checkpoints(coroutine, lambda: self.events.append("before_last")))


def test_run_with_checkpoints_completed_coroutine_saves_last_batch():
    recorder = Recorder(CrawlControl(rate=3))

    assert recorder.run_coroutine(asyncio.sleep(0)) is True
    assert recorder.events[-2] == "before_last"
    assert recorder.applied_controls[-1].rate == 3


def test_run_with_checkpoints_full_batch_is_saved_early(monkeypatch):
    monkeypatch.setattr(checkpoints, "_INTERVAL", 1000)
    monkeypatch.setattr(checkpoints, "_POLLS_PER_INTERVAL", 1_000_000)
    recorder = Recorder(CrawlControl(halt=True))
    recorder.checkpointer = Checkpointer(int, recorder.save_batch, recorder.applied_controls.append, lambda: 10**6)

    assert recorder.run_coroutine(asyncio.Event().wait()) is False


def test_run_with_checkpoints_halt_cancels_coroutine_and_saves_again():
    recorder = Recorder(CrawlControl(halt=True))

    assert recorder.run_coroutine(asyncio.Event().wait()) is False
    assert recorder.events == [0, "before_last", 1]


def test_run_with_checkpoints_failed_coroutine_saves_before_raising():
    async def raise_error():
        raise LookupError

    recorder = Recorder()

    with pytest.raises(LookupError):
        recorder.run_coroutine(raise_error())

    assert recorder.events[-2] == "before_last"


def test_run_with_checkpoints_failed_save_cancels_coroutine():
    async def raise_error(batch):
        raise OSError

    async def wait_forever():
        try:
            await asyncio.Event().wait()
        finally:
            events.append("cancelled")

    async def run_checkpointer():
        with pytest.raises(OSError):
            await Checkpointer(int, raise_error, events.append).run_with_checkpoints(wait_forever(), int)
        return list(events)

    events = []

    assert asyncio.run(run_checkpointer()) == ["cancelled"]


def test_save_checkpoint_slow_save_blocks_workers_and_next_save():
    async def run_saves():
        recorder.can_finish_save.clear()
        saves = asyncio.gather(checkpointer.save_checkpoint(), checkpointer.save_checkpoint())
        await asyncio.sleep(0)
        await asyncio.sleep(0.001)
        worker = asyncio.create_task(checkpointer.wait_for_writer())
        await asyncio.sleep(0.001)
        assert not worker.done()
        assert recorder.events == [0]

        recorder.can_finish_save.set()
        await asyncio.wait_for(asyncio.gather(saves, worker), 10)

    recorder = Recorder()
    checkpointer = recorder.checkpointer

    asyncio.run(run_saves())

    assert recorder.events == [0, 1]
