import networkx
import pytest

from sentinel.crawls.store.graph import load_graph
from sentinel.crawls.store.link_metrics import compute_pagerank, get_page_edges
from tests.support.mock_server import build_html, build_redirect
from tests.support.random_site import generate_random_routes
from tests.support.results import get_all_links, get_urls_by_path


@pytest.mark.parametrize("seed", range(4))
def test_pagerank_random_site_equals_networkx(mock_server, run_crawl, seed):
    crawl = run_crawl(mock_server(generate_random_routes(seed)).url)
    rows = {row.index: row for row in get_urls_by_path(crawl).values()}
    expected = networkx.DiGraph()
    expected.add_nodes_from(index for index, row in rows.items() if (row.verdict, row.kind) == ("ok", "page"))
    for link in get_all_links(crawl):
        end = rows[link.target].final.index if rows[link.target].final_id else link.target
        if link.source in expected and end in expected and end != link.source:
            expected.add_edge(link.source, end)
    graph = load_graph(crawl)
    ranks = compute_pagerank(graph.pages, get_page_edges(graph))
    assert {index: ranks[index] for index in expected} == pytest.approx(
        networkx.pagerank(expected, tol=1e-10, max_iter=1000), abs=1e-6
    )


def test_link_metrics_follow_redirects_and_scale_rank_to_100(mock_server, run_crawl):
    routes = {
        "/": build_html("/", "/old", "/hub", "/a"),
        "/old": build_redirect("/hub"),
        "/a": build_html("/old"),
        "/hub": build_html("/gone"),
    }
    rows = get_urls_by_path(run_crawl(mock_server(routes).url))
    assert {path: (row.inlinks, row.outlinks) for path, row in rows.items()} == {
        "/": (0, 3),
        "/old": (2, 0),
        "/hub": (2, 1),
        "/a": (1, 1),
        "/gone": (1, 0),
    }
    assert rows["/"].rank == 0
    assert rows["/hub"].rank == 100
    assert rows["/gone"].rank is None
