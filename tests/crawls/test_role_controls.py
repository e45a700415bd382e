"""A user corrects roles, and requests the URLs that sampling skipped."""

import pytest

from sentinel.crawls.leases import Lease
from sentinel.crawls.models import Crawl
from sentinel.crawls.runner import execute_crawl
from tests.support.blog_site import FEED_PATTERN, POST_PATHS, REPLY_PATTERN, build_blog_routes
from tests.support.results import get_urls_by_path


@pytest.fixture
def server(mock_server):
    return mock_server(build_blog_routes())


@pytest.fixture
def crawl(server, run_crawl):
    return run_crawl(server.url)


@pytest.fixture
def post(authenticated_client, crawl):
    def post_json(path, **body):
        return authenticated_client.post(f"/api/crawls/{crawl.pk}/{path}/", body, content_type="application/json")

    return post_json


def get_skipped_counts(crawl):
    return {row["pattern"]: row["skipped"] for row in crawl.summary["patterns"]}


def test_override_holds_for_later_crawl_until_undone(server, crawl, run_crawl, post, authenticated_client):
    override = post("roles", pattern=server.url + "about", role="utility").json()
    assert get_urls_by_path(crawl)["/about"].role == "utility"
    later = run_crawl(server.url)
    assert later.summary["pages"] == crawl.summary["pages"] - 1

    authenticated_client.delete(f"/api/crawls/{crawl.pk}/roles/{override['id']}/")

    assert get_urls_by_path(crawl)["/about"].role == "content"
    assert authenticated_client.get(f"/api/crawls/{later.pk}/").json()["summary"]["pages"] == crawl.summary["pages"]


def test_override_exact_url_precedes_wildcard_and_start_page_stays(crawl, post):
    post("roles", pattern="/about", role="listing")
    post("roles", pattern="*", role="utility")

    pages = {path: url.role for path, url in get_urls_by_path(crawl).items() if url.rank is not None}
    assert pages.keys() == {"/", "/about"}
    assert pages["/about"] == "listing"


def test_override_duplicate_merges_url_and_its_variants(crawl, post):
    post("roles", pattern="/news/", role="duplicate", page="/about")

    urls = get_urls_by_path(crawl)
    assert urls["/news/"].original == urls["/about"]
    assert urls["/news/page/2/"].original == urls["/about"]


def test_override_merging_two_pages_into_each_other_keeps_no_cycle(crawl, post):
    post("roles", pattern="/news/", role="duplicate", page="/about")
    assert post("roles", pattern="/about", role="duplicate", page="/news/").status_code == 201
    assert all(url.original.original is None for url in get_urls_by_path(crawl).values() if url.original)


def test_override_content_pattern_is_requested_in_full(server, crawl, run_crawl, post):
    post("roles", pattern=REPLY_PATTERN, role="content")

    for updated in execute_crawl(Lease.claim(crawl.pk)), run_crawl(server.url):
        assert get_skipped_counts(updated)[REPLY_PATTERN] == 0
        assert updated.summary["pages"] == crawl.summary["pages"] + 2 * len(POST_PATHS)


def test_override_invalid_input_names_field(post):
    for field, body in [
        ("pattern", {"pattern": "/absent/*", "role": "utility"}),
        ("pattern", {"pattern": "/gone", "role": "content"}),
        ("role", {"pattern": "/about", "role": "hidden"}),
        ("role", {"pattern": "/", "role": "utility"}),
        ("page", {"pattern": "/about", "role": "duplicate", "page": "/gone"}),
        ("page", {"pattern": "/about", "role": "duplicate", "page": "/about"}),
        ("page", {"pattern": "/about", "role": "utility", "page": "/"}),
    ]:
        response = post("roles", **body)
        assert response.status_code == 400, body
        assert list(response.json()) == [field], body


def test_override_page_saves_and_undoes(crawl, authenticated_client):
    path = f"/crawls/{crawl.pk}/roles/"
    response = authenticated_client.post(path, {"pattern": "/a*t", "role": "utility"}, follow=True)
    assert get_urls_by_path(crawl)["/about"].role == "utility"

    authenticated_client.post(f"{path}{response.context['overrides'][0].pk}/delete/")

    assert get_urls_by_path(crawl)["/about"].role == "content"


def test_role_controls_for_other_user_respond_404(crawl, client, django_user_model):
    client.force_login(django_user_model.objects.create_user("other"))
    for path in ("roles", "patterns/request"):
        assert client.post(f"/crawls/{crawl.pk}/{path}/").status_code == 404


def test_request_one_pattern_requests_only_its_skipped_urls(server, crawl, post):
    skipped_counts = get_skipped_counts(crawl)
    server.requests.clear()

    assert post("patterns/request", patterns=[FEED_PATTERN]).status_code == 202
    resumed = execute_crawl(Lease.claim(crawl.pk))

    assert resumed.state == "finished"
    assert get_skipped_counts(resumed) == skipped_counts | {FEED_PATTERN: 0}
    assert sum(path.endswith("/feed/") for path in server.paths) == skipped_counts[FEED_PATTERN]
    assert resumed.progress["fetched"] == crawl.progress["fetched"] + skipped_counts[FEED_PATTERN]
    assert resumed.progress["pending"] == 0


def test_overview_button_requests_all_patterns(crawl, authenticated_client):
    label = f"Request {crawl.summary['causes']['sampled']} skipped URLs"
    assert label in authenticated_client.get(crawl.get_absolute_url()).text

    authenticated_client.post(f"/crawls/{crawl.pk}/patterns/request/")

    assert "sampled" not in execute_crawl(Lease.claim(crawl.pk)).summary["causes"]


def test_request_patterns_when_impossible_names_cause(crawl, post):
    assert "'/absent'" in post("patterns/request", patterns=["/absent"]).json()["detail"]
    Crawl.objects.update(signed_in=True)
    assert "login has been erased" in post("patterns/request").json()["detail"]
    assert Crawl.objects.get().state == "finished"
