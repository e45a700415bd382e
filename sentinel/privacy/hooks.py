from typing import TYPE_CHECKING

from sentinel.crawls import hookspecs as crawl_hooks
from sentinel.crawls.models import Crawl

if TYPE_CHECKING:
    from sentinel.crawls.store.graph import LinkGraph
    from sentinel.crawls.store.listings import Transaction


@crawl_hooks.analyze_crawl.register
def analyze_crawl(crawl: Crawl, graph: "LinkGraph", transaction: "Transaction") -> None:
    from sentinel.privacy.crawls import analysis

    analysis.analyze_privacy(crawl, graph, transaction)
