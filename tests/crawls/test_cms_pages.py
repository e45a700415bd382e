"""Default crawls of real CMS sites, against the pages and parents that each site was built with."""

from urllib.parse import unquote

import pytest

from sentinel.crawls.models import Url


@pytest.mark.parametrize("cms", ["wordpress", "mediawiki"])
def test_crawl_real_cms_finds_its_pages_and_their_categories(request, run_crawl, cms):
    site = request.getfixturevalue(cms)
    expected = {unquote(page["path"]): page for page in site.pages}

    crawl = run_crawl(site.origin + site.start_path, external=False, concurrency=2)

    urls = Url.objects.of(crawl)
    rows = urls.filter(role__in=["content", "listing"]).values_list("url", "parent__url")
    parents = {
        unquote(url.removeprefix(site.origin)): unquote((parent or "").removeprefix(site.origin))
        for url, parent in rows
    }
    assert parents.keys() <= expected.keys()
    assert len(expected) - len(parents) <= 1  # The wiki has one orphan.
    articles = [path for path in parents if expected[path]["kind"] in ("post", "article")]
    assert articles
    assert {path: parents[path] for path in articles} == {path: unquote(expected[path]["parent"]) for path in articles}
    assert urls.filter(cause="sampled").count() > len(expected)
