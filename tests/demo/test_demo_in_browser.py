"""Chromium reaches the hosts that have a transport instead of a network address."""

from sentinel.crawls.models import Crawl, Page
from sentinel.demo.hosts import START_URL, TRACKER
from sentinel.privacy.thumbnails import runner
from tests.support.mock_server import build_html
from tests.support.results import get_urls_by_path


def test_demo_rendered_crawl_stores_pages(run_crawl):
    crawl = run_crawl(START_URL, render=True, depth=0, external=False)
    assert get_urls_by_path(crawl)["/"].verdict == "ok"
    assert Page.objects.of(crawl).exists()


def test_demo_thumbnail_is_captured(run_crawl, authenticated_client):
    crawl = run_crawl(START_URL, depth=0, external=False)
    authenticated_client.post(f"/crawls/{crawl.pk}/thumbnails/")
    runner.capture_thumbnails(crawl.pk)
    image = authenticated_client.get(f"/crawls/{crawl.pk}/thumbnails/0.jpg").content
    assert image.startswith(b"\xff\xd8")


def test_demo_census_records_site_and_tracker_responses(cli, transactional_db):
    census = cli.run("census", START_URL, "--rate", 0).stdout.strip()
    statuses = {row["url"]: row["status"] for row in cli.read_records("export", census, "requests")}
    assert statuses[START_URL + "garden.css"] == 200
    assert {status for url, status in statuses.items() if TRACKER in url} == {200}


def test_directory_rendered_crawl_finds_script_link(cli, tmp_path, transactional_db):
    (tmp_path / "index.html").write_text("<body><script src=app.js></script>")
    (tmp_path / "app.js").write_text("document.body.innerHTML = '<a href=next.html>Next</a>'")
    (tmp_path / "next.html").write_text(build_html(title="Next"))
    crawl = Crawl.objects.get(pk=cli.run("crawl", tmp_path, "--render").stdout)
    assert get_urls_by_path(crawl)["/next.html"].title == "Next"
