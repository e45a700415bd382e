import pytest

from crawler.records import SkipReason
from crawler.urls import get_hostname
from sentinel.crawls import jobs, services
from sentinel.crawls.models import Crawl, Job, Page, State
from sentinel.demo.hosts import HOSTS, START_URL
from sentinel.repairs.suggestions.broken_links import suggest_replacements
from sentinel.repairs.triage.queries import filter_unfixed
from sentinel.reports.pagination import stream_rows
from sentinel.reports.registry import get_reports
from tests.support import results

EXTERNAL_URL = "http://seed-library.example/sowing-calendar"


@pytest.fixture
def member(transactional_db, django_user_model):
    return django_user_model.objects.create_user("member")


def get_column_values(crawl, report, name):
    return {row[name].replace(START_URL, "/") for row in stream_rows(get_reports()[report], crawl)}


def test_demo_crawl_finds_all_issue_types(client, member, cli, monkeypatch):
    monkeypatch.setattr(services, "enqueue_crawl", lambda crawl: cli.run("resume", crawl.pk))
    client.force_login(member)
    response = client.post("/demo/")
    crawl = Crawl.objects.get()
    assert response.url == crawl.get_absolute_url()
    assert crawl.state == State.FINISHED
    assert crawl.trusted is False
    assert 45 <= Page.objects.of(crawl).count() <= 55

    suggestions_by_url = {
        url.replace(START_URL, "/"): suggestions
        for url, suggestions in suggest_replacements(crawl, list(_get_broken_urls(crawl))).items()
    }
    assert {
        url: suggestions[0].url.replace(START_URL, "/") if suggestions else None
        for url, suggestions in suggestions_by_url.items()
    } == {
        "/visit/accesibility.html": "/visit/accessibility.html",
        "/plants/flowers/lavendar.html": "/plants/flowers/lavender.html",
        "/plants/herbs/Basil.html": "/plants/herbs/basil.html",
        "/guides/pruning.htm": "/guides/pruning.html",
        "/news/seeds.html": "/guides/seeds.html",
        "/journal/category/jams/": None,  # Its suggestion needs the link text.
        "/shop/bulb-box.html": None,
        "/files/bus-times.pdf": None,
        "/images/terrace.svg": None,
        EXTERNAL_URL: f"https://web.archive.org/web/{EXTERNAL_URL}",
    }
    assert sum(suggestions[0].is_high_confidence for suggestions in suggestions_by_url.values() if suggestions) >= 2
    urls = results.get_urls_by_path(crawl)
    assert "soft 404" in urls["/shop/bulb-box.html"].reason
    assert urls["/members/"].cause == SkipReason.ROBOTS
    assert results.get_paths_by_verdict(crawl, "unsure") == {"http://forecast.example/garden"}
    assert results.get_listed_links(crawl, "anchor") == {("/", "/visit/hours.html#holidays")}
    redirects = {url for url in get_column_values(crawl, "redirects", "url") if "?p=" not in url}
    assert redirects == {"/tickets", "/visit/prices.html", "/blog/"}
    assert get_column_values(crawl, "orphans", "url") == {"/guides/ponds.html"}
    assert get_column_values(crawl, "sitemap-dead", "url") == {"/news/winter-lights.html"}
    assert get_column_values(crawl, "media", "kind") == {"image", "audio", "document"}
    assert len(get_column_values(crawl, "emails", "address")) == 3
    assert "/guides/compost.html" in get_column_values(crawl, "matches", "url")
    assert {detection.detail for detection in results.get_detections(crawl, "beacon")} == {"pixel", "pixel-query"}
    assert Page.objects.of(crawl).filter(images_without_alt=1).count() == 1


def test_demo_blog_urls_have_roles_and_are_sampled(run_crawl):
    crawl = run_crawl(START_URL, external=False)
    urls = results.get_urls_by_path(crawl)
    assert urls["/journal/page/2/"].role == "pagination"
    assert {row.role for path, row in urls.items() if "replytocom" in path and row.status} == {"duplicate"}
    assert {row.role for path, row in urls.items() if path.endswith("/feed/") and row.status} == {"machine"}
    assert any(row.cause == SkipReason.SAMPLED for path, row in urls.items() if "?p=" in path)
    issue = filter_unfixed(crawl).get(url__endswith="/jams/")
    assert issue.suggestions[0][0] == f"{START_URL}journal/category/preserves/"


def test_demo_recrawl_in_subprocess_has_same_results(client, administrator, cli, monkeypatch):
    monkeypatch.setattr(services, "enqueue_crawl", lambda crawl: cli.run("resume", crawl.pk))
    client.force_login(administrator)
    client.post(client.post("/demo/").url + "again/")
    second, first = Crawl.objects.all()
    assert results.snapshot_crawl(second) == results.snapshot_crawl(first)
    assert second.summary["verdicts"]["ok"] > 40


def test_demo_recheck_in_subprocess_reports_unfixed_issues(authenticated_client, run_crawl):
    crawl = run_crawl(START_URL, external=False)
    response = authenticated_client.post(
        f"/api/crawls/{crawl.pk}/problems/rechecks/", {"among": "unignored"}, "application/json"
    )
    jobs.RUN_CRAWL_JOB.run(response.json()["id"])
    assert Job.objects.get(pk=response.json()["id"]).message == "Checked again: 13 not fixed."


def _get_broken_urls(crawl):
    return {row["url"] for row in stream_rows(get_reports()["broken"], crawl)}


def test_demo_grants_no_private_address_access(member, run_crawl, mock_server):
    private_server = mock_server({"/": "<title>Private</title>"})
    assert run_crawl(private_server.url, owner=member, rate=10).state == State.FAILED
    run_crawl(
        f"http://demo-garden.example:{private_server.server_port}/", owner=member, rate=10, depth=0, external=False
    )
    assert private_server.requests == []


def test_demo_urls_use_only_builtin_hosts(run_crawl):
    crawl = run_crawl(START_URL, external=False)
    assert {get_hostname(row.url) for row in results.get_urls_by_path(crawl).values()} == set(HOSTS)


def test_demo_site_is_served_under_app_url(authenticated_client):
    assert 'href="../../garden.css"' in authenticated_client.get("/demo/site/plants/trees/oak.html").text
    assert (
        authenticated_client.get("/demo/site/tickets", follow=True).request["PATH_INFO"]
        == "/demo/site/visit/tickets.html"
    )


def test_demo_button_appears_with_crawl_form(authenticated_client):
    assert all("Try the demo" in authenticated_client.get(page).text for page in ("/", "/crawls/new/"))
