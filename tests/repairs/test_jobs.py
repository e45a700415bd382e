from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from sentinel.audits.derived import AUDIT_ISSUES
from sentinel.comparisons.derived import CHANGES
from sentinel.crawls import jobs
from sentinel.crawls.models import Crawl, Job, JobKind
from sentinel.crawls.services import create_crawl
from sentinel.jobs.leases import hold_lease
from sentinel.repairs.derived import LINK_ISSUES
from sentinel.repairs.triage.queries import filter_unfixed
from sentinel.reports import derived
from tests.support.mock_server import build_html
from tests.support.results import get_paths_by_verdict


@pytest.fixture
def site(mock_server):
    return mock_server({"/": build_html("/a", "/b")})


@pytest.fixture
def crawl(site, run_crawl):
    return run_crawl(site.url)


def enqueue_rechecks(crawl):
    return [jobs.enqueue_job(crawl, JobKind.RECHECK, keys=[problem.key]) for problem in filter_unfixed(crawl)]


def test_recheck_jobs_same_crawl_are_serialized_and_deduplicated(crawl):
    first, second = enqueue_rechecks(crawl)
    assert enqueue_rechecks(crawl) == [first, second]
    with hold_lease(Job.objects.filter(pk=first.pk)):
        assert list(jobs.get_runnable_jobs()) == []
    assert list(jobs.get_runnable_jobs()) == [first]
    jobs.run_job(first.pk)
    assert list(jobs.get_runnable_jobs()) == [second]


def test_recheck_lost_lease_writes_nothing(site, crawl):
    def respond_after_takeover(request):
        Job.objects.update(lease_token=2)
        connection.close()
        return build_html(title="Back")

    site.routes |= dict.fromkeys(("/a", "/b"), respond_after_takeover)
    jobs.run_job(enqueue_rechecks(crawl)[0].pk)
    assert get_paths_by_verdict(crawl, "broken") == {"/a", "/b"}
    assert not Job.objects.exclude(ended_at=None).exists()


def test_job_max_attempts_exceeded_fails(crawl):
    job = enqueue_rechecks(crawl)[0]
    Job.objects.update(lease_token=3, lease_until=timezone.now() - timedelta(minutes=1))
    jobs.run_job(job.pk)
    job.refresh_from_db()
    assert job.failed
    assert "interrupted" in job.message


@pytest.fixture
def large_recrawl(site, crawl, run_crawl, monkeypatch):
    monkeypatch.setattr(derived, "_MAX_INLINE_URLS", 0)
    return run_crawl(site.url)


def run_precomputation():
    """Run the jobs that maintenance enqueues until it enqueues none, and return the names of their tables."""
    names = []
    while (derived.precompute_results(), jobs.get_runnable_jobs().exists())[1]:
        job = jobs.get_runnable_jobs().get()
        jobs.run_job(job.pk)
        names.append(job.arguments["name"])
    return names


def test_precompute_small_crawl_enqueues_nothing(crawl):
    assert run_precomputation() == []


def test_precompute_large_crawl_derives_quick_tables_first(crawl, large_recrawl):
    assert run_precomputation() == ["problems", "paths", "changes", "pagefields", "segments", "faults", "fields"]
    assert CHANGES.get_current(large_recrawl, crawl)
    assert LINK_ISSUES.get_current(crawl) is None


def test_precompute_busy_server_delays_only_slow_tables(site, large_recrawl):
    create_crawl(large_recrawl.owner, site.url, {})
    assert run_precomputation() == ["problems", "paths", "changes"]
    Crawl.objects.filter(pk=large_recrawl.pk).update(ended_at=timezone.now() - timedelta(minutes=6))
    assert AUDIT_ISSUES.name in run_precomputation()


def test_precompute_running_audit_allows_one_quick_table(crawl, large_recrawl):
    derived.enqueue_derivation(AUDIT_ISSUES, crawl)
    for _ in range(3):
        derived.precompute_results()
    assert [job.arguments["name"] for job in Job.objects.order_by("pk")] == ["faults", "problems"]


def test_precompute_pending_recheck_enqueues_nothing(large_recrawl):
    enqueue_rechecks(large_recrawl)
    derived.precompute_results()
    assert not Job.objects.filter(kind=JobKind.DERIVE).exists()
