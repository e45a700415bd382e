import os
from contextlib import ExitStack

import pytest

from tests.support.cli import CliRunner
from tests.support.mock_server import MockServer

pytest_plugins = [
    "tests.support.browser",
    "tests.support.certificates",
    "tests.support.cms.fixtures",
    "tests.support.service_fixtures",
]

SLOW_FIXTURES = {
    *("run_crawl", "cli", "postgresql", "redis", "wordpress", "mediawiki"),
    *("chromium_path", "browser", "run_census"),
}
SLOW_FILES = {"test_docs.py", "test_network_isolation.py", "test_rule_evaluation.py", "test_monitors.py"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in SLOW_FILES or not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip under CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def real_settings_for_child_processes():
    os.environ["DJANGO_SETTINGS_MODULE"] = "sentinel.settings"


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """Use the data directory's database, because subprocesses would not find a separate test database."""
    from django.contrib.contenttypes.management import create_contenttypes
    from django.db.models.signals import post_migrate

    from sentinel.core.db import migrate_if_needed

    with django_db_blocker.unblock():
        migrate_if_needed()
    # The flush after each test would recreate these unused rows, which takes longer than most tests.
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture
def mock_server():
    """Return a factory of loopback servers: `mock_server({"/": "<a href=/a>"})`. See tests/support/mock_server.py."""
    with ExitStack() as stack:
        yield lambda routes, **options: stack.enter_context(MockServer(routes, **options))


@pytest.fixture
def administrator(transactional_db):
    from sentinel.accounts.administrator import get_local_administrator

    return get_local_administrator()


@pytest.fixture
def authenticated_client(client, administrator):
    client.force_login(administrator)
    return client


@pytest.fixture
def run_crawl(administrator, monkeypatch):
    """Return a function that runs a crawl in this process, by default without a rate limit, and returns the Crawl."""
    from crawler.http import retry_policy
    from sentinel.crawls.leases import Lease
    from sentinel.crawls.runner import execute_crawl
    from sentinel.crawls.services import create_crawl

    monkeypatch.setattr(retry_policy, "RETRY_DELAYS", (0.01,) * len(retry_policy.RETRY_DELAYS))

    def run_crawl(url, owner=administrator, **options):
        crawl = create_crawl(
            owner, url, {"rate": 0, "allow_network": "127.0.0.2/32" if owner.is_staff else "", **options}
        )
        return execute_crawl(Lease.claim(crawl.pk))

    return run_crawl


@pytest.fixture
def cli(transactional_db):
    """The `sentinel` command, on the test's database."""
    with CliRunner() as runner:
        yield runner
