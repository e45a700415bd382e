import math
import signal
import threading

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from sentinel.jobs.leases import LeaseLostError
from sentinel.operations.hooks import handle_user_change
from sentinel.operations.models import BlockedHost
from sentinel.privacy import tasks
from sentinel.privacy.census import services
from sentinel.privacy.census.runner import visit_sites
from sentinel.privacy.job_consumer import JobConsumer, requeue_expired_jobs
from sentinel.privacy.models import Census, Cookie, JobState, Site
from sentinel.privacy.thumbnails.queue import enqueue_top_pages
from sentinel.privacy.thumbnails.runner import capture_thumbnails
from tests.privacy.scripts import FINGERPRINTERS, ONETRUST, build_banner_page, make_script_response
from tests.support.cli import kill_process_tree, wait_until
from tests.support.mock_server import EXTERNAL_HOST, PRIVATE_HOST, MockResponse, build_html, get_closed_port_url


@pytest.fixture
def run_census(administrator):
    def run_census(*urls, owner=administrator, **options):
        census = services.create_study(
            owner, {"sites": "\n".join(urls), "rate": 0 if owner.is_staff else "", **options}
        )
        visit_sites(census, math.inf)
        return Census.objects.get(pk=census.pk)

    return run_census


@pytest.fixture
def no_worker(monkeypatch):
    monkeypatch.setattr(tasks.RUN_CENSUS, "enqueue", lambda pk: None)


def test_census_command_reports_cookies_storage_and_fingerprinting(mock_server, cli, tmp_path):
    code = FINGERPRINTERS["font-fifty"] + "localStorage['id\\0\\ud800'] = 1; localStorage.id = 1"
    cookie = {"Set-Cookie": "uid=1; SameSite=None; Secure"}
    tracker = mock_server({"/t.js": MockResponse(code, type="text/javascript", headers=cookie)}, host=EXTERNAL_HOST)
    tracked = mock_server(
        {"/": MockResponse(f"<script src={tracker.url}t.js></script>", headers={"Set-Cookie": "sid=1"})}
    )
    clean, dead = mock_server({"/": build_html()}), get_closed_port_url() + "/"
    (list_file := tmp_path / "top.csv").write_text(f"rank,domain\n1,{tracked.url[7:-1]}\n2,{clean.url}\n3,{dead}\n")
    census = cli.run("census", list_file, "--rate", 0, "--allow-network", EXTERNAL_HOST).stdout.strip()

    def export_rows(report, *fields):
        return sorted(tuple(row[field] for field in fields) for row in cli.read_records("export", census, report))

    assert export_rows("cookies", "site", "name", "domain", "party") == [
        (tracked.url, "sid", "127.0.0.1", "first"),
        (tracked.url, "uid", EXTERNAL_HOST, "third"),
    ]
    assert export_rows("storage", "site", "area", "key") == [
        (tracked.url, "localStorage", key) for key in ("id", "id��")
    ]
    assert export_rows("fingerprinting", "site", "script", "technique") == [(tracked.url, f"{tracker.url}t.js", "font")]
    assert export_rows("third-parties", "domain", "share") == [(EXTERNAL_HOST, 50)]
    assert export_rows("failed", "site", "reason") == [(dead, f"{EXTERNAL_HOST} refused the connection.")]
    assert ("fingerprinting", 1, 2) in export_rows("totals", "measure", "sites", "of")
    assert (f"{tracker.url}t.js", 200) in export_rows("requests", "url", "status")


@pytest.mark.parametrize("termination", ["kill", "interrupt"])
def test_census_resume_after_termination_counts_sites_once(mock_server, cli, termination):
    released = threading.Event()
    cookie_response = MockResponse(build_html(), headers={"Set-Cookie": "a=1"})
    quick, slow = (
        mock_server({"/": cookie_response}),
        mock_server({"/": lambda request: released.wait(60) and cookie_response}),
    )
    process = cli.start("census", quick.url, slow.url, "--rate", 0)
    census = process.stdout.readline().strip()
    wait_until(lambda: Census.objects.get().visited and "/" in slow.paths)
    if termination == "interrupt":
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert f"--resume {census}" in process.stderr.read()
    kill_process_tree(process)
    released.set()
    cli.run("census", "--resume", census)
    assert Census.objects.get().totals["cookies"] == [2, 2, 2]
    assert Cookie.objects.count() == 2
    assert quick.paths.count("/") == 1


def test_job_consumer_expired_lease_is_reassigned_and_fenced(administrator):
    census = services.create_study(administrator, {"sites": "a.invalid"})
    first, second = JobConsumer(census.sites.all()), JobConsumer(census.sites.all())
    site, lost = first.claim_job()
    requeue_expired_jobs(census.sites.all())
    assert second.claim_job() is None
    census.sites.update(lease_until=timezone.now() - timezone.timedelta(minutes=1))
    requeue_expired_jobs(census.sites.all())
    same_site, held = second.claim_job()
    with pytest.raises(LeaseLostError):
        lost.save(state=JobState.FAILED)
    held.save(state=JobState.FINISHED)
    assert same_site == site
    assert census.sites.get().state == JobState.FINISHED


