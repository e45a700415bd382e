from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from sentinel.operations.models import ShareLink
from sentinel.repairs.derived import LINK_ISSUES
from sentinel.repairs.models import Decision
from tests.repairs.test_triage import build_template_site, triage  # noqa: F401
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_html, build_redirect

RULE = "/old /new 301"


@pytest.fixture
def server(mock_server):
    routes = {
        "/new": build_html(title="New"),
        "/about": build_html(title="About"),
        "/unlinked": build_html(title="Unlinked"),
    }
    return mock_server({"/": build_html("/old", "/new", "/About", "/about"), **routes})


@pytest.fixture
def open_triage(run_crawl, triage):  # noqa: F811
    return lambda server, **options: triage(run_crawl(server.url, **options))


@pytest.fixture
def download_rules(authenticated_client):
    def download_rules(crawl):
        return (
            authenticated_client.get(f"/crawls/{crawl.pk}/mend/rules/redirects/").getvalue().decode().splitlines()[1:]
        )

    return download_rules


def test_web_downloads_unaccepted_suggestion_is_omitted(server, open_triage, download_rules, authenticated_client):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/new")

    rows = authenticated_client.get(f"/api/crawls/{issues.crawl.pk}/reports/accepted-fixes/").json()["results"]

    assert download_rules(issues.crawl) == [RULE]
    assert [row["url"] for row in rows] == [server.url + "old"]


@pytest.mark.parametrize("arguments", [("rules", "--format", "redirects"), ("chosen-fixes",)])
def test_export_accepted_only_omits_unaccepted_suggestion(server, open_triage, capfd, arguments):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/new")

    call_command("export", issues.crawl.pk, *arguments)
    default_output = capfd.readouterr().out
    call_command("export", issues.crawl.pk, *arguments, "--accepted-only")
    accepted_output = capfd.readouterr().out

    assert "/About" in default_output
    assert "/About" not in accepted_output
    assert "/old" in accepted_output


def test_export_accepted_only_other_report_is_error(server, run_crawl):
    with pytest.raises(CommandError, match="applies to chosen-fixes, rules"):
        call_command("export", run_crawl(server.url).pk, "broken", "--accepted-only")


def test_accepted_rule_link_fixed_survives_recheck_and_later_crawl(server, open_triage, download_rules, run_crawl):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/new")
    server.routes["/"] = build_html("/new")

    issues.recheck()

    assert "old" in issues.get_rows("mended")
    assert download_rules(issues.crawl) == [RULE]
    assert download_rules(run_crawl(server.url)) == [RULE]


def test_accepted_rule_deployed_survives_recheck(server, open_triage, download_rules):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/new")
    server.routes["/old"] = build_redirect("/new")

    issues.recheck()

    assert download_rules(issues.crawl) == [RULE]


def test_accepted_rule_template_link_survives_for_each_url(mock_server, open_triage, download_rules):
    server = mock_server(build_template_site(["terms"], pages=5))
    issues = open_triage(server)
    issues.submit_decision("0/terms", "accept", replacement="/")
    server.routes |= build_template_site([], pages=5)

    issues.recheck()

    assert download_rules(issues.crawl) == [f"/{index}/terms / 301" for index in range(5)]


def test_accepted_rule_without_issue_can_be_removed(server, open_triage, download_rules, authenticated_client):
    open_triage(server).submit_decision("old", "accept", replacement="/new")
    server.routes["/"] = build_html("/new")
    issues = open_triage(server)
    [row] = authenticated_client.get(f"/api/crawls/{issues.crawl.pk}/reports/accepted-rules/").json()["results"]

    issues.post("decisions", keys=[row["key"]], decision="reopen")

    assert download_rules(issues.crawl) == []


@pytest.mark.parametrize("target", ["/new", "/unlinked"])
def test_accepted_rule_broken_target_is_dropped_after_recheck(server, open_triage, authenticated_client, target):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement=target)
    del server.routes[target]

    issues.recheck()

    assert "old" not in issues.get_selected_fixes()
    for path in ("mend/", "mend/rules/"):
        assert (
            f"ends on {target}, which is broken" in authenticated_client.get(f"/crawls/{issues.crawl.pk}/{path}").text
        )


def test_accepted_rule_fixed_link_with_broken_target_is_dropped(server, open_triage, download_rules):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/unlinked")
    server.routes["/"] = build_html("/About")
    issues.recheck()
    del server.routes["/unlinked"]

    issues.recheck()

    assert download_rules(issues.crawl)[0].startswith("# Dropped /old")


def test_export_broken_unlinked_target_reports_dropped_rule(server, open_triage, run_crawl, capfd):
    open_triage(server).submit_decision("old", "accept", replacement="/unlinked")
    del server.routes["/unlinked"]

    call_command("export", run_crawl(server.url).pk, "rules", "--accepted-only")

    output = capfd.readouterr()
    assert "return 301" not in output.out
    assert "ends on /unlinked, which is broken" in output.err


def test_accepted_rule_old_url_is_unlinked_page_again_is_dropped(server, open_triage, run_crawl, download_rules):
    open_triage(server).submit_decision("old", "accept", replacement="/new")
    server.routes |= {"/": build_html("/new"), "/old": build_html(title="Revived")}

    [line] = download_rules(run_crawl(server.url))

    assert line.startswith("# Dropped /old")


