from sentinel.accounts.principal import Principal
from sentinel.comparisons.redirect_plan import CrawlPair
from sentinel.crawls.permissions import get_editable_crawl


def get_editable_pair(principal: Principal, crawl_id: int, old_id: int) -> CrawlPair:
    """Return both crawls, or raise Http404. A share link covers one crawl, so it never grants a comparison."""
    return CrawlPair(get_editable_crawl(principal, old_id), get_editable_crawl(principal, crawl_id))
