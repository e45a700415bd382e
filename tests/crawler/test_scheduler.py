import asyncio

import pytest

from crawler.http.fetcher import EXTERNAL_CONCURRENCY
from crawler.scheduler import Scheduler


class Visitor:
    """Records the visits of its scheduler. A visit to one of `blocked_indexes` lasts until `release` is set."""

    def __init__(self, *, depth_first=False, blocked_indexes=(), on_visit=lambda url_index: None):
        self.started, self.finished, self.release = [], [], asyncio.Event()
        self._blocked_indexes, self._on_visit = blocked_indexes, on_visit
        self.scheduler = Scheduler(self.visit_url, lambda: asyncio.sleep(0), depth_first)

    async def visit_url(self, url_index):
        self.started.append(url_index)
        if url_index in self._blocked_indexes:
            await self.release.wait()
        self._on_visit(url_index)
        self.finished.append(url_index)

    def run_until(self, wait, internal=(), external=None):
        async def run_scheduler():
            async with self.scheduler:
                for host, url_indexes in (external or {}).items():
                    for url_index in url_indexes:
                        self.scheduler.enqueue_external(host, url_index)
                self.scheduler.enqueue_internal(list(internal))
                await asyncio.wait_for(wait(), 10)

        asyncio.run(run_scheduler())


async def drain_event_loop():
    for _ in range(50):
        await asyncio.sleep(0)


@pytest.mark.parametrize(("depth_first", "expected"), [(False, [1, 2, 11, 12, 21]), (True, [1, 11, 12, 2, 21])])
def test_scheduler_single_worker_visits_in_crawl_order(depth_first, expected):
    children = {1: [11, 12], 2: [21]}
    visitor = Visitor(
        depth_first=depth_first, on_visit=lambda index: visitor.scheduler.enqueue_internal(children.get(index, []))
    )

    visitor.run_until(visitor.scheduler.wait_for_all, [1, 2])

    assert visitor.finished == expected


def test_move_to_front_queued_url_is_visited_next():
    visitor = Visitor(
        depth_first=True, on_visit=lambda index: visitor.scheduler.move_to_front([3] if index == 1 else [])
    )

    visitor.run_until(visitor.scheduler.wait_for_all, [1, 2, 3])

    assert visitor.finished[:3] == [1, 3, 2]


def test_scheduler_site_visits_are_limited_to_max_site_workers():
    visitor = Visitor(blocked_indexes=range(10))
    visitor.scheduler.max_site_workers = 3

    visitor.run_until(drain_event_loop, range(10))

    assert visitor.started == [0, 1, 2]


def test_scheduler_blocked_host_is_limited_and_delays_no_other_host():
    visitor = Visitor(blocked_indexes=range(10))

    visitor.run_until(drain_event_loop, [20], {"slow.test": range(10), "fast.test": range(10, 15)})

    assert sorted(visitor.finished) == [10, 11, 12, 13, 14, 20]
    assert len(set(visitor.started) - set(visitor.finished)) == EXTERNAL_CONCURRENCY


def test_scheduler_more_hosts_than_workers_visits_each_url_once():
    visitor = Visitor()
    external = {f"{host}.test": range(host * 3, host * 3 + 3) for host in range(100)}

    visitor.run_until(visitor.scheduler.wait_for_all, external=external)

    assert sorted(visitor.finished) == list(range(300))


def test_wait_for_internal_blocked_external_visit_returns():
    visitor = Visitor(blocked_indexes=[9])

    visitor.run_until(visitor.scheduler.wait_for_internal, [1, 2], {"slow.test": [9]})

    assert visitor.finished == [1, 2]


def test_wait_for_all_failed_visit_raises_and_stops_queue():
    visitor = Visitor(on_visit=lambda index: 1 / index)

    with pytest.raises(ZeroDivisionError):
        visitor.run_until(visitor.scheduler.wait_for_all, [1, 0, 2])

    assert visitor.started == [1, 0]
