from collections.abc import Iterator
from typing import Any

from sentinel.accounts.principal import Principal
from sentinel.bots import queries, reports
from sentinel.core.hookspecs import PANELS, SITE_LINKS
from sentinel.core.navigation import CrawlLink, Panel, SiteLink
from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.permissions import can_edit_crawl


@crawl_hooks.get_crawl_links.register
def get_crawl_links(principal: Principal, crawl: Crawl) -> Iterator[CrawlLink]:
    """Yield the links to the log analysis of `crawl`. A guest sees hit counts, but never text from the logs."""
    if not can_edit_crawl(principal, crawl):
        return
    if traffic := queries.get_traffic(crawl):
        scores_url = f"/bots/{traffic.analysis_id}/"
        yield CrawlLink(
            reports.NOT_FOUND_URLS.title,
            f"{scores_url}joined/#missed",
            "Visitors",
            30,
            traffic.counts["misses"],
            "warn",
        )
        yield CrawlLink("Crawler scores", scores_url, "Visitors", 50)
    else:
        yield CrawlLink("Add access logs", f"/bots/?crawl={crawl.pk}", "Visitors")


def _get_hits_context(principal: Principal, url: Url) -> dict[str, Any] | None:
    hits = queries.get_url_hits(url)
    return {"hits": hits} if hits else None


SITE_LINKS.register(SiteLink("Bots", "bots", 40))
PANELS.register(Panel("url", "bots/url_card.html", _get_hits_context))
