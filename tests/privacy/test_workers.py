"""A census on real PostgreSQL and Redis, with workers that share no disk."""

import threading

import psycopg
import pytest

from sentinel.privacy.browser import MAX_TABS
from tests.operations.test_cluster import cluster  # noqa: F401
from tests.support.cli import kill_process_tree, wait_until
from tests.support.mock_server import MockResponse


@pytest.mark.usefixtures("transactional_db")
def test_census_killed_worker_sites_are_reassigned(cluster, mock_server):  # noqa: F811
    released = threading.Event()
    response = MockResponse("Hello", headers={"Set-Cookie": "a=1"})
    site = mock_server({"/site/*": lambda request: released.wait(150) and response})
    urls = [f"{site.url}site/{number}" for number in range(MAX_TABS + 2)]  # Exceeds one worker's concurrency.
    payload = {"sites": urls, "rate": 0, "timeout": 170, "consent": False}
    census = f"/api/censuses/{cluster.api('POST', '/api/censuses/', payload)['id']}/"

    def count_running_sites():
        with psycopg.connect(cluster.database_url) as database:
            return database.execute("SELECT count(*) FROM privacy_site WHERE state = 'running'").fetchone()[0]

    wait_until(lambda: count_running_sites() == len(urls), 120)
    kill_process_tree(cluster.workers[0])
    released.set()
    wait_until(lambda: cluster.api("GET", census)["state"] == "finished", 120)
    assert sorted(row["site"] for row in cluster.api("GET", f"{census}cookies/")["results"]) == sorted(urls)
