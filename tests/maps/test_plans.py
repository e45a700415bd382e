import csv
import io
import random
import re

import pytest
from django.core.management import CommandError, call_command

from sentinel.maps.plans import paths
from tests.maps.random_edits import ALL_PATHS, PAGE_PATHS, apply_random_edit, serve_random_site
from tests.support.mock_server import build_html

ORIGIN = "http://example.com"


def get_rows(site, report="plan"):
    rows = site.get(f"reports/{report}/", page_size=1000)["results"]
    return [
        {name: site.get_path(value) if isinstance(value, str) else value for name, value in row.items()} for row in rows
    ]


def get_changes(site):
    return {
        row["url"] or row["title"]: (row["action"], row["new_url"]) for row in get_rows(site) if row["action"] != "keep"
    }


def get_problems(site):
    return {row["url"]: row["problem"] for row in get_rows(site) if row["problem"]}


@pytest.mark.parametrize(
    ("path", "child_directory", "containing_directory"),
    [
        ("/", "/", "/"),
        ("/index.html", "/", "/"),
        ("/a", "/a/", "/"),
        ("/a/b/", "/a/b/", "/a/"),
        ("/a/b.html", "/a/b/", "/a/"),
        ("/a/b/index.php", "/a/b/", "/a/"),
        ("/v1.2", "/v1.2/", "/"),
    ],
)
def test_directories_of_path_follow_its_spelling(path, child_directory, containing_directory):
    assert paths.get_child_directory(ORIGIN + path) == ORIGIN + child_directory
    assert paths.get_containing_directory(ORIGIN + path) == ORIGIN + containing_directory


@pytest.mark.parametrize(
    ("label", "example", "expected"),
    [
        ("Café & bar", "/a/", "cafe-bar/"),
        ("../A/B?", "/a.html", "a-b.html"),
        ("?!", "/a", "page"),
        ("Я", "/a", "%D1%8F"),
    ],
)
def test_build_page_name_label_gives_slug_with_sibling_ending(label, example, expected):
    assert paths.build_page_name(label, [ORIGIN + example]) == expected


def test_plan_moved_added_and_deleted_pages_get_urls_links_and_sitemap(club):
    assert {(row["action"], row["url"] == row["new_url"]) for row in get_rows(club)} == {("keep", True)}
    club.apply_edit("/teams/youth", parent="/news/")
    club.apply_edit("page:1", parent="/teams/youth", label="Match reports")
    club.apply_edit("/news/agm", deleted=True)
    club.apply_edit("/news/cup", status="merge", redirect_to=club.get_node_key("/teams/youth/camp"))
    assert get_changes(club) == {
        "/teams/youth": ("move", "/news/youth"),
        "/teams/youth/camp": ("move", "/news/youth/camp"),
        "Match reports": ("add", "/news/youth/match-reports"),
        "/news/agm": ("delete", None),
        "/news/cup": ("delete", "/news/youth/camp"),
    }
    assert {(row["source"], row["change"], row["url"], row["new_url"]) for row in get_rows(club, "plan-links")} == {
        ("/news/", "add", None, "/news/youth"),
        ("/teams/youth", "add", None, "/news/youth/match-reports"),
        ("/teams/", "remove", "/teams/youth", None),
        ("/teams/youth", "update", "/teams/youth/camp", "/news/youth/camp"),
        ("/news/", "remove", "/news/agm", None),
        ("/news/", "update", "/news/cup", "/news/youth/camp"),
    }
    locations = re.findall("<loc>(.*?)</loc>", club.get("plan/sitemap/").decode())
    assert sorted(map(club.get_path, locations)) == [
        *("/", "/news/", "/news/youth", "/news/youth/camp", "/news/youth/match-reports", "/teams/", "/teams/first")
    ]
    assert club.get_nodes(view="sitemap")["/teams/youth/camp"]["path"] == "/news/youth/camp"
    outcome = club.get("map/what-if/")
    assert [row["target"]["label"] for row in outcome["breaking"]["rows"]] == ["Meeting"]
    assert ("/news/", "/teams/youth/camp") in club.export_graph().edges


def test_plan_custom_url_moves_branch_and_reports_conflicts(club):
    club.apply_edit("/teams/", new_url="/our squads/")
    club.apply_edit("/teams/first", new_url=club.get_node_key("/news/cup/"))
    club.apply_edit("/news/agm", new_url="/old")
    assert get_changes(club)["/teams/youth/camp"] == ("move", "/our%20squads/youth/camp")
    problems = get_problems(club)
    assert problems.keys() == {"/teams/first", "/news/cup", "/news/agm"}
    assert problems["/teams/first"] == "Collision: another page is at /news/cup."
    assert "redirects today" in problems["/news/agm"]
    assert club.get_nodes(view="sitemap")["/news/cup"]["badges"][0]["text"] == "URL collision"
    for value in ("teams", "//other.example/", "javascript:alert(1)", "/a#b", "/a\nb", "http://[", ""):
        change = {"node": club.get_node_key("/news/"), "field": "new_url", "value": value}
        assert "new_url" in club.post_edit(changes=[change]).json()["detail"]


def test_plan_status_and_deletion_stay_consistent(club):
    club.apply_edit("/news/cup", status="merge", redirect_to="/news/agm")
    club.apply_edit("/news/agm", status="merge", redirect_to="/teams/#top")
    assert get_changes(club)["/news/cup"] == ("delete", "/teams/#top")
    club.apply_edit("/news/agm", redirect_to="/news/cup")
    assert get_changes(club) == {"/news/cup": ("delete", None), "/news/agm": ("delete", None)}
    assert "deleted too" in get_problems(club)["/news/cup"]
    club.apply_edit("/news/cup", deleted=None)
    club.apply_edit("/news/agm", status="rewrite")
    assert club.get("map/edits/")["nodes"] == {club.get_node_key("/news/agm"): {"status": "rewrite"}}
    assert club.post_edit(changes=[{"node": club.crawl.url, "field": "status", "value": "remove"}]).status_code == 400