def test_site_page_with_banner_describes_tracking(mock_server, run_census, authenticated_client):
    recorder = "<script src=http://static.hotjar.com/c.js></script><script src=/f.js></script>"
    html = build_banner_page(*ONETRUST, "http://ad.doubleclick.net") + recorder
    shop = mock_server({"/": html, "/f.js": make_script_response(FINGERPRINTERS["canvas-two-colours"])})
    census = run_census(shop.url, mock_server({"/": build_html(title="<b>Plain")}).url, external=False)
    tracking_html, plain = (
        authenticated_client.get(site.get_absolute_url()).text for site in census.sites.order_by("list_index")
    )
    assert "recorded and replayed, by Hotjar" in tracking_html
    assert "Despite refusal, tracking continues: Hotjar and Canvas fingerprinting." in tracking_html
    assert "Accepting adds Google/Doubleclick Ads" in tracking_html
    assert "No consent banner was found, so none was handled" in plain
    assert "<b>Plain" not in plain
    assert census.totals["despite_refusal"] == [2, 1, 1]
    site = census.sites.first().pk
    for path in ("sites/", "third-parties/", "contacts/", "cookies/", "changes/", f"sites/{site}/requests/", ""):
        assert authenticated_client.get(f"/privacy/censuses/{census.pk}/{path}").status_code == 200
        assert authenticated_client.get(f"/api/censuses/{census.pk}/{path}").status_code == 200


def test_changes_report_covers_sites_visited_by_both(mock_server, run_census, authenticated_client):
    steady, changing, failing = (mock_server({"/": "<img src=http://old.invalid/p.gif>"}) for _ in range(3))
    urls = steady.url, changing.url, failing.url
    run_census(*urls)
    changing.routes["/"], failing.routes["/"] = "<img src=http://new.invalid/p.gif>", MockResponse("Down", 500)
    census = run_census(*reversed(urls))
    assert authenticated_client.get(f"/api/censuses/{census.pk}/changes/").json()["results"] == [
        {"site": changing.url, "added": ["Third party new.invalid"], "removed": ["Third party old.invalid"]}
    ]
    assert "as before" in authenticated_client.get(f"{census.get_absolute_url()}changes/").text


def test_census_private_address_from_non_staff_is_blocked(mock_server, run_census):
    site = mock_server({"/": build_html()}, host=PRIVATE_HOST)
    census = run_census(site.url, owner=User.objects.create(username="member"))
    assert "network policy" in census.sites.get().error_message
    assert site.paths == []


def test_census_blocked_first_site_fails_alone(mock_server, run_census):
    BlockedHost.objects.create(host=EXTERNAL_HOST)
    blocked, other = mock_server({"/": build_html()}, host=EXTERNAL_HOST), mock_server({"/": build_html()})
    census = run_census(blocked.url, other.url)
    assert list(census.sites.order_by("list_index").values_list("state", flat=True)) == ["failed", "finished"]
    assert blocked.paths == []


def test_census_rejected_cookie_is_listed_but_not_counted(mock_server, run_census):
    pixel = MockResponse(type="image/gif", headers={"Set-Cookie": "uid=1"})
    tracker = mock_server({"/p.gif": pixel}, host=EXTERNAL_HOST)
    census = run_census(mock_server({"/": f"<img src={tracker.url}p.gif>"}).url, allow_network=EXTERNAL_HOST)
    assert Cookie.objects.get().refused is True
    assert census.sites.get().third_party_cookies == 0


def test_staff_demotion_revokes_private_network_access(mock_server, run_crawl):
    site, owner = (
        mock_server({"/": build_html()}, host=EXTERNAL_HOST),
        User.objects.create(username="former", is_staff=True),
    )
    crawl = run_crawl(site.url, owner=owner)
    census = services.create_study(owner, {"sites": site.url, "allow_network": EXTERNAL_HOST})
    owner.is_staff = False
    handle_user_change(owner)
    site.requests.clear()
    assert Census.objects.get().state == JobState.STOPPED
    services.resume_study(census)
    visit_sites(Census.objects.get(), math.inf)
    enqueue_top_pages(crawl)
    capture_thumbnails(crawl.pk)
    assert "network policy" in census.sites.get().error_message
    assert site.paths == []


def test_census_form_and_api_support_lifecycle_actions(authenticated_client, no_worker):
    upload = SimpleUploadedFile("top.csv", b"1,a.invalid\n2,b.invalid\n3,nonsense")
    response = authenticated_client.post("/privacy/", {"file": upload, "mode": "deep", "gpc": "on"}, follow=True)
    assert "1 of 3 sites done" in response.text
    assert "Global Privacy Control" in response.text
    first = Census.objects.get()
    assert f"{first.public_id} · 1 of 3 done" in authenticated_client.get("/console/").text

    def post_action(action):
        return authenticated_client.post(
            f"/api/censuses/{first.pk}/", {"action": action}, content_type="application/json"
        ).json()

    assert [post_action("stop")["state"], post_action("resume")["state"]] == ["stopped", "running"]
    repeated = post_action("again")
    assert repeated["id"] != first.pk
    assert repeated["options"] == first.options
    assert repeated["listed"] == 3
    assert authenticated_client.delete(f"/api/censuses/{first.pk}/").status_code == 204
    assert [row["id"] for row in authenticated_client.get("/api/censuses/").json()["results"]] == [repeated["id"]]
    tasks.PURGE_CENSUS.run(first.pk)
    assert Site.objects.count() == 3


@pytest.mark.parametrize(
    ("payload", "field"),
    [
        ({}, "sites"),
        ({"sites": [1]}, "sites"),
        ({"sites": "a.invalid", "mode": "wide"}, "mode"),
        ({"file": "x"}, "file"),
    ],
)
def test_census_api_invalid_input_returns_field_error(authenticated_client, payload, field):
    response = authenticated_client.post("/api/censuses/", payload, content_type="application/json")
    assert response.status_code == 400
    assert list(response.json()) == [field]


def test_census_without_chromium_shows_install_hint(authenticated_client, settings, cli):
    settings.CHROMIUM = cli.environment["SENTINEL_CHROMIUM"] = "/no/chromium"
    assert "apt install chromium" in authenticated_client.get("/privacy/").text
    assert "apt install chromium" in cli.run("census", "https://a.invalid", status=2).stderr
