import json

import pytest

from crawler.parsing.page import parse_page
from crawler.parsing.protocol import ParseOptions, ParseRequest

ORIGIN = "http://site.test"
TRAIL = '<a href="/">Home</a> <a href="/a">A</a>'


def parse_declarations(html):
    document = parse_page(ParseRequest(f"{ORIGIN}/page", "text/html", html.encode()), ParseOptions())
    return json.loads(document.declared_parents.replace(ORIGIN, "") or "{}")


def format_json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


@pytest.mark.parametrize(
    "html",
    [
        f"<nav aria-label=Breadcrumb>{TRAIL}</nav>",
        f"<p id=breadcrumbs>{TRAIL}</p>",
        f'<span itemscope itemtype="https://schema.org/BreadcrumbList">{TRAIL}</span>',
        f"<ol typeof=BreadcrumbList><li>{TRAIL}</ol>",
        f"<div class=crumb-bar><ol class=crumbs>{TRAIL}</ol><a href=/help>Help</a></div>",
        f"<div class=breadcrumbs>{TRAIL}<a rel=next href=/next>Next</a></div>",
        "<ol class=breadcrumb><li class=breadcrumb-item><a href=/>H</a><li class=breadcrumb-item><a href=/a>A</a></ol>",
        format_json_ld(
            {
                "@graph": [
                    {
                        "@type": "BreadcrumbList",
                        "itemListElement": [{"position": "2", "item": {"@id": "/a"}}, {"position": 1, "item": "/"}],
                    }
                ]
            }
        ),
    ],
)
def test_declared_parents_breadcrumb_markup_gives_ordered_trail(html):
    assert parse_declarations(html) == {"breadcrumbs": ["/", "/a"]}


@pytest.mark.parametrize(
    "html",
    [
        f"<div class=breadcrumbs><div class=trace>{TRAIL}</div></div>",
        f"<div class=breadcrumbs>Recently visited: {TRAIL}</div>",
    ],
)
def test_declared_parents_history_trail_is_no_breadcrumb(html):
    assert parse_declarations(html) == {"has_history_trail": True}


@pytest.mark.parametrize("items", [None, 3, [1, {"item": 2}, {"item": {}, "position": []}, {"item": "mailto:a@b.c"}]])
def test_declared_parents_invalid_json_ld_is_ignored(items):
    assert parse_declarations(format_json_ld({"@type": "BreadcrumbList", "itemListElement": items})) == {}


@pytest.mark.parametrize(
    "html", ['<a rel="category tag" href=/a>A</a>', "<div class=taxonomy-category><a rel=tag href=/a>A</a></div>"]
)
def test_declared_parents_category_link_is_recorded(html):
    assert parse_declarations(html + "<a rel=tag href=/b>B</a>") == {"categories": ["/a"]}


@pytest.mark.parametrize(("label", "expected"), [("<a href=/a>A</a> ", {"menu_parent": "/a"}), ("<b>A</b>", {})])
def test_declared_parents_submenu_gives_linked_label(label, expected):
    html = f"<nav><ul><li>{label}<ul><li><a href=/b>B</a><li><a href=/page>Page</a></ul></ul></nav>"

    assert parse_declarations(html) == expected