def test_plan_directory_node_renamed_or_moved_takes_its_pages(open_map, run_crawl, mock_server):
    pages = ["/about.html", "/docs/a.html", "/docs/b.html"]
    site = open_map(
        run_crawl(mock_server({"/": build_html(*pages), **{path: build_html(text=path) for path in pages}}).url)
    )
    [directory] = (key for key in site.get_nodes() if key.startswith("folder:"))
    site.apply_edit(directory, parent="/about.html")
    assert get_changes(site)["/docs/a.html"] == ("move", "/about/docs/a.html")
    site.apply_edit(directory, parent="/", new_url="/manual/")
    assert get_changes(site)["/docs/b.html"] == ("move", "/manual/b.html")


def test_named_plans_keep_their_own_edits_and_what_if(club, capsys):
    def send(method, path="", **body):
        return getattr(club.client, method)(f"{club.api}plans/{path}", body, content_type="application/json")

    club.apply_edit("/teams/youth", deleted=True)
    main_id = club.get("map/edits/")["plan"]
    copy_id = send("post", name="Option B", copy_of=main_id).json()["id"]
    club.apply_edit("/teams/youth/camp", parent="/")
    outcomes = {plan["name"]: (plan["is_current"], plan["what_if"]["cut_off"]["count"]) for plan in club.get("plans/")}
    assert outcomes == {"Main plan": (False, 1), "Option B": (True, 0)}
    assert send("post", name="Option B").status_code == 400
    stale_form = {"plan": main_id, "key": club.get_node_key("/news/"), "new_url": "/blog/"}
    response = club.client.post(f"/crawls/{club.crawl.pk}/plan/change/", stale_form, follow=True)
    assert "Another plan has become the current one" in response.text
    assert send("patch", f"{main_id}/", name="Option A", is_current=True).status_code == 200
    assert get_changes(club) == {"/teams/youth": ("delete", None)}
    assert send("delete", f"{main_id}/").status_code == 204
    assert club.get("map/edits/")["plan"] == copy_id
    assert send("delete", f"{copy_id}/").status_code == 400
    call_command("plan", str(club.crawl.pk), "--create", "Empty")
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert [(row["name"], row["moved"]) for row in rows] == [("Option B", "1"), ("Empty", "0")]
    with pytest.raises(CommandError, match="has no plan 'Other'"):
        call_command("plan", str(club.crawl.pk), "--switch", "Other")


def test_plan_post_moved_to_another_category_keeps_its_url(open_map, run_crawl, mock_server):
    def build_post(category):
        return f'<nav class="breadcrumbs"><a href="/">Home</a> <a href="{category}">Category</a></nav>'

    categories = {"/topic/fruit/": "/2024/pears/", "/topic/roots/": "/2023/beets/"}
    routes = {"/": build_html(*categories)}
    for category, post in categories.items():
        routes |= {
            category: build_html(post, title=category),
            post: build_html(title=post, text=post) + build_post(category),
        }
    site = open_map(run_crawl(mock_server(routes).url))
    site.apply_edit("/2024/pears/", parent="/topic/roots/")
    assert get_changes(site) == {"/2024/pears/": ("move", "/2024/pears/")}


def test_plan_rules_random_edits_send_each_old_url_to_a_planned_page_in_one_hop(open_map, run_crawl, mock_server):
    generator = random.Random(3)
    site = open_map(run_crawl(serve_random_site(mock_server, generator).url))
    for _ in range(25):
        apply_random_edit(site, generator)
        field = generator.choice(["new_url", "redirect_to"])
        site.apply_edit(generator.choice(PAGE_PATHS[1:]), **{field: generator.choice(ALL_PATHS)})
        rows = get_rows(site)
        planned_paths = {row["new_url"] for row in rows if row["action"] != "delete"}
        lines = site.get("plan/rules/nginx/").decode().splitlines()
        matches = (re.search(r'"\^([^(]+)\(.*return \d+(?: "([^$"]+))?', line) for line in lines)
        rules = dict(match.groups() for match in matches if match)
        assert not rules.keys() & planned_paths
        assert not rules.keys() & set(rules.values())
        for row in (row for row in rows if row["redirect_status"] and not row["problem"]):
            assert rules[row["url"]] == row["new_url"]


def test_plan_links_moved_page_lists_relative_links_that_would_break(mock_server, run_crawl, open_map):
    images = '<img src="a.png" srcset="b.png 2x"><p style="background: url(c.png)"><img src="/root.png">'
    routes = {
        "/": build_html("/docs/guide", "/docs/based", "/docs/sibling", "/help/"),
        "/docs/guide": build_html("sibling#top", "../help/", "#top", "/", title="Guide") + images,
        "/docs/based": '<base href="/docs/">' + build_html("sibling", title="Based"),
        "/docs/sibling": build_html(title="Sibling"),
        "/help/": build_html(title="Help"),
    }
    site = open_map(run_crawl(mock_server(routes).url))
    for name in ("guide", "based"):
        site.apply_edit(f"/docs/{name}", new_url=f"/help/{name}")
    rows = [row for row in get_rows(site, "plan-links") if row["source"] != "/"]
    names = ("sibling", "a.png", "b.png", "c.png")
    assert {(row["source"], row["change"], row["new_url"], row["note"]) for row in rows} == {
        ("/docs/guide", "update", f"/docs/{name}", f"It is relative, and would lead to {site.crawl.url}help/{name}")
        for name in names
    }
