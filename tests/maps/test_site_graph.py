import os
import random
import subprocess
import sys

import networkx as nx
import pytest
from django.db import transaction

import sentinel
from sentinel.client_reports.renderer import render_client_report
from sentinel.crawls import site_graph
from sentinel.crawls.models import StoredGraphChunk
from sentinel.crawls.store import graph_storage
from sentinel.crawls.store.graph import load_graph
from sentinel.maps.structure.titles import Boilerplate
from tests.maps.random_edits import serve_random_site
from tests.support.mock_server import build_html, build_redirect, build_response


def get_report_rows(client, name):
    return client.get(f"reports/{name}/", page_size=1000)["results"]


def describe_node(client, path):
    return client.get(f"map/nodes/{client.get_nodes(show='redirects')[path]['id']}/")


def get_labels(entries):
    return [entry["label"] for entry in entries]


@pytest.mark.parametrize("max_scans", [0, 1000])
def test_site_graph_view_equals_ordinary_digraph(mock_server, run_crawl, open_map, monkeypatch, max_scans):
    monkeypatch.setattr(site_graph, "_MAX_PREDECESSOR_SCANS", max_scans)
    client = open_map(run_crawl(serve_random_site(mock_server, random.Random(1)).url))
    expected = nx.DiGraph()
    expected.add_nodes_from((row["url"], row) for row in get_report_rows(client, "urls"))
    expected.add_edges_from((row["source"], row["url"]) for row in get_report_rows(client, "links"))
    expected.add_edges_from((row["url"], row["target"]) for row in get_report_rows(client, "redirects"))

    graph = sentinel.load_site_graph(client.crawl.pk)

    assert dict(graph.nodes.items()) == dict(expected.nodes.items())
    assert set(graph.edges) == set(expected.edges)
    assert set(graph.in_edges) == set(expected.in_edges)
    assert nx.pagerank(graph) == pytest.approx(nx.pagerank(expected))
    assert nx.number_strongly_connected_components(graph) == nx.number_strongly_connected_components(expected)
    assert set(graph.copy().edges) == set(expected.edges)
    assert nx.is_frozen(graph)


def test_load_site_graph_edited_applies_edits(club):
    club.apply_edit("/teams/youth", parent="/", label="Juniors")
    club.apply_edit("/news/agm", deleted=True)
    club.apply_edit("page:shop", parent="/teams/youth", label="Shop")
    youth_url = club.get_node_key("/teams/youth")

    graph = sentinel.load_site_graph(club.crawl.pk, edited=True)

    assert club.get_node_key("/news/agm") not in graph
    assert nx.shortest_path(graph, club.crawl.url, "page:shop") == [club.crawl.url, youth_url, "page:shop"]
    assert graph.nodes[youth_url].items() >= {"label": "Juniors", "depth": 1, "parent": club.crawl.url}.items()
    assert sentinel.load_site_graph(club.crawl.pk).nodes[youth_url]["depth"] == 2


def test_load_site_graph_needs_only_data_directory(club):
    script = f"import sentinel; print(len(sentinel.load_site_graph({club.crawl.pk})))"
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert int(output) == len(get_report_rows(club, "urls"))


def test_load_site_graph_unknown_id_raises_lookup_error(transactional_db):
    with pytest.raises(LookupError, match="no crawl with id 404"):
        sentinel.load_site_graph(404)


@pytest.mark.parametrize("has_missing_chunk", [False, True])
def test_stored_graph_equals_graph_from_rows(club, monkeypatch, has_missing_chunk):
    monkeypatch.setattr(graph_storage, "_CHUNK_LENGTH", 5)
    expected = load_graph(club.crawl)
    graph_storage.save_graph(club.crawl, expected, transaction.atomic)
    if has_missing_chunk:
        StoredGraphChunk.objects.filter(name="targets", offset=5).delete()

    graph = graph_storage.load_stored_graph(club.crawl)

    for name in ("verdicts", "depths", "starts", "targets", "roles"):
        assert getattr(graph, name).tolist() == getattr(expected, name).tolist()


