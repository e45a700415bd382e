import pytest

from sentinel.crawls.models import Url
from sentinel.repairs import path_index
from sentinel.repairs.derived import PATH_HASHES
from sentinel.repairs.models import PathHashes
from sentinel.repairs.site_responses import SiteResponses
from sentinel.reports import derived
from tests.support.mock_server import build_html


@pytest.fixture
def crawl(mock_server, run_crawl):
    paths = ("/a.html", "/a/?id=1", "/%61", "/b", "/gone")
    return run_crawl(mock_server({"/": build_html(*paths), **{path: build_html(title=path) for path in paths[:4]}}).url)


def list_same_path_urls(crawl, path):
    responses = SiteResponses.from_crawl(crawl).list_same_path_responses([crawl.url + path])
    return {response.url.removeprefix(crawl.url) for response in responses}


@pytest.mark.parametrize("stored_count", [None, 2, 100], ids=["not_derived", "outdated", "current"])
def test_site_responses_any_index_state_lists_every_spelling(crawl, stored_count, monkeypatch):
    monkeypatch.setattr(path_index, "_BATCH_SIZE", 2)
    if stored_count:
        hashes = PATH_HASHES.get_rows(crawl).get().hashes
        PathHashes.objects.update(hashes=bytes(hashes)[: 4 * stored_count])
    expected_urls = {url.removeprefix(crawl.url) for url in Url.objects.of(crawl).values_list("url", flat=True)}
    assert list_same_path_urls(crawl, "a") == expected_urls - {"", "b", "gone"}
    assert SiteResponses.from_crawl(crawl).is_dead(crawl.url + "gone")


def test_site_responses_hash_collision_omits_other_paths(crawl, monkeypatch):
    monkeypatch.setattr(path_index, "crc32", lambda key: 0)
    assert list_same_path_urls(crawl, "b") == {"b"}


@pytest.mark.parametrize(("max_inline_urls", "expected"), [(0, 1), (100, 0)])
def test_site_responses_first_use_stores_only_large_index(crawl, monkeypatch, max_inline_urls, expected):
    monkeypatch.setattr(derived, "_MAX_INLINE_URLS", max_inline_urls)
    assert list_same_path_urls(crawl, "b") == {"b"}
    assert PathHashes.objects.count() == expected
