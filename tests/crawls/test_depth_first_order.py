import random

import networkx as nx
import pytest

from tests.support.mock_server import build_html


def build_random_site(seed):
    generator = random.Random(seed)
    paths = ["/", *(f"/page-{letter}" for letter in "abcdefghijklmn")]
    return nx.DiGraph({path: generator.sample(paths, 3) for path in paths})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_urls", [6, 100])
def test_depth_first_default_concurrency_requests_in_preorder(mock_server, run_crawl, seed, max_urls):
    graph = build_random_site(seed)
    server = mock_server({path: build_html(*graph[path], title=path, text=path) for path in graph})

    run_crawl(server.url, order="dfs", rate=200, max_urls=max_urls)

    assert [path for path in server.paths if path in graph] == list(nx.dfs_preorder_nodes(graph, "/"))[:max_urls]