def test_node_details_reflect_edits(club):
    club.apply_edit("/news/cup", deleted=True)
    club.apply_edit("/teams/first", parent="/", label="Seniors")
    club.apply_edit("page:table", parent="/teams/first", label="Table")

    details = describe_node(club, "/teams/first")

    assert get_labels(details["links_in"]) == ["Home"]
    assert get_labels(details["links_out"]) == ["Teams", "Table"]
    assert get_labels(details["path"]) == ["Home", "Seniors"]
    assert details["depth"] == 1


def test_node_details_path_counts_no_click_for_redirect(mock_server, run_crawl, open_map):
    server = mock_server({"/": build_html("/old"), "/old": build_redirect("/new"), "/new": build_html()})
    details = describe_node(open_map(run_crawl(server.url)), "/new")
    assert [step["clicks"] for step in details["path"]] == [0, 1, 1]
    assert details["depth"] == 1


def test_links_view_draws_added_and_moved_pages(club):
    club.apply_edit("/teams/youth", parent="/news/")
    club.apply_edit("page:shop", parent="/", label="Shop")
    scene = club.get("map/", view="links")
    labels = {node["id"]: node["label"] for node in scene["nodes"]}

    edges = {(labels[edge["source"]], labels[edge["target"]]) for edge in scene["edges"]}

    assert {("Home", "Shop"), ("News", "Youth")} <= edges
    assert ("Teams", "Youth") not in edges


def test_depth_view_follows_edited_links(club):
    club.apply_edit("/", "/teams/youth/camp", state="added")
    assert club.get_parents(view="depth")["/teams/youth/camp"] == "/"
    assert club.get_nodes(view="depth")["/teams/youth/camp"]["depth"] == 1


def test_graphml_omits_moved_link_through_redirect(club):
    club.apply_edit("/news/", parent="/teams/")
    assert not club.export_graph().has_edge("/", "/old")


@pytest.fixture
def paginated_map(mock_server, run_crawl, open_map):
    routes = {
        "/": build_html("/blog/", "/post", title="Home"),
        "/blog/": build_html("/blog/page/2/", title="Blog"),
        "/blog/page/2/": build_html("/post", title="Blog, page 2"),
        "/post": '<link rel="alternate" href="/post/feed">' + build_html("/", title="Post"),
        "/post/feed": build_response("<rss/>", "application/rss+xml"),
    }
    return open_map(run_crawl(mock_server(routes).url))


def test_deleted_page_takes_its_merged_urls(paginated_map):
    paginated_map.apply_edit("/blog/", deleted=True)
    assert get_labels(describe_node(paginated_map, "/post")["links_in"]) == ["Home"]
    assert "/blog/page/2/" not in paginated_map.export_graph()


def test_node_details_list_generated_links_last(paginated_map):
    assert get_labels(describe_node(paginated_map, "/post")["links_out"]) == ["Home", "feed"]


def test_client_report_restructured_map_is_called_proposed(paginated_map):
    assert "Proposed map" not in render_client_report(paginated_map.crawl)
    paginated_map.apply_edit("/blog/", deleted=True)
    assert "Proposed map" in render_client_report(paginated_map.crawl)


@pytest.mark.parametrize(
    ("title", "expected"),
    [("ops:start", "ops"), ("ops:backup:tapes", "tapes"), ("", "old tapes"), ("Note: a", "Note: a")],
)
def test_build_label_wiki_name_omits_namespaces(title, expected):
    assert Boilerplate().build_label(title, "http://example.com/doku.php?id=ops:old_tapes", "ok") == expected


def test_search_finds_edited_labels_and_omits_deleted_pages(club):
    club.apply_edit("/news/agm", label="Youth assembly")
    club.apply_edit("page:shop", parent="/teams/", label="Youth shop")
    club.apply_edit("/teams/youth", deleted=True)
    closed_ids = ",".join(club.get_nodes()[path]["id"] for path in ("/news/", "/teams/"))

    labels = get_labels(club.get("map/search/", q="youth")["results"])

    assert labels[:2] == ["Youth shop", "Youth assembly"]
    assert "Youth" not in labels
    assert club.get_nodes(q="youth shop", closed=closed_ids)["page:shop"]["lit"] == 1


def test_what_if_deleted_added_page_passes_children_to_its_parent(club):
    club.apply_edit("page:hub", parent="/news/")
    club.apply_edit("/teams/youth", parent="page:hub")
    club.apply_edit("page:hub", deleted=True)
    assert club.get("map/what-if/")["cut_off"]["count"] == 0
