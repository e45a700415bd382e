import random
import re
from urllib.parse import urljoin

import numpy as np
import pytest

from sentinel.crawls.models import Url
from sentinel.crawls.store import graph
from sentinel.maps.structure import parent_arrays
from sentinel.maps.structure.titles import find_boilerplate
from tests.support import generated_site, map_sites
from tests.support.mock_server import build_html, build_response
from tests.support.random_site import generate_random_routes
from tests.support.static_sites import MANUALS, run_nginx

UP_LINK = re.compile(r'<a accesskey="u" href="([^"#]+)|<a href="([^"#]+)" accesskey="U"')


def get_parent_paths(crawl):
    rows = Url.objects.of(crawl).values_list("url", "parent__url")
    return {url.replace(crawl.url, "/"): parent and parent.replace(crawl.url, "/") for url, parent in rows}


@pytest.mark.parametrize(("manual", "share"), [("postgresql", 0.95), ("python", 0.85)])
def test_structure_manual_matches_up_links(run_crawl, manual, share):
    if not MANUALS[manual].is_dir():
        pytest.skip(f"The {manual} manual is not installed.")
    with run_nginx(MANUALS[manual]) as url:
        parents = get_parent_paths(run_crawl(url, external=False))
    right = []
    for path, parent in parents.items():
        file = MANUALS[manual] / path[1:]
        if file.suffix == ".html" and file.is_file() and (up := UP_LINK.search(file.read_text("utf-8"))):
            right.append(urljoin(path, up[1] or up[2]).removesuffix("index.html") == parent.removesuffix("index.html"))
    assert len(right) > 400
    assert sum(right) / len(right) >= share


def test_structure_blog_puts_posts_under_category(run_crawl, mock_server):
    site = map_sites.build_blog()
    parents = get_parent_paths(run_crawl(mock_server(site).url))
    posts = {path: re.search('entry-footer><a href="(.*?)"', html) for path, html in site.items() if path[1:3] == "20"}
    assert {path: parents[path] for path in posts} == {path: category[1] for path, category in posts.items()}
    assert parents["/category/books/page/2/"] == "/category/books/"


@pytest.mark.parametrize("breadcrumbs", [True, False])
def test_structure_shop_puts_products_under_category(run_crawl, mock_server, breadcrumbs):
    parents = get_parent_paths(run_crawl(mock_server(map_sites.build_shop(breadcrumbs=breadcrumbs)).url))
    products = {path: parent for path, parent in parents.items() if "/products/" in path and "discontinued" not in path}
    assert len(products) > 400
    assert all(path.endswith(parent.removeprefix("/collections/")) for path, parent in products.items())
    assert parents["/collections/tents/"] == "/collections/camping/"


def test_structure_interlinked_menu_sections_stay_siblings(run_crawl, mock_server):
    site = {generated_site.get_page_path(number): generated_site.render_page(number, 400) for number in range(400)}
    parents = get_parent_paths(run_crawl(mock_server(site).url))
    assert {parents[generated_site.get_page_path(number)] for number in range(1, 9)} == {"/"}
    assert (
        sum(
            parents[generated_site.get_page_path(n)] == generated_site.get_page_path((n - 1) // 8)
            for n in range(1, 400)
        )
        > 380
    )


def test_structure_is_independent_of_chunk_size(run_crawl, mock_server, monkeypatch):
    url = mock_server(map_sites.build_blog()).url
    whole = get_parent_paths(run_crawl(url, concurrency=1))
    monkeypatch.setattr(graph, "_LINKS_PER_CHUNK", 50)
    assert get_parent_paths(run_crawl(url, concurrency=1)) == whole


def test_structure_non_page_is_under_linking_page(club):
    parents = get_parent_paths(club.crawl)
    assert [parents[path] for path in ("/", "/gone", "/logo.png", "/old")] == [None, "/news/agm", "/", "/"]


def test_structure_large_directory_is_grouped_by_prefix(run_crawl, mock_server, open_map):
    paths = [f"/{kind}_{letter}.html" for kind in ("lang", "api", "faq") for letter in "abcdefghijkl"]
    parents = open_map(
        run_crawl(mock_server({"/": build_html(*paths), **dict.fromkeys(paths, build_html())}).url)
    ).get_parents()
    assert re.fullmatch("prefix:.*/lang", parents["/lang_c.html"])


@pytest.mark.parametrize("seed", range(5))
def test_structure_random_site_gives_one_tree_in_every_view(run_crawl, mock_server, open_map, seed):
    generator, routes = random.Random(seed), generate_random_routes(seed, size=25)
    odd = ["/list?page=2", "/list?page=3", "/list?x", "/a/page/2", "/a//b/", "/a/index.html", "/a.html", "/?page=2"]
    routes |= {
        path: build_html(*generator.sample(odd, 3), "/") + f"<nav>{build_html(*generator.sample(odd, 2))}</nav>"
        for path in odd
    }
    routes["/"] = build_html(
        *generator.sample(odd, 4), *list(routes)[1:4], "http://outside.invalid/x", "http://[bad", "/a/"
    )
    site = mock_server(routes | {"/lonely": build_html("/lonely-too"), "/lonely-too": build_html("/lonely")})
    site.routes["/sitemap.xml"] = build_response(
        f"<urlset><url><loc>{site.url}lonely</loc></url></urlset>", "application/xml"
    )
    crawl = run_crawl(site.origin + generator.choice(["/", "/list?page=2", "/a/page/2"]), external=False)
    parents = dict(Url.objects.of(crawl).values_list("url", "parent__url"))
    for url in parents:
        for _ in parents:
            url = parents[url] or url
        assert url == crawl.url
    for view in ("structure", "depth", "folders", "links"):
        nodes = open_map(crawl).get("map/", view=view, role="all")["nodes"]
        assert {node["key"] for node in nodes if node["type"] == "url"} == set(parents)


@pytest.mark.parametrize("seed", range(30))
def test_parent_arrays_match_naive_traversal(seed):
    generator = np.random.default_rng(seed)
    size = int(generator.integers(1, 70))
    chain = np.maximum(np.arange(size) - 1, 0)
    inferred = np.where(generator.random(size) < seed / 29, chain, generator.integers(0, size, size)).astype(np.int32)
    parents = parent_arrays.remove_cycles(inferred, 0)
    paths = [parent_arrays.get_path_from_root(parents, node) for node in range(size)]
    assert all(path[0] == 0 for path in paths)
    assert parent_arrays.compute_levels(parents).tolist() == [len(path) - 1 for path in paths]
    assert parent_arrays.sum_subtrees(parents, np.ones(size)).tolist() == [
        sum(n in path for path in paths) for n in range(size)
    ]


@pytest.mark.parametrize(
    ("pattern", "label"),
    [
        ("{} | Acme", "Two"),
        ("Acme: {}", "Two"),
        ("{} (API 17)", "Two"),
        ("3.1. {} – Docs – Acme", "Two"),
        ("{}", "Two"),
    ],
)
def test_labels_omit_repeated_title_parts(pattern, label):
    titles = [pattern.format(word) for word in ("One", "Two", "Three", "Four")]
    assert find_boilerplate(titles).build_label(titles[1], "http://a/b", "ok") == label


def test_labels_omit_site_name_prefix_of_some_titles():
    titles = ["Acme", *(f"Acme - {name}" for name in "abc"), *"defghijk"]

    assert find_boilerplate(titles, "Acme").build_label("Acme - b", "http://a/b", "ok") == "b"
