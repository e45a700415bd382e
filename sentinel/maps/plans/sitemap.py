"""The sitemap.xml of the planned site."""

from collections.abc import Iterator

from sentinel.crawls.models import Crawl
from sentinel.maps.edited_site import load_edited_site
from sentinel.maps.plans.site_plan import Action, get_site_plan
from sentinel.reports.sitemap import iter_indexable_urls


def list_planned_urls(crawl: Crawl) -> list[str]:
    """Return the planned URLs of the indexable pages that remain, and of the added pages."""
    return list(dict.fromkeys(_iter_planned_urls(crawl)))


def _iter_planned_urls(crawl: Crawl) -> Iterator[str]:
    if (site := load_edited_site(crawl, wait=True)) is None:
        return
    plan = get_site_plan(site.structure, site.edits)
    if crawl.is_imported:  # No page was read, so none is known to be excluded from search engines.
        yield from (
            page.new_url for page in plan.get_pages(plan.page_indexes.tolist()) if page.action is not Action.DELETE
        )
        return
    pages = plan.changed_pages.values()
    changed = {page.url: page for page in pages}
    for url in iter_indexable_urls(crawl):
        if url not in changed:
            yield url
        elif changed[url].action is not Action.DELETE:
            yield changed[url].new_url
    yield from (page.new_url for page in pages if page.action is Action.ADD)
