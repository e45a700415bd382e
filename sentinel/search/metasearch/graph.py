"""The graph of a meta-search's results, with edges from sources to sites and from sites to pages."""

from itertools import islice

import networkx as nx

from crawler.urls import get_site_key
from sentinel.maps.palette import BLUE, GREEN, GREY, VIOLET
from sentinel.search.metasearch.records import CheckStatus
from sentinel.search.metasearch.reports import iter_visible_results
from sentinel.search.models import MetaSearch

LEGEND = {"Source": VIOLET, "Site": BLUE, "Matching page": GREEN, "Page not fetched": GREY}
MAX_PAGES = 300


def build_results_graph(search: MetaSearch) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    for result in islice(iter_visible_results(search), MAX_PAGES):
        url, matches = result["url"], result["check"] == CheckStatus.MATCH
        site = f"site {get_site_key(url)}"
        graph.add_node(site, label=get_site_key(url), colour=BLUE, size=28, shape="rectangle")
        graph.add_node(url, label=result["title"] or url, colour=GREEN if matches else GREY, size=18, href=url)
        graph.add_edge(site, url)
        for name in result["sources"]:
            graph.add_node(f"source {name}", label=name, colour=VIOLET, size=40, shape="diamond")
            graph.add_edge(f"source {name}", site)
    return graph
