import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from sentinel.crawls import queue, services, tasks
from sentinel.crawls.leases import Lease
from sentinel.crawls.models import Crawl, State
from sentinel.crawls.services import create_crawl
from sentinel.jobs import executor
from sentinel.operations.models import Limits


def create_queued_crawls(owner, count=1):
    return [create_crawl(owner, "127.0.0.1:9", {}) for _ in range(count)]


def test_concurrent_claims_respect_crawl_limit(administrator):
    def claim(_):
        try:
            return queue.claim_next_crawl()
        finally:
            connection.close()

    crawls = create_queued_crawls(administrator, 8)
    with ThreadPoolExecutor(8) as workers:
        leases = list(filter(None, workers.map(claim, range(8))))
    assert sorted(lease.crawl_id for lease in leases) == [crawl.pk for crawl in crawls[:5]]
    assert [queue.get_queue_position(crawl) for crawl in Crawl.objects.order_by("pk")] == [None] * 5 + [1, 2, 3]
    leases[0].release(State.FINISHED)
    assert queue.claim_next_crawl().crawl_id == crawls[5].pk


def test_new_owner_precedes_other_owner_backlog(administrator, member):
    create_queued_crawls(administrator, 9)
    while queue.claim_next_crawl():
        pass
    assert queue.get_queue_position(create_queued_crawls(member)[0]) == 1


def test_single_slot_runs_owners_round_robin_in_queue_order(transactional_db):
    Limits.objects.create(max_concurrent_crawls=1)
    rng, owners = random.Random(6), [User.objects.create_user(name) for name in "abc"]
    queued_counts = Counter(create_queued_crawls(rng.choice(owners))[0].owner_id for _ in range(24))
    started_counts = Counter()
    while queued_ids := queue.get_queued_ids():
        lease = queue.claim_next_crawl()
        owner = Crawl.objects.get(pk=lease.crawl_id).owner_id
        assert lease.crawl_id == queued_ids[0]
        assert started_counts[owner] == min(
            started_counts[owner_id] for owner_id in queued_counts if started_counts[owner_id] < queued_counts[owner_id]
        )
        started_counts[owner] += 1
        lease.release(State.FINISHED)
    assert started_counts == queued_counts


def test_expired_lease_is_claimed_first_with_new_token(administrator, member):
    create_queued_crawls(administrator)
    old = queue.claim_next_crawl()
    create_queued_crawls(member)
    Crawl.objects.filter(pk=old.crawl_id).update(lease_until=timezone.now().replace(year=2000))
    assert queue.claim_next_crawl() == Lease(old.crawl_id, old.token + 1)


def test_stop_of_queued_crawl_needs_no_slot(administrator):
    Limits.objects.create(max_concurrent_crawls=1)
    last = create_queued_crawls(administrator, 3)[-1]
    queue.claim_next_crawl()
    services.stop_crawl(last)
    assert queue.claim_next_crawl().crawl_id == last.pk
    assert queue.claim_next_crawl() is None


def test_repeated_crash_pauses_crawl(administrator, monkeypatch):
    run_in_subprocess = executor.run_in_subprocess
    monkeypatch.setattr(executor, "run_in_subprocess", lambda *arguments, **options: run_in_subprocess("os._exit", 9))
    crawl = create_queued_crawls(administrator)[0]
    tasks.RUN_CRAWL.run(crawl.pk)
    crawl.refresh_from_db()
    assert crawl.state == "paused"
    assert crawl.lease_token == 3
    assert "keeps crashing" in crawl.error_message
