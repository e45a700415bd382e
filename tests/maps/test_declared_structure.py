import random

import pytest

from tests.maps.test_structure import get_parent_paths


def format_links(*paths, attributes=""):
    return " ".join(f'<a href="{path}" {attributes}>{path}</a>' for path in paths)


def build_site(bodies, menu=()):
    """Return a page per path of `bodies`, with its own title and text."""
    return {
        path: f"<title>Title {path}</title><nav>{format_links(*menu)}</nav>{body}<p>{f'Text of {path}. ' * 40}"
        for path, body in bodies.items()
    }


def format_trail(*paths):
    return f"<ol class=breadcrumb>{format_links('/', *paths)}</ol>"


@pytest.fixture
def crawl_parents(run_crawl, mock_server):
    return lambda bodies, menu=(): get_parent_paths(run_crawl(mock_server(build_site(bodies, menu)).url))


def build_blog(seed=0):
    posts = [f"/blog/post-{number}/" for number in range(6)]
    lists = ["/blog/", "/topics/food/", "/topics/food/bread/", "/tag/easy/", "/author/ann/", "/2024/05/"]
    random.Random(seed).shuffle(posts)
    random.Random(seed).shuffle(lists)
    terms = format_links("/topics/food/", "/topics/food/bread/", attributes="rel=category")
    footer = f"<footer>{terms} {format_links('/tag/easy/', '/author/ann/', '/2024/05/')}</footer>"
    return (
        {"/": format_links(*lists)}
        | dict.fromkeys(lists, format_links(*posts) + terms)
        | dict.fromkeys(posts, format_trail("/blog/") + footer)
    )


def test_structure_post_is_under_deepest_category(crawl_parents):
    parents = crawl_parents(build_blog())

    assert {parent for path, parent in parents.items() if "post-" in path} == {"/topics/food/bread/"}
    assert parents["/topics/food/bread/"] == "/topics/food/"
    assert {parents[path] for path in ("/topics/food/", "/tag/easy/", "/author/ann/", "/blog/")} == {"/"}


def test_structure_equal_categories_are_independent_of_discovery_order(crawl_parents):
    categories = ["/category/a/", "/category/b/"]
    bodies = dict.fromkeys(categories, format_links("/post")) | {"/post": format_links(*categories)}

    results = [crawl_parents(bodies | {"/": format_links(*order)}) for order in (categories, categories[::-1])]

    assert [parents["/post"] for parents in results] == ["/category/a/", "/category/a/"]


def test_structure_later_list_page_counts_for_category(crawl_parents):
    parents = crawl_parents(
        {
            "/": format_links("/category/a/", "/old"),
            "/category/a/": format_links("/category/a/page/2/"),
            "/category/a/page/2/": format_links("/old"),
            "/old": "",
        }
    )

    assert parents["/old"] == "/category/a/"


def test_structure_post_without_category_skips_date_archives(crawl_parents):
    paths = ["/2024/", "/2024/05/", "/2024/05/post/"]

    assert crawl_parents(dict.fromkeys(["/", *paths], format_links(*paths)))["/2024/05/post/"] == "/"


@pytest.mark.parametrize("index_name", ["a:b:start", "a:b", "a:b:b"])
@pytest.mark.parametrize("prefix", ["/doku.php?id=", "/wiki/"])
def test_structure_namespace_is_under_its_index_page(crawl_parents, prefix, index_name):
    top, index, _ = paths = [prefix + name for name in ("a:start", index_name, "a:b:c")]
    history = f"<div class=breadcrumbs><div class=trace>{format_links(*paths)}</div></div>"

    parents = crawl_parents({"/": format_links(*paths)} | dict.fromkeys(paths, history))

    assert [parents[path] for path in paths] == ["/", top, index]


def test_structure_unlabeled_history_trail_forms_no_chain(crawl_parents):
    paths = [f"/article-{letter}" for letter in "abcdefghijklmnopqrst"]
    trails = {path: format_trail(*paths[max(index - 3, 0) : index]) for index, path in enumerate(paths)}

    parents = crawl_parents({"/": format_links(*paths)} | trails)

    assert {parents[path] for path in paths} == {"/"}


def test_structure_wiki_uses_categories_and_base_pages(crawl_parents):
    def format_category(path):
        return f"<div id=mw-normal-catlinks><ul><li>{format_links(path)}</ul></div>"

    bodies = {
        "/w/Category:Land": "",
        "/w/Category:Rivers": format_category("/w/Category:Land"),
        "/w/Nile": format_category("/w/Category:Rivers"),
        "/w/Nile/Delta": f"<span class=subpages>{format_links('/w/Nile')}</span>{format_category('/w/Category:Land')}",
    }

    parents = crawl_parents({"/": format_links(*bodies)} | bodies)

    assert [parents[path] for path in bodies] == ["/", *list(bodies)[:-1]]


def test_structure_breadcrumbs_give_parents_to_pages_in_the_trail(crawl_parents):
    parents = crawl_parents({"/": format_links("/t"), "/t": format_trail("/z", "/f", "/t"), "/z": "", "/f": ""})

    assert [parents[path] for path in ("/z", "/f", "/t")] == ["/", "/z", "/f"]


def test_structure_submenu_gives_parent(crawl_parents):
    menu = "<nav><ul><li><a href=/about>About</a><ul><li><a href=/team>Team</a></ul></ul></nav>"

    assert crawl_parents(dict.fromkeys(["/", "/about", "/team"], menu))["/team"] == "/about"


def test_structure_category_that_lists_all_posts_of_another_is_its_parent(crawl_parents):
    posts = [f"/?p={number}" for number in range(9)]
    members = {"/?cat=1": posts[:3], "/?cat=2": posts[:6], "/?cat=3": posts[6:]}
    lists = {path: f"<article><header>{format_links(*listed)}</header></article>" for path, listed in members.items()}

    parents = crawl_parents({"/": format_links(*members)} | lists | dict.fromkeys(posts, ""))

    assert [parents[path] for path in members] == ["/?cat=2", "/", "/"]
    assert [parents[path] for path in posts[::3]] == list(members)


def test_structure_post_in_sitewide_sidebar_is_under_category(crawl_parents):
    categories = [f"/category/{name}/" for name in "abc"]
    bodies = dict.fromkeys(["/", "/about", "/new-post", *categories], "") | {"/category/b/": format_links("/new-post")}

    parents = crawl_parents(bodies, menu=["/about", "/new-post", *categories])

    assert [parents["/new-post"], parents["/about"]] == ["/category/b/", "/"]


def test_structure_unmarked_menu_puts_no_page_under_category(crawl_parents):
    paths = ["/", "/about", *(f"/category/{name}/" for name in "abc")]

    assert crawl_parents(dict.fromkeys(paths, format_links(*paths)))["/about"] == "/"
