from collections.abc import Iterator
from typing import Any

from django.urls import reverse

from sentinel.accounts.principal import Principal
from sentinel.core.hookspecs import PANELS, SITE_LINKS
from sentinel.core.navigation import CrawlLink, Panel, SiteLink
from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl, Url
from sentinel.search.semantic.similar import find_similar_pages


@crawl_hooks.get_crawl_links.register
def get_crawl_links(principal: Principal, crawl: Crawl) -> Iterator[CrawlLink]:
    yield CrawlLink("Search", reverse("crawl-search", args=[crawl.pk]), order=70)


def _get_similar_context(principal: Principal, url: Url) -> dict[str, Any] | None:
    return {"pages": pages} if (pages := find_similar_pages(url)) else None


SITE_LINKS.register(SiteLink("Search", "search", 10))
PANELS.register(Panel("url", "search/similar.html", _get_similar_context))
