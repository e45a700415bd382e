import pytest

from sentinel.reports.pagination import stream_rows
from sentinel.reports.registry import get_reports
from tests.reports.sites import serve_sample_site


@pytest.fixture
def site(mock_server):
    return serve_sample_site(mock_server)


@pytest.fixture
def crawl(site, run_crawl):
    return run_crawl(site.url, keyword="tulip")


@pytest.fixture
def get_rows(site, crawl):
    """Return a function that lists a report's rows as tuples of `fields`, without the site's origin."""

    def list_rows(name, *fields):
        return [
            tuple(
                row[field].removeprefix(site.origin) if isinstance(row[field], str) else row[field] for field in fields
            )
            for row in stream_rows(get_reports()[name], crawl)
        ]

    return list_rows
