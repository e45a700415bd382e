from typing import Any

from sentinel.bots.models import Traffic
from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl


@crawl_hooks.analyze_crawl.register
def analyze_crawl(crawl: Crawl, graph: Any, transaction: Any) -> None:
    """Mark any join to `crawl` as due, because the crawl has changed."""
    if (joined := Traffic.objects.filter(crawl=crawl)).exists():
        with transaction():
            joined.update(due=True)
