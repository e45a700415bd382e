import networkx
import pytest

from crawler.records import LinkFlags
from sentinel.crawls.models import Crawl
from sentinel.crawls.store.links import find_link_sources
from tests.support.cli import wait_until
from tests.support.random_site import generate_random_routes
from tests.support.results import get_all_links, get_urls_by_path, snapshot_crawl


@pytest.mark.parametrize("seed", range(6))
def test_crawl_results_are_independent_of_order_and_concurrency(mock_server, run_crawl, seed):
    site, depth = mock_server(generate_random_routes(seed, delay=0.004)), [None, 2, 4][seed % 3]
    crawls = [
        run_crawl(site.url, depth=depth, order=order, concurrency=concurrency)
        for order in ("bfs", "dfs")
        for concurrency in (1, 8)
    ]
    first, *others = map(snapshot_crawl, crawls)
    assert others == [first] * 3

    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(
        (link.source, link.target, not link.role & LinkFlags.NO_CLICK) for link in get_all_links(crawls[-1])
    )
    expected_depths = networkx.single_source_dijkstra_path_length(graph, 0)
    assert {row.index: row.depth for row in get_urls_by_path(crawls[-1]).values()} == expected_depths
    for target in graph:
        assert set(find_link_sources(crawls[-1], target, 100)) == set(graph.predecessors(target))


@pytest.mark.parametrize(("seed", "order", "depth"), [(11, "bfs", ""), (12, "dfs", ""), (13, "dfs", 6)])
def test_crawl_results_after_kill_and_resume_are_unchanged(mock_server, run_crawl, cli, seed, order, depth):
    site = mock_server(generate_random_routes(seed, size=150))
    reference_crawl = run_crawl(site.url, depth=depth)
    third = len(site.requests) // 3
    assert third > 15
    site.requests.clear()

    process = cli.start("crawl", site.url, "--rate", 40, "--order", order, "--depth", depth)
    crawl_id = process.stdout.readline().strip()
    for requests in (third, 2 * third):
        wait_until(lambda requests=requests: len(site.requests) >= requests)
        process.kill()
        process = cli.start("resume", crawl_id)
    assert process.wait() == 0
    assert snapshot_crawl(Crawl.objects.get(pk=crawl_id)) == snapshot_crawl(reference_crawl)
