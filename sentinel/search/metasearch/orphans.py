"""Detection of orphan pages: pages of a crawled site that only a search engine lists."""

from crawler.records import SkipReason
from crawler.scope import Scope
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.store import bulk
from sentinel.search.metasearch.records import CheckStatus, MetaSearchResult
from sentinel.search.metasearch.result_links import get_page_key
from sentinel.search.models import Discovery


def has_followed_all_links(crawl: Crawl) -> bool:
    """Return True if `crawl` followed every link. Otherwise an unknown page may be linked from an unfetched one."""
    return crawl.coverage.is_complete and SkipReason.LEVEL not in crawl.summary.get("causes", {})


def find_unknown_pages(crawl: Crawl, results: list[MetaSearchResult]) -> list[MetaSearchResult]:
    if not has_followed_all_links(crawl):
        return []
    scope = Scope(crawl.url, crawl.public_options)
    unknown = {
        get_page_key(result.url): result
        for result in results
        if result.check is not CheckStatus.FAILED and scope.is_internal(result.url) and scope.should_parse(result.url)
    }
    for rows in bulk.scan_rows(Url, crawl, ("url", "internal")) if unknown else ():
        for _, url, internal in rows:
            if internal:
                unknown.pop(get_page_key(url), None)
    return list(unknown.values())


def record_discoveries(crawl: Crawl, results: list[MetaSearchResult]) -> None:
    known = set(map(get_page_key, Discovery.objects.filter(crawl=crawl).values_list("url", flat=True)))
    Discovery.objects.bulk_create(
        Discovery(crawl=crawl, url=result.url, title=result.title)
        for result in results
        if get_page_key(result.url) not in known
    )
