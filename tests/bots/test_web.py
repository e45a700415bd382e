import gzip
import threading
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from sentinel.bots import services, tasks
from sentinel.bots.analyzer import LogFile, analyze_logs
from sentinel.bots.exceptions import AnalysisDeletedError
from sentinel.bots.models import Analysis, AnalysisState, PathBatch, Traffic
from sentinel.bots.scoring.temporary_store import unpack_paths
from sentinel.bots.services import create_analysis
from tests.bots.logs import AHREFS, FIREFOX, ROBOTS, format_log_line, open_log, run_analysis
from tests.support.cli import wait_until
from tests.support.disk import read_database_bytes
from tests.support.mock_server import build_html


def upload_logs(client, path, *logs, **fields):
    files = [SimpleUploadedFile(f"access.log.{number}", log) for number, log in enumerate(logs)]
    return client.post(path, {"logs": files, **fields})


def wait_for_analysis(client, id):
    wait_until(lambda: all(thread.name != tasks.READ_LOGS.name for thread in threading.enumerate()))
    return client.get(f"/api/bots/{id}/").json()


def test_upload_runs_in_background_and_stores_no_address(authenticated_client):
    address, sixth = "198.51.100.231", "2001:db8:85a3::7334"
    log = format_log_line(target=f"/private/?ip={address}", address=address) + f"{address} junk\n{sixth} junk\n"
    log += format_log_line(FIREFOX, f"/{sixth}", status=404, referrer=f"http://[{sixth}]/", address=sixth)
    log += format_log_line(f"Probe-{address}", address=address, host=address)
    robots = SimpleUploadedFile("robots.txt", b"\xef\xbb\xbf" + ROBOTS.replace("\n", "\r\n").encode())
    response = upload_logs(
        authenticated_client,
        "/api/bots/",
        log.encode(),
        b"",
        gzip.compress(format_log_line(at=10).encode()),
        robots=robots,
    )
    assert response.status_code == 201
    assert response.json()["state"] == "reading"
    analysis = wait_for_analysis(authenticated_client, response.json()["id"])
    assert analysis["state"] == "finished"
    assert analysis["lines"] == 6
    assert analysis["unreadable"] == 2
    worst = authenticated_client.get(f"/api/bots/{analysis['id']}/crawlers/").json()["results"][0]
    assert worst["agent"] == "Googlebot"
    assert worst["content"] == 0.5
    assert worst["access"] == 0.5
    stored = read_database_bytes()
    stored += str([unpack_paths(batch.packed) for batch in PathBatch.objects.all()]).encode()
    assert b"/private/?ip=[address]" in stored
    assert address.encode() not in stored
    assert sixth.encode() not in stored


def test_upload_failure_shows_cause(authenticated_client):
    response = upload_logs(
        authenticated_client, "/bots/", format_log_line().rpartition(' "-"')[0].encode(), robots_text=ROBOTS
    )
    assert wait_for_analysis(authenticated_client, Analysis.objects.get().pk)["state"] == "failed"
    assert "has no user agent field" in authenticated_client.get(response.url).text


@pytest.mark.parametrize("path", ["/bots/", "/api/bots/"])
@pytest.mark.parametrize(
    ("logs", "fields", "message"),
    [
        ([], {"robots_text": ROBOTS}, "Choose one or more log files"),
        ([b"x"], {}, "or choose a crawl"),
        ([b"x"], {"robots_text": "<html>"}, "no User-agent line"),
        ([b"x"], {"robots_text": ROBOTS, "site": "not a site"}, "such as example.com"),
        ([b"x"], {"crawl": 999}, "Select a valid choice"),
    ],
)
def test_upload_invalid_form_is_rejected_immediately(authenticated_client, path, logs, fields, message):
    response = upload_logs(authenticated_client, path, *logs, **fields)
    assert response.status_code == 400
    assert Analysis.objects.count() == 0
    assert message in response.text


