import pytest
from django.utils.html import format_html

from sentinel.crawls.services import create_crawl
from sentinel.maps import hookspecs, palette, tree, visibility
from sentinel.maps.hookspecs import ColorScheme, PanelSection
from sentinel.maps.models import StoredStructure
from sentinel.maps.structure import current
from tests.support.cli import wait_until
from tests.support.mock_server import build_html


def test_default_view_shows_pages_and_broken_urls(club):
    assert club.get_parents() == {
        **{"/": None, "/news/": "/", "/teams/": "/", "/news/cup": "/news/", "/news/agm": "/news/"},
        **{"/teams/first": "/teams/", "/teams/youth": "/teams/", "/teams/youth/camp": "/teams/youth"},
        "/gone": "/news/agm",
    }
    nodes = club.get_nodes()
    assert nodes["/news/cup"]["label"] == "Cup final"
    assert nodes["/news/cup"]["matches"] == 1
    assert nodes["/news/agm"]["broken"] == 1
    assert nodes["/gone"]["colour"] == palette.RED
    assert nodes["/gone"]["shape"] == "diamond"
    assert nodes["/news/"]["colour"] == nodes["/news/cup"]["colour"] != nodes["/teams/"]["colour"]


@pytest.mark.parametrize(
    ("layer", "path"), [("assets", "/logo.png"), ("redirects", "/old"), ("outside", "http://outside.invalid/")]
)
def test_hidden_urls_appear_when_requested(club, layer, path):
    shown = club.get_nodes(show=layer)
    assert shown.keys() - club.get_nodes().keys() == {path}
    assert path in club.get_nodes(node=shown[path]["id"])


def test_collapsed_group_shows_counts_and_expands_for_selection(club):
    news, cup = (club.get_nodes()[path]["id"] for path in ("/news/", "/news/cup"))
    folded = club.get_nodes(closed=news)
    assert "/news/cup" not in folded
    assert [folded["/news/"][name] for name in ("folded", "count", "broken", "matches")] == [True, 4, 1, 1]
    assert "/news/cup" in club.get_nodes(closed=news, node=cup)


def test_large_site_splits_long_list_into_parts(run_crawl, mock_server, open_map, monkeypatch):
    for module in (tree, visibility):
        monkeypatch.setattr(module, "MAX_VISIBLE_NODES", 100)
    monkeypatch.setattr(visibility, "_INITIAL_NODES", 50)
    site = open_map(run_crawl(mock_server({"/": build_html(*(f"/{n}" for n in range(320))), "/*": build_html()}).url))
    parts = [node for node in site.get_nodes().values() if node["type"] == "part"]
    assert [part["count"] for part in parts] == [100, 100, 100, 20]
    assert "/150" in site.get_nodes(open=parts[1]["id"])


def test_links_view_shows_small_site_or_selection(club):
    paths = {node["id"]: path for path, node in club.get_nodes().items()}

    def get_links(**view):
        return {
            (paths[edge["source"]], paths[edge["target"]]) for edge in club.get("map/", view="links", **view)["edges"]
        }

    assert {("/news/cup", "/teams/first"), ("/news/", "/")} < get_links()
    assert get_links(of=club.get_nodes()["/teams/first"]["id"]) == {
        *(("/news/cup", "/teams/first"), ("/teams/", "/teams/first"), ("/teams/first", "/teams/"))
    }


@pytest.mark.parametrize(
    ("colour", "legend"),
    [("verdict", ["OK", "Broken"]), ("kind", ["Page"]), ("depth", ["Start page", "1 click", "2 clicks", "3 clicks"])],
)
def test_legend_lists_colors_in_use(club, colour, legend):
    assert [entry["label"] for entry in club.get("map/", colour=colour)["legend"]] == legend


@pytest.mark.parametrize("size", ["subtree", "rank", "inlinks"])
def test_node_size_follows_selected_metric(club, size):
    nodes = club.get_nodes(size=size, colour="time")
    assert nodes["/teams/"]["size"] > nodes["/teams/youth/camp"]["size"]


