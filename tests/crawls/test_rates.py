import asyncio

import pytest

from crawler.http.rate_limits import HostRateLimiter
from sentinel.crawls.models import Crawl, State, Url
from sentinel.crawls.rates import find_rate_offer
from tests.support.mock_server import build_html


def test_rate_limiter_queued_requests_use_new_interval():
    async def acquire_slots():
        limiter, interval = HostRateLimiter("host", 100, None), 1000.0
        requests = [asyncio.create_task(limiter.acquire(lambda: interval)) for _ in range(20)]
        await requests[0]
        interval = 0.001
        return await asyncio.wait_for(asyncio.gather(*requests), 60)

    assert len(asyncio.run(acquire_slots())) == 20


@pytest.fixture
def running_crawl(mock_server, run_crawl):
    pages = {f"/doc-{index}": build_html(title=f"Page {index}") for index in range(25)}
    crawl = run_crawl(mock_server({"/": build_html(*pages), **pages}).url)
    crawl.state, crawl.options["rate"] = State.RUNNING, 1.0
    crawl.progress |= {"speed": 1.0, "pending": 600}
    crawl.save()
    return crawl


def test_rate_offer_depends_on_response_times_and_errors(running_crawl):
    for milliseconds, expected_rate in ((20, 10), (120, 4), (400, None)):
        Url.objects.update(response_time_ms=milliseconds)
        assert getattr(find_rate_offer(running_crawl, 600), "rate", None) == expected_rate
    Url.objects.update(response_time_ms=20)
    Url.objects.filter(url__endswith="/doc-3").update(status=503)
    assert find_rate_offer(running_crawl, 600) is None


def test_live_page_offer_changes_rate_in_one_request(running_crawl, authenticated_client):
    Url.objects.update(response_time_ms=20)
    assert 'name="rate" value="10"' in authenticated_client.get(running_crawl.get_absolute_url()).text
    authenticated_client.post(f"/crawls/{running_crawl.pk}/rate/", {"rate": "10"})
    assert Crawl.objects.get().options["rate"] == 10


@pytest.mark.parametrize(("fetched_count", "expected"), [(1, "Time left<strong>–"), (30, "at least<strong>10 min")])
def test_live_page_estimates_time_only_after_first_urls(running_crawl, authenticated_client, fetched_count, expected):
    Crawl.objects.update(progress=running_crawl.progress | {"fetched": fetched_count})
    assert expected in authenticated_client.get(running_crawl.get_absolute_url()).text


def test_live_page_of_recrawl_expects_previous_count(running_crawl, authenticated_client, monkeypatch):
    monkeypatch.setattr("sentinel.reports.overview._get_previous_count", lambda crawl: 900)
    Crawl.objects.update(progress=running_crawl.progress | {"fetched": 30})
    assert "30 checked, about 870 to go" in authenticated_client.get(running_crawl.get_absolute_url()).text


def test_recrawl_message_while_looking_for_changes_is_empty():
    state = {"recrawl": {"base_id": 1, "carried_count": 0, "full_reason": ""}}
    assert Crawl(state=State.RUNNING, options={"incremental": True}, resume_state=state).recrawl_message == ""
