import pytest

from sentinel.privacy import tasks
from sentinel.privacy.thumbnails import runner
from tests.support.mock_server import build_html, build_redirect

SCRIPTED_PAGE = """<title>Page</title><a href=/posts/3 data-method=delete>x</a><img src="/posts/4/delete">
<iframe src="/posts/5/delete"></iframe><script>
for (const url of ['/data', '/posts/1/delete', '/hop', '/posts?_wpnonce=3fa9c01b7e']) fetch(url).catch(() => {});
fetch('/posts/6', {method: 'DELETE'}).catch(() => {});
fetch('/posts/7', {headers: {'X-HTTP-Method-Override': 'PUT'}}).catch(() => {});
fetch('/posts/8/like', {method: 'POST'}).catch(() => {});
fetch('/collect', {method: 'POST'}).catch(() => {});
</script>"""


@pytest.fixture
def site(mock_server):
    return mock_server({"/": SCRIPTED_PAGE, "/hop": build_redirect("/posts/2/delete"), "/data": build_html()})


def get_action_paths(site):
    return [path for path in site.paths if path.startswith("/posts")]


def test_rendering_script_requests_to_actions_are_not_sent(site, run_crawl):
    site.routes["/"] += "<script>fetch('/posts/3'); setTimeout(() => location = '/posts/9/delete', 50)</script>"

    run_crawl(site.url, render=True, cookie="a=b")

    assert "/data" in site.paths
    assert "/collect" not in site.paths
    assert get_action_paths(site) == []


def test_thumbnail_script_requests_to_actions_are_not_sent(site, run_crawl, authenticated_client, monkeypatch):
    monkeypatch.setattr(tasks.CAPTURE_THUMBNAILS, "enqueue", lambda pk: None)
    site.routes["/"] += "<script>fetch('/posts/3'); setTimeout(() => location = '/posts/9/delete', 50)</script>"
    crawl = run_crawl(site.url)
    authenticated_client.post(f"/crawls/{crawl.pk}/thumbnails/0/")

    runner.capture_thumbnails(crawl.pk)

    assert "/data" in site.paths
    assert "/collect" not in site.paths
    assert get_action_paths(site) == []


def test_census_action_links_and_script_requests_are_not_sent(site, browser):
    site.routes["/"] += build_html("/data", "/posts/3", "/posts?add-to-cart=1") + "<a href=/posts/10>Delete</a>"

    findings = browser.visit_site(site.url, mode="deep")

    assert list(findings.pages) == [site.url, site.url + "data"]
    assert "/collect" in site.paths
    assert get_action_paths(site) == []
