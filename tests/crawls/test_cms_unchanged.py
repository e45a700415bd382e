"""Crawls real CMS sites as their administrator, with robots.txt overridden."""

import re

import pytest

from tests.support.results import get_paths_by_verdict

WORDPRESS_ACTION = re.compile(r"_wpnonce|action=logout|/wp-admin/(?!.*\.(css|js|png|svg|gif)\b)")
MEDIAWIKI_ACTION = re.compile(r"token=|UserLogout|action=(delete|rollback|(un)?watch|(un)?protect|purge|markpatrolled)")
# A wiki's special pages link to each other without end. These hold the action links.
MEDIAWIKI_PAGES = ["/wiki/Alder_", "/wiki/Category:", "/wiki/Handbook", "action=history$"]
MEDIAWIKI_VIEWS = ["oldid=", "WhatLinksHere", "ChangesLinked", "Special:Log&", "action=info", "printable="]


def crawl_as_administrator(site, run_crawl, login_method, start_path=None, **options):
    """Return the crawl, and the site's content from before it."""
    login = {"cookie": site.create_admin_cookie()} if login_method == "cookie" else site.get_login_options()
    content = site.dump_content()
    site.clear_requests()
    url = site.origin + (start_path or site.start_path)
    return run_crawl(url, external=False, ignore_robots=True, concurrency=2, **login, **options), content


def get_write_count(site):
    return sum(request.method not in ("GET", "HEAD") for request in site.get_requests())


@pytest.mark.parametrize(("login_method", "expected_write_count"), [("cookie", 0), ("form", 1)])
def test_crawl_wordpress_as_administrator_changes_nothing(wordpress, run_crawl, login_method, expected_write_count):
    crawl, content = crawl_as_administrator(wordpress, run_crawl, login_method)

    assert wordpress.dump_content() == content
    assert [request.path for request in wordpress.get_requests() if WORDPRESS_ACTION.search(request.path)] == []
    assert get_write_count(wordpress) == expected_write_count
    assert "/wp-admin/post-new.php" in get_paths_by_verdict(crawl, "skipped")
    assert {page["path"] for page in wordpress.pages} <= get_paths_by_verdict(crawl, "ok")
    assert crawl.coverage.gaps == ()


def test_crawl_wordpress_allowed_admin_list_keeps_posts(wordpress, run_crawl):
    options = {"allow_action": "/wp-admin/edit.php", "include": "/wp-admin/edit.php$"}

    crawl, content = crawl_as_administrator(wordpress, run_crawl, "cookie", start_path="/wp-admin/edit.php", **options)

    assert wordpress.dump_content() == content
    assert any("action=trash" in path for path in get_paths_by_verdict(crawl, "skipped"))
    assert [request.path for request in wordpress.get_requests() if "_wpnonce" in request.path] == []


@pytest.mark.parametrize(("login_method", "expected_write_count"), [("cookie", 0), ("form", 1)])
def test_crawl_mediawiki_as_administrator_changes_nothing(mediawiki, run_crawl, login_method, expected_write_count):
    crawl, content = crawl_as_administrator(
        mediawiki, run_crawl, login_method, include=MEDIAWIKI_PAGES, exclude=MEDIAWIKI_VIEWS
    )

    assert mediawiki.dump_content() == content
    assert [request.path for request in mediawiki.get_requests() if MEDIAWIKI_ACTION.search(request.path)] == []
    assert get_write_count(mediawiki) == expected_write_count
    assert any("action=rollback" in path for path in get_paths_by_verdict(crawl, "skipped"))
    assert {page["path"] for page in mediawiki.pages if "Forgotten" not in page["path"]} <= get_paths_by_verdict(
        crawl, "ok"
    )


@pytest.mark.parametrize("cms", ["wordpress", "mediawiki"])
def test_login_wrong_password_is_rejected(request, run_crawl, cms):
    site = request.getfixturevalue(cms)

    crawl = run_crawl(site.url, external=False, **site.get_login_options() | {"login_password": "wrong"})

    assert [gap.cause for gap in crawl.coverage.gaps] == ["login-rejected"]