def test_replacement_url_soft_404_is_rejected(server, open_triage):
    server.routes["/*"] = build_html(
        title="Page not found", text="Sorry, we could not find the page that you asked for."
    )

    assert "is broken" in open_triage(server).submit_decision("old", "accept", replacement="/missing")["detail"]


def test_guest_download_unknown_target_sends_no_request(server, open_triage, run_crawl):
    open_triage(server).submit_decision("old", "accept", replacement="/unlinked")
    crawl, guest = run_crawl(server.url), Client()
    guest.get(ShareLink.objects.create(crawl=crawl).get_absolute_url())
    server.requests.clear()

    assert b"/old /unlinked 301" in guest.get(f"/crawls/{crawl.pk}/mend/rules/redirects/").getvalue()
    assert server.paths == []


@pytest.mark.parametrize(
    ("raw_url", "expected_error"),
    [
        ("/linked-back", "leads back"),
        ("/unlinked-back", "leads back"),
        ("/refresh-back", "leads back"),
        ("/old#part", "leads back"),
        ("/%6Fld", "leads back"),
        ("/missing", "is broken"),
        ("/old?x=1", "is broken"),
        ("/to-missing", "is broken"),
        ("/loop", "is broken"),
        ("/new#missing", "no anchor"),
    ],
)
def test_replacement_url_broken_or_circular_is_rejected(server, open_triage, raw_url, expected_error):
    server.routes |= {"/linked-back": build_redirect("/old"), "/unlinked-back": build_redirect("/old", 302)}
    server.routes |= {"/to-missing": build_redirect("/missing"), "/loop": build_redirect("/loop")}
    server.routes["/refresh-back"] = '<meta http-equiv=refresh content="0; url=/old">'
    server.routes["/"] = build_html("/old", "/new", "/linked-back", "/refresh-back")

    assert expected_error in open_triage(server).submit_decision("old", "accept", replacement=raw_url)["detail"]


def test_replacement_url_published_after_rejection_is_accepted(server, open_triage):
    issues = open_triage(server)
    assert "detail" in issues.submit_decision("old", "accept", replacement="/draft")
    server.routes["/draft"] = build_html(title="Draft")

    assert issues.submit_decision("old", "accept", replacement="/draft") == {"decided": 1}
    assert issues.get_selected_fixes()["old"] == server.url + "draft"


def test_replacement_url_server_error_is_accepted(server, open_triage):
    server.routes["/busy"] = MockResponse(status=500)

    assert open_triage(server).submit_decision("old", "accept", replacement="/busy") == {"decided": 1}


def test_replacement_url_external_is_requested_only_if_allowed(server, mock_server, open_triage):
    external_server = mock_server({}, host=EXTERNAL_HOST)
    raw_url = external_server.url + "missing"

    assert open_triage(server, external=False).submit_decision("old", "accept", replacement=raw_url) == {"decided": 1}
    assert external_server.paths == []
    assert "is broken" in open_triage(server).submit_decision("old", "accept", replacement=raw_url)["detail"]


@pytest.mark.django_db(transaction=True)
def test_upgrade_earlier_decision_gets_redirect_and_issues_are_stale(server, open_triage):
    issues = open_triage(server)
    issues.submit_decision("old", "accept", replacement="/new")
    Decision.objects.update(redirects={})

    try:
        call_command("migrate", "repairs", "0002", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)

    assert Decision.objects.get().redirects == {"/old": "/new"}
    assert LINK_ISSUES.get_current(issues.crawl) is None


@pytest.fixture
def migration(mock_server, run_crawl, authenticated_client):
    team = build_html(title="Team", text="who works here and why")
    old_crawl = run_crawl(mock_server({"/": build_html("/team.php"), "/team.php": team}).url)
    new_server = mock_server({"/": build_html("/people/"), "/people/": team})
    new_crawl = run_crawl(new_server.url)
    api_path = f"/api/crawls/{new_crawl.pk}/compare/{old_crawl.pk}/"

    def accept_sure():
        authenticated_client.post(
            api_path + "decisions/", {"among": "sure", "decision": "accept"}, content_type="application/json"
        )

    return SimpleNamespace(old=old_crawl, new=new_crawl, server=new_server, api_path=api_path, accept_sure=accept_sure)


def test_migration_download_holds_rule_only_once_accepted(migration, authenticated_client):
    rules_path = migration.api_path + "rules/redirects/"
    assert b"301" not in authenticated_client.get(rules_path).getvalue()

    migration.accept_sure()

    assert b"/team.php /people/ 301" in authenticated_client.get(rules_path).getvalue()


def test_compare_command_accepted_only_omits_unaccepted_suggestion(migration, capfd):
    call_command("compare", migration.old.pk, migration.new.pk, "--format", "redirects", "--accepted-only")

    assert "301" not in capfd.readouterr().out


def test_migration_rule_deployed_stays_in_later_comparison(migration, run_crawl, capfd):
    migration.accept_sure()
    migration.server.routes |= {"/": build_html("/team.php"), "/team.php": build_redirect("/people/")}

    call_command("compare", migration.old.pk, run_crawl(migration.server.url).pk, "--format", "redirects")

    assert "/team.php /people/ 301" in capfd.readouterr().out


def test_migration_rule_broken_target_is_shown_as_dropped(migration, run_crawl, authenticated_client):
    migration.accept_sure()
    del migration.server.routes["/people/"]

    html = authenticated_client.get(f"/crawls/{run_crawl(migration.server.url).pk}/compare/{migration.old.pk}/").text

    assert "ends on /people/, which is broken" in html
