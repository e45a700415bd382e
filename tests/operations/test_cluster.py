"""A web server and two workers on real PostgreSQL and Redis, each with a data directory of its own."""

import signal
import time
from contextlib import ExitStack

import psutil
import psycopg
import pytest
from celery import Celery
from redis import Redis

from tests.operations.sites import RouteBarrier, build_flat_site
from tests.support.api_client import ApiClient, assert_rate_not_exceeded
from tests.support.cli import CliRunner, kill_process_tree, wait_until
from tests.support.mock_server import build_html


class Cluster:
    def __init__(self, stack, directory, database_url, redis_url):
        self.database_url, self.redis_url = database_url, redis_url

        def create_installation(name):
            environment = {"DATABASE_URL": database_url, "REDIS_URL": redis_url, "SENTINEL_SECRET_KEY": "shared" * 9}
            return stack.enter_context(CliRunner(SENTINEL_HOME=str(directory / name), **environment))

        self.workers = [
            create_installation(name).start("worker", "--crawls", 2, stderr=None) for name in ("one", "two")
        ]
        web = create_installation("web")
        link = web.start("serve", "--port", 0, "--crawls", 0, stderr=None).stdout.readline()
        self.api = ApiClient(link.split()[-1].partition("/sign-in/")[0], web.run("token").stdout)
        wait_until(lambda: len(self.api.get_console_status()["workers"]) == 3)

    def get_processes(self, id):
        """Return the worker that runs the crawl `id`, and the crawl's subprocess."""
        process = psutil.Process(int(self.api.wait_until_running(id)["process"].rpartition(":")[2]))
        return next(worker for worker in self.workers if psutil.Process(worker.pid) in process.parents()), process

    def get_lease_token(self, id):
        with psycopg.connect(self.database_url) as database:
            return database.execute("SELECT lease_token FROM crawls_crawl WHERE id = %s", [id]).fetchone()[0]

    def connect_broker(self, **options):
        return Celery(broker=self.redis_url, set_as_current=False, broker_transport_options=options)

    def assert_matches_baseline(self, id, site):
        self.api.wait_for_state("finished", id)
        self.api.wait_for_state("finished", baseline_id := self.api.start_crawl(site.url, rate=0))
        assert self.api.get_crawl_results(id) == self.api.get_crawl_results(baseline_id)
        assert len(self.api.get_crawl_results(id)["urls"]) == len(site.routes) + 1


@pytest.fixture
def cluster(postgresql, redis, tmp_path):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path, postgresql.create_database(), redis.url)


@pytest.fixture
def barrier():
    yield (gate := RouteBarrier(build_flat_site(30)))
    gate.open()


@pytest.fixture
def site(mock_server, barrier):
    return mock_server(barrier.routes)


@pytest.fixture
def running_crawl(cluster, site):
    cluster.api.wait_until_running(id := cluster.api.start_crawl(site.url, rate=0))
    return id


def test_rate_limit_is_shared_across_workers(cluster, mock_server):
    site = mock_server({"/": build_html("/a"), "/a": build_html()})
    started_at = time.monotonic()
    ids = [cluster.api.start_crawl(site.url) for _ in range(3)]
    wait_until(lambda: sum(worker["busy"] > 0 for worker in cluster.api.get_console_status()["workers"]) == 2)
    cluster.api.wait_for_state("finished", *ids)
    assert_rate_not_exceeded(site, started_at)


def test_killed_worker_crawl_is_finished_by_other_worker(cluster, running_crawl, site, barrier):
    kill_process_tree(cluster.get_processes(running_crawl)[0])
    barrier.open()
    cluster.assert_matches_baseline(running_crawl, site)


def test_worker_shutdown_requeues_crawl(cluster, running_crawl, site, barrier):
    worker = cluster.get_processes(running_crawl)[0]
    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
    barrier.open()
    cluster.assert_matches_baseline(running_crawl, site)


