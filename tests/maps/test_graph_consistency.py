"""After any edits and rechecks, the panel, what-if and the Python API agree with networkx on the exported GraphML."""

import random

import networkx as nx
import pytest

import sentinel
from crawler.records import LinkFlags
from tests.maps.random_edits import apply_random_edit, apply_random_site_change, serve_random_site
from tests.repairs.test_triage import triage  # noqa: F401


def compute_depths(graph):
    def count_clicks(source, target, edge):
        return 0 if edge["role"] & LinkFlags.NO_CLICK else 1

    return nx.single_source_dijkstra_path_length(graph, "/", weight=count_clicks)


def select_pages(graph):
    return {path for path, node in graph.nodes.items() if node.get("verdict", "ok") == "ok"}


def assert_panel_matches(client, exported):
    depths = compute_depths(exported)
    for path, node in client.get_nodes(show="redirects").items():
        if node["type"] == "url":
            details = client.get(f"map/nodes/{node['id']}/")
            paths = {
                name: [client.get_path(entry["key"]) for entry in details[name]]
                for name in ("links_in", "links_out", "path")
            }
            assert set(paths["links_in"]) == set(exported.pred[path]) - {path}
            assert set(paths["links_out"]) == set(exported.succ[path]) - {path}
            assert details["depth"] == depths.get(path)
            assert bool(paths["path"]) == (path in depths)
            assert not paths["path"] or nx.is_path(exported, paths["path"])
            assert [step["clicks"] for step in details["path"]] == [depths[step] for step in paths["path"]]


def assert_what_if_matches(client, exported):
    result = client.get("map/what-if/")
    if not result["restructured"]:
        return
    crawled = nx.relabel_nodes(sentinel.load_site_graph(client.crawl.pk), client.get_path)
    old_depths = nx.single_source_dijkstra_path_length(crawled, "/", weight="clicks")
    depths, pages = compute_depths(exported), select_pages(exported)
    cut_off = {path for path in pages - depths.keys() if path in old_depths or path not in crawled}
    changed_depths = {path: depths[path] for path in pages & depths.keys() if depths[path] != old_depths.get(path)}
    assert {client.get_path(row["key"]) for row in result["cut_off"]["rows"]} == cut_off
    assert {client.get_path(row["key"]): row["after"] for row in result["depth"]["rows"]} == changed_depths


def assert_stored_rows_match(client):
    client.crawl.refresh_from_db()
    graph = nx.relabel_nodes(sentinel.load_site_graph(client.crawl.pk), client.get_path)
    depths = nx.single_source_dijkstra_path_length(graph, "/", weight="clicks")
    broken_paths = [path for path, verdict in graph.nodes(data="verdict") if verdict == "broken"]
    assert {path: depth for path, depth in graph.nodes(data="depth") if depth is not None} == depths
    assert [path for path in broken_paths if not graph.pred[path]] == []
    assert client.crawl.summary["verdicts"].get("broken", 0) == len(broken_paths)
    assert client.crawl.coverage.is_complete


@pytest.mark.parametrize("seed", range(6))
def test_views_of_graph_agree_after_random_changes(mock_server, run_crawl, open_map, triage, seed):  # noqa: F811
    generator = random.Random(seed)
    server = serve_random_site(mock_server, generator)
    client = open_map(run_crawl(server.url))
    for _ in range(4):
        for _ in range(3):
            apply_random_edit(client, generator)
        if generator.random() < 0.7:
            for _ in range(8):
                apply_random_site_change(server, generator)
            assert triage(client.crawl).recheck().startswith("Checked again")
        exported = client.export_graph()

        assert_stored_rows_match(client)
        assert_panel_matches(client, exported)
        assert_what_if_matches(client, exported)
        loaded = nx.relabel_nodes(sentinel.load_site_graph(client.crawl.pk, edited=True), client.get_path)
        assert set(loaded.edges) == set(exported.edges)