def test_analysis_heartbeat_timeout_fails(administrator):
    silent, alive = (create_analysis(administrator, ["a.log"], {}, None, "", False) for _ in range(2))
    Analysis.objects.filter(pk=silent.pk).update(heartbeat_at=timezone.now() - timedelta(minutes=3))
    tasks.fail_abandoned_analyses()
    assert dict(Analysis.objects.values_list("pk", "state")) == {
        silent.pk: AnalysisState.FAILED,
        alive.pk: AnalysisState.READING,
    }


def test_analysis_reports_progress_and_stops_on_delete(administrator):
    analysis = create_analysis(administrator, ["a.log"], {"": ROBOTS}, None, "", False)
    percents = []

    def watch(analysis):
        percents.append(Analysis.objects.get().percent)
        services.delete_analysis(Analysis.objects.get())

    with pytest.raises(AnalysisDeletedError):
        analyze_logs(analysis, [LogFile("a.log", open_log(format_log_line()), 0.5, len(format_log_line()))], watch)
    assert percents == [37]


def test_score_pages_show_summaries_and_escape_log_text(authenticated_client, administrator):
    log = [format_log_line(AHREFS, "/private/<script>x</script>", at) for at in range(25)]
    analysis = run_analysis(administrator, [*log, "<script>junk\n"])
    ranking = authenticated_client.get(analysis.get_absolute_url()).text
    assert "25 requests broke 1 of its 2 rules. Usually waits 1 second, though robots.txt requires 10" in ranking
    assert "A user agent can be spoofed" in ranking
    assert "User-agent: AhrefsBot" in authenticated_client.get(f"/bots/{analysis.pk}/suggested/").text
    details = authenticated_client.get(analysis.scores.get().get_absolute_url()).text
    assert "/private/&lt;script&gt;" in details
    assert "Requests per second" in details
    assert "<script>" not in ranking + details


def test_api_join_attaches_finished_analysis(authenticated_client, administrator, mock_server, run_crawl, monkeypatch):
    monkeypatch.setattr(tasks.JOIN_TRAFFIC, "enqueue", tasks.JOIN_TRAFFIC.run)
    crawl, analysis = (
        run_crawl(mock_server({"/": build_html()}).url),
        run_analysis(administrator, [format_log_line(FIREFOX)]),
    )
    response = authenticated_client.post(f"/api/bots/{analysis.pk}/join/", {"crawl": crawl.pk}, "application/json")
    assert response.status_code == 202
    assert authenticated_client.get(f"/api/bots/{analysis.pk}/").json()["joined_crawls"] == [crawl.pk]
    assert Traffic.objects.get().counts == {"unvisited": 1, "misses": 0, "matched": 1}


def test_analysis_and_crawl_other_user_is_denied(client, administrator, django_user_model, mock_server, run_crawl):
    crawl, analysis = run_crawl(mock_server({"/": build_html()}).url), run_analysis(administrator, [format_log_line()])
    client.force_login(other := django_user_model.objects.create_user("other"))
    assert client.get(f"/api/bots/added-up/?logs={analysis.pk}").json()["count"] == 0
    assert "/private/" not in client.get(f"/bots/tester/?logs={analysis.pk}").text
    own = run_analysis(other, [format_log_line()])
    assert client.post(f"/api/bots/{own.pk}/join/", {"crawl": crawl.pk}, "application/json").status_code == 400


def test_robots_tester_returns_matching_rule(authenticated_client):
    urls = ["https://example.com/private/a?b#c", " private/open ", "example.com/tmp/", "page.html", "/x/../tmp/é"]
    payload = {"robots": "\n" + ROBOTS, "agent": AHREFS, "urls": urls}
    response = authenticated_client.post("/api/bots/tester/", payload, "application/json").json()
    assert response["group"] == "*"
    assert response["delay"] == 10
    assert [tuple(row.values()) for row in response["results"]] == [
        ("/private/a?b", False, "Disallow: /private/", 4),
        ("/private/open", True, "Allow: /private/open", 6),
        ("/tmp/", False, "Disallow: /tmp/", 5),
        ("/page.html", True, "", None),
        ("/tmp/%C3%A9", False, "Disallow: /tmp/", 5),
    ]
    assert (
        authenticated_client.post("/bots/tester/", payload | {"urls": "\r\n".join(urls)}).text.count(">Disallowed<")
        == 3
    )