def test_stalled_worker_writes_nothing_after_takeover(cluster, running_crawl, site, barrier):
    worker, process = cluster.get_processes(running_crawl)
    worker.send_signal(signal.SIGSTOP)
    process.suspend()
    # As if it had frozen in the middle of a checkpoint, with the crawl's row locked.
    with pytest.raises(psycopg.OperationalError), psycopg.connect(cluster.database_url) as frozen:
        frozen.execute("SET lock_timeout = '1s'")
        frozen.execute("UPDATE crawls_crawl SET seconds = seconds")
        wait_until(lambda: cluster.get_lease_token(running_crawl) == 2)
        frozen.execute("SELECT 1")
    wait_until(lambda: cluster.get_lease_token(running_crawl) == 2)
    barrier.open()
    process.resume()
    worker.send_signal(signal.SIGCONT)
    wait_until(lambda: not process.is_running())
    cluster.assert_matches_baseline(running_crawl, site)
    assert cluster.get_lease_token(running_crawl) == 2


def test_duplicate_messages_run_crawl_once(cluster, running_crawl, site, barrier):
    with cluster.connect_broker(visibility_timeout=0) as broker, broker.connection() as connection:
        connection.default_channel.qos.restore_visible(interval=1)  # what Redis's transport does after an hour
        for _ in range(10):
            broker.send_task("sentinel.jobs.tasks.run_job", ("run_crawl", running_crawl), queue="sentinel")
    with Redis.from_url(cluster.redis_url) as store:
        # Nothing is left that a visibility timeout could deliver again, although the crawl is still running.
        wait_until(lambda: store.llen("sentinel") == store.hlen("unacked") == 0)
    barrier.open()
    cluster.api.wait_for_state("finished", running_crawl)
    assert cluster.get_lease_token(running_crawl) == 1
    assert len(site.paths) == len(set(site.paths))


def test_redis_restart_loses_no_crawl(cluster, running_crawl, site, barrier, redis):
    redis.crash()
    assert cluster.api.send("GET", "/health")[0] == 503
    second_id = cluster.api.start_crawl(site.url, rate=0)
    redis.start()
    barrier.open()
    cluster.assert_matches_baseline(second_id, site)
    assert cluster.api.get_crawl_results(running_crawl) == cluster.api.get_crawl_results(second_id)
    assert cluster.get_lease_token(running_crawl) == 1
    assert cluster.api.send("GET", "/health")[0] == 200


def test_postgresql_crash_loses_no_results(cluster, running_crawl, site, barrier, postgresql):
    postgresql.crash()
    try:
        assert cluster.api.send("GET", "/health")[0] == 503
    finally:
        postgresql.start()
    barrier.open()
    cluster.assert_matches_baseline(running_crawl, site)
    assert [worker.poll() for worker in cluster.workers] == [None, None]


def test_long_queue_sends_few_messages(cluster, site):
    cluster.api("PATCH", "/api/console/limits/", {"most_at_once": 3})
    for _ in range(40):
        cluster.api.start_crawl(site.url, rate=0)
    wait_until(lambda: cluster.api.get_console_status()["running"] == 3)
    with Redis.from_url(cluster.redis_url) as store, psycopg.connect(cluster.database_url, autocommit=True) as database:
        count_messages = lambda: store.info("commandstats")["cmdstat_lpush"]["calls"]  # noqa: E731
        before, maintenance_times = count_messages(), set()
        query = "SELECT done_at FROM operations_maintenancetask WHERE name = 'enqueue'"
        wait_until(lambda: maintenance_times.add(database.execute(query).fetchone()) or len(maintenance_times) > 2)
        assert count_messages() - before < 5
    assert cluster.api.get_console_status()["running"] == 3
    assert cluster.api.get_console_status()["queued"] == 37


def test_worker_without_cluster_settings_names_them(cli):
    assert "DATABASE_URL and REDIS_URL" in cli.run("worker", status=1).stderr
