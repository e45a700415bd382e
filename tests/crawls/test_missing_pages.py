from urllib.parse import parse_qs

import pytest

from crawler.missing_pages import MISSING_PAGE_REASON
from sentinel.crawls import jobs
from sentinel.crawls.models import JobKind
from sentinel.repairs.services import export_crawl_rules
from sentinel.repairs.triage.decisions import accept_issues
from sentinel.repairs.triage.queries import filter_unfixed
from tests.support.mock_server import MockResponse, build_html, build_redirect
from tests.support.results import get_listed_links, get_paths_by_verdict, get_urls_by_path

EDITOR = "<title>Editing</title><form><input type=submit><textarea>{}</textarea></form>"
NOINDEX = '<meta name="robots" content="noindex">'
ARTICLES = ("alder", "birch", "cedar", "dogwood", "elm", "fir")


@pytest.mark.parametrize(
    ("path", "attributes", "target"),
    [
        ("/index.php?title=Flood&action=edit&redlink=1", "", EDITOR.format("")),
        ("/doku.php?id=flood", 'class="wikilink2" rel="nofollow"', "<p>Tätä sivua ei löydy</p>"),
        ("/doku.php?id=flood", "", '<div class="dokuwiki mode_show notFound">Tätä sivua ei löydy</div>'),
        ("/pmwiki.php?n=Main.Flood?action=edit", 'class="createlinktext" rel="nofollow"', EDITOR.format("")),
        ("/wiki/Flood", 'class="missing wiki"', f"{NOINDEX}<p>The page Flood does not exist.</p>"),
        ("/wiki/Flood/edit", 'class="wiki-page new"', EDITOR.format("")),
    ],
)
def test_missing_page_with_success_status_is_broken(mock_server, run_crawl, path, attributes, target):
    crawl = run_crawl(mock_server({"/": f'<a href="{path}" {attributes}>Flood</a>', path: target}).url)
    assert get_listed_links(crawl, "broken") == {("/", path)}
    assert get_urls_by_path(crawl)[path].reason == MISSING_PAGE_REASON


def test_missing_page_notice_without_markup_is_confirmed_by_probe(mock_server, run_crawl):
    def serve_wiki(request):
        title = parse_qs(request.path.partition("?")[2])["page"][0]
        is_article = title == "Hilfe"
        text = (
            "Ein roter Verweis bedeutet: Das Ziel existiert noch nicht."
            if is_article
            else "Diese Seite existiert noch nicht."
        )
        return f"<title>{title}</title><script></script><h1>{title}</h1><p>{text}</p>"

    server = mock_server({"/": build_html("/w?page=Hilfe", "/w?page=Flut"), "/w*": serve_wiki})
    assert get_paths_by_verdict(run_crawl(server.url), "broken") == {"/w?page=Flut"}


@pytest.mark.parametrize(
    ("path", "attributes", "target"),
    [
        ("/help", "", "<title>This topic does not exist yet</title><p>What this message means.</p>"),
        ("/news", 'class="new"', "<title>News</title><p>The perfect rose does not exist.</p>"),
        ("/index.php?title=Rose&action=edit", 'class="new"', EDITOR.format("A rose is a shrub.")),
        ("/contact", 'class="new"', EDITOR.format("")),
    ],
)
def test_existing_page_with_partial_evidence_is_ok(mock_server, run_crawl, path, attributes, target):
    crawl = run_crawl(mock_server({"/": f'<a href="{path}" {attributes}>Link</a>', path: target}).url)
    assert get_urls_by_path(crawl)[path].verdict == "ok"


def build_wiki(template, routes):
    pages = {
        f"/wiki/{name}": f"<title>{name}</title>{template.format(name=name)}<p>About {name}</p>" for name in ARTICLES
    }
    return {"/": build_html(*pages), **pages, **routes}


@pytest.mark.parametrize(
    ("template", "routes"),
    [
        ('<nav><a href="/w?title=Talk:{name}&action=edit&redlink=1">Talk</a></nav>', {"/w?*": EDITOR.format("")}),
        ('<div class="breadcrumbs"><a class="wikilink2" href="/trees">Trees</a></div>', {"/trees": "<p>Create it</p>"}),
        (
            '<footer><a href="/About">About</a></footer>',
            {
                "/About": MockResponse(
                    body='<body class="mediawiki"><li id="footer-places-about"><a href="/About">', status=404
                )
            },
        ),
        (
            '<link rel="shortlink" href="/s?p={name}">',
            {"/s?*": lambda request: build_redirect(f"/wiki/{request.path[5:]}")},
        ),
    ],
    ids=["talk-page", "breadcrumb", "stock-footer", "shortlink"],
)
def test_template_link_to_optional_page_is_no_issue(mock_server, run_crawl, template, routes):
    crawl = run_crawl(mock_server(build_wiki(template, routes)).url)
    assert get_paths_by_verdict(crawl, "broken") == set()
    assert list(filter_unfixed(crawl)) == []


def test_missing_page_in_authored_menu_is_broken(mock_server, run_crawl):
    routes = build_wiki('<nav><a class="wikilink2" href="/trees">Trees</a></nav>', {"/trees": "<p>Create it</p>"})
    assert get_paths_by_verdict(run_crawl(mock_server(routes).url), "broken") == {"/trees"}


def test_broken_generated_pattern_is_one_issue_without_rules(mock_server, run_crawl):
    crawl = run_crawl(mock_server(build_wiki('<nav><a href="/cite?page={name}">Cite</a></nav>', {})).url)
    issues = filter_unfixed(crawl).filter(is_group_representative=True)
    assert [issue.suggestions for issue in issues] == [[]]
    accept_issues(crawl, issues, "/")
    assert "cite" not in "".join(export_crawl_rules(crawl, "nginx"))


@pytest.mark.parametrize(("page_text", "issue_count"), [("", 1), ("The flood of 1953.", 0)])
def test_recheck_of_missing_page_is_fixed_only_once_created(mock_server, run_crawl, page_text, issue_count):
    path, stored_text = "/pmwiki.php?n=Main.Flood?action=edit", []

    def serve_home(request):
        return build_html() if any(stored_text) else f'<a class="createlinktext" href="{path}">Flood</a>'

    crawl = run_crawl(mock_server({"/": serve_home, path: lambda request: EDITOR.format("".join(stored_text))}).url)
    stored_text.append(page_text)
    jobs.run_job(jobs.enqueue_job(crawl, JobKind.RECHECK, keys=[filter_unfixed(crawl).get().key]).pk)
    crawl.refresh_from_db()
    assert filter_unfixed(crawl).count() == issue_count
