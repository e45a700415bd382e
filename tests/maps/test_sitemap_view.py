import numpy as np
import pytest

from sentinel.maps.layouts.sitemap import CARD_WIDTH, compute_sitemap_layout
from sentinel.maps.stacks import get_stack_noun
from sentinel.maps.structure.builder import Layer
from tests.maps.test_layouts import build_random_tree
from tests.support.mock_server import build_html

POST_PATHS = [f"/blog/post-about-{first}{second}" for first in "abcdefghijklmno" for second in "abcdefghij"]


@pytest.fixture
def blog(mock_server, run_crawl, open_map):
    routes = {"/": build_html("/blog/", "/about"), "/about": build_html(), "/blog/": build_html(*POST_PATHS)}
    routes |= {path: build_html("/", title=path, text=path) for path in POST_PATHS}
    return open_map(run_crawl(mock_server(routes).url))


def get_child_paths(client, parent_path):
    return [path for path, parent in client.get_parents(view="sitemap").items() if parent == parent_path]


@pytest.mark.parametrize("seed", range(12))
def test_sitemap_layout_random_tree_has_no_overlaps_or_crossed_cards(seed):
    generator = np.random.default_rng(seed)
    parents = build_random_tree(generator)[:300]
    layout = compute_sitemap_layout(parents, generator.random(len(parents)) < 0.3)
    x, y, half_heights = layout.points.real, layout.points.imag, layout.heights / 2

    def find_cards(left, top, right, bottom):
        overlaps_x = (x + CARD_WIDTH / 2 > left) & (x - CARD_WIDTH / 2 < right)
        return set(np.flatnonzero(overlaps_x & (y + half_heights > top) & (y - half_heights < bottom)).tolist())

    for index, parent in enumerate(parents.tolist()):
        extent = complex(CARD_WIDTH / 2, half_heights[index])
        start, end = layout.points[index] - extent, layout.points[index] + extent
        assert find_cards(start.real, start.imag, end.real, end.imag) == {index}
        assert index == 0 or y[index] > y[parent]
        path = np.array([layout.points[parent], *layout.corners[index], layout.points[index]])
        for segment in np.c_[path[:-1], path[1:]]:
            assert min(np.ptp(segment.real), np.ptp(segment.imag)) < 1e-6
            bounds = segment.real.min(), segment.imag.min(), segment.real.max(), segment.imag.max()
            assert find_cards(*bounds) <= {parent, index}


def test_sitemap_cards_show_path_and_badges(club):
    club.apply_edit("/teams/first", parent="/news/")
    cards = club.get_nodes(view="sitemap")
    assert cards["/news/cup"]["path"] == "/news/cup"
    assert {path: [badge["text"] for badge in card["badges"]] for path, card in cards.items() if card["badges"]} == {
        "/gone": ["Broken 404"],
        "/news/agm": ["1 broken link"],
        "/news/cup": ["Keyword"],
        "/teams/first": ["Moved"],
    }


def test_sitemap_order_edit_sorts_siblings_and_changes_no_link(club):
    assert get_child_paths(club, "/") == ["/news/", "/teams/"]
    club.apply_edit("/teams/", order=0)
    assert get_child_paths(club, "/") == ["/teams/", "/news/"]
    assert not club.get("map/what-if/")["restructured"]


def test_sitemap_similar_pages_form_one_stack_that_opens_and_moves(blog):
    (stack_key,) = get_child_paths(blog, "/blog/")
    stack = blog.get_nodes(view="sitemap")[stack_key]
    assert stack["label"] == "150 posts"
    assert blog.get_nodes(view="sitemap", open=stack["id"]).keys() >= set(POST_PATHS)

    blog.apply_edit(POST_PATHS[7], label="Featured")
    assert get_child_paths(blog, "/blog/") == [POST_PATHS[7], stack_key]

    change = {"node": stack_key, "field": "parent", "value": blog.get_node_key("/about"), "applies_to": "members"}
    body = {"version": 1, "changes": [change]}
    blog.client.post(f"{blog.api}map/edits/?view=sitemap", body, content_type="application/json")
    assert [blog.get_nodes(view="sitemap")[key]["label"] for key in get_child_paths(blog, "/about")] == ["149 posts"]


@pytest.mark.parametrize(
    ("layer", "paths", "expected"),
    [
        (Layer.PAGES, ["/2024/05/plums/", "/2023/01/pears/"], "posts"),
        (Layer.PAGES, ["/products/tent", "/products/stove"], "products"),
        (Layer.PAGES, ["/tag/spring/", "/2024/05/"], "archive pages"),
        (Layer.PAGES, ["/products/tent", "/about"], "pages"),
        (Layer.BROKEN, ["/products/tent"], "broken URLs"),
    ],
)
def test_get_stack_noun_names_kind_of_members(layer, paths, expected):
    assert get_stack_noun(layer, [f"https://example.com{path}" for path in paths]) == expected


def test_sitemap_broken_icon_is_a_badge_and_no_card(mock_server, run_crawl, open_map):
    routes = {"/": build_html("/gone") + '<link rel="icon" href="/favicon.ico"><img src="/photo">'}
    site = open_map(run_crawl(mock_server(routes).url))
    cards = site.get_nodes(view="sitemap")
    assert cards.keys() == {"/", "/gone"}
    assert cards["/"]["broken"] == 3
    assert "/favicon.ico" in site.get_nodes(view="sitemap", show="assets")
    assert "/favicon.ico" in site.get_nodes(view="sitemap", node=site.get_nodes()["/favicon.ico"]["id"])
