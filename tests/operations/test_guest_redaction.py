import json
from xml.etree import ElementTree

import pytest
from django.test import Client

from sentinel.maps.reports import FORMATS
from sentinel.operations.redaction import Redactor, find_tokens
from sentinel.reports.registry import get_reports
from tests.operations.test_every_route import open_share_link, routes  # noqa: F401
from tests.support.mock_server import build_html, build_redirect, build_response

SECRETS = ("glpat-Zx81kQ", "hunter", "9f8e7d6c5b4a", "Qm7Zk2Lp")
LINKS = (
    "/feed?private_token=glpat-Zx81kQ77aaBBccDD&page=2",
    "/Missing?x=1&password=hunter",
    "/calendar/9f8e7d6c5b4a39281706f5e4d3c2b1a0/",
    "/file.pdf?t=Qm7Zk2Lp9Xw4Rt6Y",
    "/moved",
    "/annual-report-2024",
)


@pytest.fixture
def crawl(mock_server, run_crawl):
    site = mock_server(
        {
            "/": build_html(*LINKS, text="tulips"),
            "/feed*": build_html("/gone", "#nowhere", title="", text="tulips ann@example.com"),
            "/calendar/*": build_html("/gone", title=""),
            "/file.pdf*": build_response("%PDF", "application/pdf"),
            "/missing*": build_html(),
            "/moved": build_redirect("/view?next=%2Ffeed%3Fprivate_token%3Dglpat-Zx81kQ77aaBBccDD"),
            "/annual-report-2024": build_html(),
        }
    )
    return run_crawl(site.url, cookie="session=1", allow_action="*private_token=")


def list_paths(crawl, all_routes):
    prefix = f"/crawls/{crawl.pk}/"
    paths = [route.path for route in all_routes if "crawl_id" in route.ids]
    paths += [f"{path}?format={name}" for path in paths if "/reports/" in path for name in ("csv", "jsonl")]
    paths += [f"{prefix}lists/{name}/" for name in get_reports()]
    paths += [f"/api{prefix}graph.{extension}" for extension in FORMATS]
    for url_index in range(crawl.summary["urls"]):
        paths += [f"{prefix}urls/{url_index}/", f"/api{prefix}map/nodes/{url_index}/"]
    return [*paths, f"{prefix}search/?q=tulips", f"/api{prefix}search/?q=tulips"]


def test_guest_responses_contain_no_token(crawl, routes):  # noqa: F811
    guest = open_share_link(crawl, Client())

    bodies = {path: guest.get(path).getvalue().decode(errors="replace") for path in list_paths(crawl, routes)}

    assert [(path, secret) for path, body in bodies.items() for secret in SECRETS if secret in body] == []
    assert "private_token=REDACTED" in bodies[f"/api/crawls/{crawl.pk}/search/?q=tulips"]
    assert "/annual-report-2024" in bodies[f"/crawls/{crawl.pk}/lists/urls/"]
    assert json.loads(bodies[f"/api/crawls/{crawl.pk}/map/"])["nodes"]
    assert len(ElementTree.fromstring(bodies[f"/api/crawls/{crawl.pk}/graph.graphml"]))


def test_owner_with_share_key_sees_tokens(crawl, authenticated_client):
    body = open_share_link(crawl, authenticated_client).get(f"/api/crawls/{crawl.pk}/reports/urls/").text

    assert [secret for secret in SECRETS if secret not in body] == []


def test_guest_token_in_start_url_is_redacted(mock_server, run_crawl):
    crawl = run_crawl(mock_server({"/*": build_html()}).url + "?preview_token=hunter")

    body = open_share_link(crawl, Client()).get(f"/api/crawls/{crawl.pk}/").text

    assert "preview_token=REDACTED" in body
    assert "hunter" not in body


def test_guest_substring_query_is_refused(crawl):
    guest = open_share_link(crawl, Client())

    for path in ("reports/urls/?filter=token=g", "map/search/?q=token=g", "map/?q=g", "search/?q=URL:glp*"):
        assert guest.get(f"/api/crawls/{crawl.pk}/{path}").status_code == 403, path
    assert "contain access tokens" in guest.get(f"/crawls/{crawl.pk}/lists/urls/?filter=g").text


def test_redact_stream_token_split_between_chunks_is_redacted():
    text = b'<a href="/x/9f8e7d6c5b4a39281706?key=abc">9f8e7d6c5b...</a>'
    redactor = Redactor(find_tokens("http://host.invalid/x/9f8e7d6c5b4a39281706"))

    for index in range(len(text)):
        output = b"".join(redactor.redact_stream([text[:index], text[index:]]))
        assert output == b'<a href="/x/REDACTED?key=REDACTED">REDACTED...</a>'