def test_node_details_list_links_and_shortest_path(club):
    details = club.get(f"map/nodes/{club.get_nodes()['/teams/youth']['id']}/")
    labels = {name: [entry["label"] for entry in details[name]] for name in ("path", "links_in", "links_out")}
    assert labels["path"] == ["Home", "Teams", "Youth"]
    assert labels["links_in"] == ["Teams"]
    assert "<b>" in labels["links_out"][0]
    assert "<b>" not in details["html"]


def test_search_matches_titles_and_highlights_nodes(club):
    assert club.get("map/search/", q=" YOUTH ")["results"][0]["label"] == "Youth"
    assert [path for path, node in club.get_nodes(q="final").items() if node.get("lit")] == ["/news/cup"]


def test_hooks_add_schemes_sections_images_and_results(club, monkeypatch):
    cup = int(club.get_nodes()["/news/cup"]["id"])
    offered = {
        "get_color_schemes": lambda *_: [
            ColorScheme("won", "Won", {"Yes": "#112233"}, lambda numbers: {cup: "Yes"}, "No")
        ],
        "get_panel_sections": lambda request, crawl, url: [PanelSection("Extra", format_html("<i>{}</i>", url.title))],
        "get_node_images": lambda *_: {cup: "/cup.png"},
        "search_pages": lambda *_: [cup],
    }
    for name, implementation in offered.items():
        monkeypatch.setattr(hookspecs, name, [implementation])
    node = club.get_nodes(colour="won", pictures="1", q="silverware")["/news/cup"]
    assert node["colour"] == "#112233"
    assert node["image"] == "/cup.png"
    assert node["lit"] == 1
    assert "<i>Cup final | Club</i>" in club.get(f"map/nodes/{cup}/")["html"]


@pytest.mark.parametrize("query", ["view=pie", "show=everything", "size=big", "q=%00"])
def test_invalid_view_parameters_are_rejected(club, query):
    assert club.client.get(f"{club.api}map/?{query}").status_code == 400


def test_unknown_node_ids_are_ignored(club):
    assert club.get_nodes(node="99999999999999", open="x,-1,²", closed="7777") == club.get_nodes()


def test_queued_crawl_has_empty_map_and_exports(administrator, open_map):
    waiting = open_map(create_crawl(administrator, "http://127.0.0.1:9/", {}))
    assert waiting.get_nodes() == {}
    assert waiting.get("map/")["growing"]
    assert len(waiting.export_graph()) == 0
    assert all(waiting.get(f"graph.{format}") for format in ("svg", "yed", "json"))


def test_large_crawl_structure_refreshes_in_background(club, monkeypatch):
    expected = club.get_parents()
    StoredStructure.objects.all().delete()
    monkeypatch.setattr(current, "_MAX_INLINE_URLS", 0)
    monkeypatch.setattr(current, "_IDLE_FACTOR", 0)
    assert club.get("map/")["growing"]
    assert wait_until(club.get_parents) == expected
    wait_until(lambda: not current.REFRESH_STRUCTURE.active_ids)  # Its process must not outlive the test's data.


def test_links_view_reports_truncation(open_map, run_crawl, mock_server, monkeypatch):
    monkeypatch.setattr("sentinel.maps.neighborhood._MAX_NODES", 3)
    routes = {
        "/": build_html("/", "/a"),
        "/a": build_html("/", "/b", "/c"),
        "/b": build_html("/"),
        "/c": build_html("/"),
    }
    site = open_map(run_crawl(mock_server(routes).url))
    assert site.get("map/", view="links", of=site.crawl.root)["full"]


def test_node_details_self_link_keeps_more_inlinks_flag(open_map, run_crawl, mock_server, monkeypatch):
    monkeypatch.setattr("sentinel.maps.node_details._MAX_LISTED", 2)
    paths = ("/", "/a", "/b", "/c")
    site = open_map(run_crawl(mock_server(dict.fromkeys(paths, build_html(*paths))).url))
    found = site.get(f"map/nodes/{site.crawl.root}/")
    assert len(found["links_in"]) == 2
    assert found["more_in"]
