import pytest

from crawler.http.redirects_file import RedirectsFile
from sentinel.crawls.build_inspection import inspect_build
from sentinel.crawls.models import Crawl
from tests.support.mock_server import build_html
from tests.support.results import get_paths_by_verdict

RULES = """
# Moved in the redesign
/blog/* /news/:splat 302
/blog/first /never
/users/:id/posts /people/:id
/old/ /new/
/shop /de/shop 302 Country=de
/caf%C3%A9 /cafe 301!
/v1* /v2:splat
"""


def write_files(directory, files):
    for name, content in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return directory


def build_canonical(url):
    return f'<link rel="canonical" href="{url}">'


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/blog/first", "/news/first"),
        ("/blog/2020/a/", "/news/2020/a/"),
        ("/blog", "/news/"),
        ("/blogs", None),
        ("/users/7/posts/", "/people/7"),
        ("/users/7/posts/1", None),
        ("/old", "/new/"),
        ("/shop", None),
        ("/café", "/cafe"),
        ("/v1.2/a", "/v2.2/a"),
    ],
)
def test_redirects_file_first_matching_rule_gives_target(path, expected):
    match = RedirectsFile(RULES).find_rule(path)
    assert (match and match[1]) == expected


@pytest.mark.parametrize(
    ("files", "prefix", "published_url", "start_path"),
    [
        ({"index.html": ""}, "docs", "", "/docs/"),
        ({"index.html": ""}, "https://Example.com/docs", "https://example.com/docs/", "/docs/"),
        ({"index.html": ""}, "example.com", "https://example.com/", "/"),
        ({"a.html": "", "en/index.html": ""}, "", "", "/en/"),
        ({"a/index.html": build_canonical("https://example.com/v1/a/")}, "", "https://example.com/v1/", "/a/"),
        (
            {"index.html": build_canonical("https://example.com/v1/") + build_html("/v1/a")},
            "",
            "https://example.com/v1/",
            "/v1/",
        ),
        (
            {"b.html": "", "sitemap.xml": "<urlset><url><loc>https://example.com/b</loc></url></urlset>"},
            "",
            "https://example.com/",
            "/b.html",
        ),
    ],
)
def test_inspect_build_finds_start_and_published_url(tmp_path, files, prefix, published_url, start_path):
    start_url, alias = inspect_build(write_files(tmp_path, files), prefix)
    assert alias.published_url == published_url
    assert start_url == "http://folder.invalid" + start_path


@pytest.mark.parametrize("file", ["404.html", "a/index.html"])
def test_inspect_build_root_relative_link_outside_start_page_sets_prefix(tmp_path, file):
    files = {f"page-{number}/index.html": "" for number in range(30)}
    files |= {"index.html": build_canonical("https://example.com/v1/"), file: build_html("/v1/page-1/")}
    start_url, _ = inspect_build(write_files(tmp_path, files), "")
    assert start_url == "http://folder.invalid/v1/"


@pytest.mark.parametrize(
    ("site", "expected"),
    [("/srv/manual/docs/_build/html", "manual"), ("/home/user/public", "public"), ("/srv/shop", "shop")],
)
def test_site_name_build_directory_is_named_after_project(site, expected):
    assert Crawl(site=site).site_name == expected


def test_directory_crawl_judges_links_as_the_host_serves_them(cli, tmp_path):
    published_links = ("https://example.com/new/", "http://www.example.com/deleted/")
    files = {
        "index.html": build_canonical("https://example.com/") + build_html("/about", "/old/a", *published_links),
        "about.html": '<meta name="robots" content="nofollow">' + build_html("/gone", title="About"),
        "new/index.html": build_html(title="New"),
        "404.html": build_html("/unlinked-gone", title="Page not found"),
        "_redirects": "/old/* /new/ 301\n/about /never",
        "robots.txt": "User-agent: *\nDisallow: /",
    }
    crawl = Crawl.objects.get(pk=cli.run("crawl", write_files(tmp_path, files), "--no-external").stdout)
    assert get_paths_by_verdict(crawl, "broken") == {"/gone", "/deleted/", "/unlinked-gone"}
    assert get_paths_by_verdict(crawl, "ok") == {"/", "/about", "/new/", "/404.html"}
    sitemap = cli.run("export", crawl.pk, "sitemap", "--format", "xml").stdout
    assert "<loc>https://example.com/about</loc>" in sitemap
    assert "folder.invalid" not in sitemap
    assert "404.html" not in sitemap
