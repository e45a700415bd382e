import pytest

from tests.support import services
from tests.support.cli import CliRunner


@pytest.fixture(scope="session")
def postgresql(tmp_path_factory):
    """A private PostgreSQL server. `postgresql.ready()` returns the URL of a new, migrated database."""
    if not services.POSTGRESQL:
        pytest.skip("PostgreSQL is not installed.")
    with services.PostgreSQL(durable=False) as server:
        template = server.create_database()
        with CliRunner(DATABASE_URL=template, SENTINEL_HOME=str(tmp_path_factory.mktemp("home"))) as cli:
            cli.run("link")
        server.ready = lambda: server.create_database(template_url=template)
        yield server


@pytest.fixture
def redis():
    if not services.REDIS:
        pytest.skip("Redis is not installed.")
    with services.Redis() as server:
        yield server
