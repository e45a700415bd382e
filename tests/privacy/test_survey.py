import threading

import pytest

from sentinel.privacy.models import Survey
from sentinel.privacy.survey import services
from sentinel.privacy.survey.runner import run_survey
from tests.support.cli import kill_process_tree, wait_until
from tests.support.dns import resolve_hosts_to
from tests.support.mock_server import EXTERNAL_HOST, PRIVATE_HOST, build_html, build_redirect, build_response

PAGE_PATHS = [f"/page/{number}" for number in range(9)]


@pytest.fixture
def finish_survey(administrator):
    def finish_survey(*sites, **options):
        survey = services.create_study(administrator, {"sites": "\n".join(sites), "rate": 10, **options})
        run_survey(survey.pk)
        return Survey.objects.get(pk=survey.pk)

    return finish_survey


def test_survey_obeys_domain_limit_and_reports_percentages(mock_server, cli):
    private = mock_server({}, host=PRIVATE_HOST)
    robots = build_response("User-agent: *\nDisallow: /secret")
    other = mock_server(
        {"/": build_redirect("/home"), "/home": build_html("/secret") + "<form>", "/robots.txt": robots},
        host=EXTERNAL_HOST,
    )
    bug = f"<img src={other.url}p.gif hidden>"
    seed = mock_server(
        {"/": build_html("/a.pdf", *PAGE_PATHS, other.url, private.url) + bug, "/page/*": "<script>1</script>"}
    )
    options = ("--per-domain", 4, "--rate", 10, "--allow-network", EXTERNAL_HOST)
    survey = cli.run("survey", seed.url, *options).stdout.strip()
    rows = cli.read_records("export", survey, "domains")
    assert [(row["domain"], row["pages"], row["pixel"], row["javascript"], row["form"]) for row in rows] == [
        ("127.0.0.1", 4, 25, 75, 0),
        (EXTERNAL_HOST, 1, 0, 0, 100),
    ]
    reasons = {row["url"]: row["reason"] for row in cli.read_records("export", survey, "pages")}
    assert "robots.txt" in reasons[f"{other.url}secret"]
    assert "network policy" in reasons[private.url]
    assert private.paths == []
    assert len(seed.paths) == 5
    assert "/secret" not in other.paths


def test_survey_domains_follow_public_suffix_list(mock_server, finish_survey, authenticated_client, monkeypatch):
    hosts = ["www.a.co.uk", "shop.a.co.uk", "b.co.uk", "c.example"]
    site = mock_server(
        {
            "/": lambda request: (
                build_html(*(f"http://{host}/" for host in hosts)) + "<form>" * (request.headers["Host"] == "b.co.uk")
            )
        }
    )
    resolve_hosts_to(monkeypatch, site)
    survey = finish_survey("http://www.a.co.uk", per_domain=1)
    rows = authenticated_client.get(f"/api/surveys/{survey.pk}/tlds/").json()["results"]
    assert [(row["tld"], row["pages"], row["form"]) for row in rows] == [(".uk", 2, 50), (".example", 1, 0)]
    for name in ("", "domains/?sort=-form", "tlds/", "pages/"):
        assert authenticated_client.get(survey.get_absolute_url() + name).status_code == 200


def test_survey_stops_at_max_urls(mock_server, finish_survey):
    site = mock_server({"/*": build_html(*PAGE_PATHS)})
    survey = finish_survey(site.url, max_urls=3)
    assert survey.state == "finished"
    assert survey.done == 3
    assert site.paths == ["/robots.txt", "/", *PAGE_PATHS[:2]]


def test_survey_resume_after_kill_skips_fetched_pages(mock_server, cli):
    killed = threading.Event()
    site = mock_server(
        {
            "/": build_html(*PAGE_PATHS),
            PAGE_PATHS[4]: lambda request: killed.wait(60) and build_html(),
            "/page/*": build_html(),
        }
    )
    process = cli.start("survey", site.url, "--rate", 0)
    survey = process.stdout.readline().strip()
    wait_until(lambda: PAGE_PATHS[4] in site.paths)
    kill_process_tree(process)
    killed.set()
    cli.run("survey", "--resume", survey)
    assert [row["state"] for row in cli.read_records("export", survey, "pages")] == ["finished"] * 10
    assert site.paths.count(PAGE_PATHS[3]) == 1
