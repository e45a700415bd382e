import pytest

from sentinel.repairs.suggestions.broken_links import suggest_replacements
from tests.support.mock_server import build_html

TITLES = {
    "/about/history/": "History – Shed",
    "/category/cooking/preserves/": "Category: Preserves",
    "/wiki/Marlow_River": "Marlow River - Gazetteer",
    "/wiki/Oakden_Castle": "Oakden Castle - Gazetteer",
    "/doku.php?id=ops:installation": "ops:installation [Wiki]",
    "/guide/installation/": "Setting up",
    "/team/overview/": "Overview",
    "/services/overview/": "Overview",
}
# The broken path and its link text, then the expected path and whether it has high confidence.
CASES = {
    ("/about/our-story/", "History"): ("/about/history/", True),
    ("/category/jams/", "Preserves"): ("/category/cooking/preserves/", True),
    ("/2019/05/old-post/", "history"): ("/about/history/", False),
    ("/w/index.php?title=Marlow_Rivre&action=edit&redlink=1", "Marlow Rivre"): ("/wiki/Marlow_River", True),
    ("/w/index.php?title=Oakden_castle&action=edit&redlink=1", "castle"): ("/wiki/Oakden_Castle", True),
    ("/doku.php?id=ops:instalation", ""): ("/doku.php?id=ops:installation", True),
    ("/doku.php?id=dev:installation", ""): ("/doku.php?id=ops:installation", False),
    ("/guide/usage/instalation.md", "Install it"): ("/guide/installation/", True),
    ("/wiki/River_Marlwo", ""): ("/wiki/Marlow_River", True),
    ("/gone/", "Overview"): None,
    ("/gone.pdf", "History"): None,
    ("/logn", "Sign in"): None,
    ("/doku.php?id=ops:backup", "backup"): None,
}


def test_suggest_replacements_by_title_returns_pages_only(mock_server, run_crawl):
    routes = {path: build_html(title=title, text=path) for path, title in TITLES.items()}
    routes["/wiki/River_Marlow"] = '<link rel="canonical" href="/wiki/Marlow_River">' + routes["/wiki/Marlow_River"]
    routes["/login"] = '<title>Sign in</title><input type="password">'
    crawl = run_crawl(mock_server({"/": build_html(*routes), **routes}).url)
    origin = crawl.url.removesuffix("/")
    texts = {origin + path: text for path, text in CASES}
    suggestions = suggest_replacements(crawl, texts, texts=texts).values()
    best = [
        (items[0].url.removeprefix(origin), items[0].is_high_confidence) if items else None for items in suggestions
    ]
    assert dict(zip(CASES, best, strict=True)) == CASES


@pytest.mark.parametrize(
    "routes",
    [
        {
            "/": build_html("usage/", "installation/"),
            "/usage/": build_html("instalation.md"),
            "/installation/": "Steps",
        },
        {"/": build_html("usage.html"), "/usage.html": build_html("instalation.html")},
        {"/": build_html("usage.html"), "/usage.html": build_html("instalation.md")},
    ],
    ids=["directory-urls", "unlinked-page", "unlinked-source"],
)
def test_fix_mistyped_markdown_link_names_sibling_file(mock_server, run_crawl, cli, tmp_path, routes):
    (directory := tmp_path / "docs").mkdir()
    (directory / "installation.md").write_text("Steps\n")
    (directory / "usage.md").write_text("See [this](instalation.md).\n")
    cli.run("fix", run_crawl(mock_server(routes).url).pk, directory, "--write")
    assert (directory / "usage.md").read_text() == "See [this](installation.md).\n"
