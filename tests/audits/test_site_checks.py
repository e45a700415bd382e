import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from django.db.models import Value
from django.db.models.functions import Replace

from crawler.observations import HostVariant, ObservationKind, create_observation
from crawler.site_probes import list_host_variants
from sentinel.audits import services
from sentinel.audits.models import StoredObservation
from sentinel.audits.page_checks.page import PAGE_CHECKS
from sentinel.audits.registry import get_rules
from sentinel.audits.runner import SITE_CHECKS
from sentinel.crawls.models import Url
from tests.audits import invalid_site
from tests.audits.invalid_site import NOINDEX, build_canonical, build_links, build_sitemap
from tests.audits.page_cases import PAGE_CASES
from tests.audits.pages import build_page
from tests.support.certificates import DER, create_certificate
from tests.support.dns import resolve_hosts_to
from tests.support.mock_server import EXTERNAL_HOST, MockResponse, build_response

pytestmark = pytest.mark.slow

TLS_RULE_IDS = (
    "certificate-expiry",
    "incomplete-certificate-chain",
    "canonical-insecure",
    "insecure-link",
    "mixed-content",
)
SETUP_RULE_IDS = ("start-page-noindex", "sitemap-invalid", "sitemap-too-large", "missing-sitemap", "slow")
PUBLIC_RULE_IDS = ("not-https", "host-variant")
_cached_results = {}


@pytest.fixture
def load_once(request):
    """Return a function that runs a fixture once for the module. Its value must not refer to the database."""

    def load_once(name):
        if name not in _cached_results:
            request.node.add_marker(pytest.mark.django_db(transaction=True))
            _cached_results[name] = request.getfixturevalue(name)
        return _cached_results[name]

    return load_once


def get_statuses(crawl):
    return {result.rule.id: result.status for result in services.list_rule_results(crawl)}


@pytest.fixture
def invalid_failures(mock_server, run_crawl, list_failures):
    server = mock_server({})
    server.routes.update(invalid_site.build_routes(server.origin))
    crawl = run_crawl(server.url, external=False, exhaustive=True)
    for rule_id, threshold in invalid_site.THRESHOLDS.items():
        services.update_rule_setting(crawl, rule_id, threshold=threshold)
    request_count = len(server.requests)
    return list_failures(crawl) | {"requests": server.paths[request_count:]}


@pytest.mark.parametrize("rule_id", invalid_site.EXPECTED_PATHS)
def test_site_check_invalid_site_reports_only_invalid_pages(load_once, rule_id):
    assert load_once("invalid_failures").get(rule_id) == invalid_site.EXPECTED_PATHS[rule_id]


def test_audit_invalid_site_sends_no_request(load_once):
    assert load_once("invalid_failures")["requests"] == []


@pytest.fixture
def serve_https(mock_server, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def serve_https(routes, days):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1", not_after=datetime.now(UTC) + timedelta(days=days)).configure_cert(context)
        return mock_server(routes, tls=context)

    return serve_https


def move_to_public_host(crawl, variant_status):
    """Rewrite the stored crawl, because tests cannot request a public host."""
    origin = crawl.url.partition("127.")[0] + "example.org/"
    Url.objects.of(crawl).update(url=Replace("url", Value(crawl.url), Value(origin)))
    crawl.url, crawl.revision = origin, crawl.revision + 1
    for url in list_host_variants(origin):
        item = create_observation(ObservationKind.HOST_VARIANT, url, HostVariant(variant_status))
        StoredObservation.objects.create(crawl=crawl, kind=item.kind, url=url, packed_content=item.packed_content)


@pytest.fixture
def correct_statuses(serve_https, run_crawl):
    server = serve_https({"/": build_page("home", build_links("/a")), "/a": build_page("a")}, days=60)
    server.routes["/sitemap.xml"] = build_sitemap(server.origin, {"/": "", "/a": ""})
    server.routes["/robots.txt"] = build_response(f"Sitemap: {server.url}sitemap.xml")
    crawl = run_crawl(server.url)
    statuses = get_statuses(crawl)
    severities = {finding.severity for finding in services.list_findings(crawl)}
    move_to_public_host(crawl, 301)
    return (
        statuses | {rule_id: get_statuses(crawl)[rule_id] for rule_id in PUBLIC_RULE_IDS} | {"severities": severities}
    )


@pytest.mark.parametrize("rule_id", sorted(SITE_CHECKS.keys() - {"javascript-only-content"}))
def test_site_check_correct_site_passes(load_once, rule_id):
    assert load_once("correct_statuses")[rule_id] == "passed"


def test_audit_correct_site_has_only_notices(load_once):
    assert load_once("correct_statuses")["severities"] == {"notice"}


@pytest.fixture
def tls_failures(mock_server, run_crawl, list_failures, private_key, create_context):
    issuer = MockResponse(
        create_certificate(private_key, "middle", "root").public_bytes(DER), type="application/pkix-cert"
    )
    issuer_url = mock_server({"/issuer": issuer}, host=EXTERNAL_HOST).url + "issuer"
    server = mock_server({}, tls=create_context("middle", issuer_url))  # Its certificate expires in a day.
    insecure_url = server.url.replace("https:", "http:")
    preview = f'<meta property="og:image" content="{insecure_url}a.png">'
    server.routes["/"] = build_page("home", build_links("/a"), head=preview)
    body = f"<img src={insecure_url}a.png>" + build_links(insecure_url + "b")
    server.routes["/a"] = build_page("a", body, head=build_canonical(insecure_url + "a"))
    return list_failures(run_crawl(server.url, exclude=[insecure_url]))


@pytest.mark.parametrize("rule_id", TLS_RULE_IDS)
def test_site_check_invalid_https_site_fails(load_once, rule_id):
    assert load_once("tls_failures").get(rule_id) == ({"/"} if "certificate" in rule_id else {"/a"})


@pytest.fixture
def setup_failures(mock_server, run_crawl, list_failures):
    server = mock_server({"/": build_page("home", head=NOINDEX)})
    crawl = run_crawl(server.url)
    services.update_rule_setting(crawl, "missing-sitemap", threshold=1)
    Url.objects.of(crawl).update(response_time_ms=2500)
    move_to_public_host(crawl, 200)
    server.routes["/robots.txt"] = build_response("Sitemap: /list.txt")
    server.routes["/list.txt"] = build_response(f"{server.url}\n" * 50_001)
    server.routes["/sitemap.xml"] = MockResponse("<urlset><url>", type="application/xml")
    return list_failures(crawl) | list_failures(run_crawl(server.url))


@pytest.mark.parametrize("rule_id", [*SETUP_RULE_IDS, *PUBLIC_RULE_IDS])
def test_site_check_invalid_setup_fails_on_start_page(load_once, rule_id):
    assert load_once("setup_failures").get(rule_id) == {"/"}


@pytest.mark.parametrize(
    ("external", "expected_hosts"), [(True, {"example.org", "www.example.org"}), (False, {"example.org"})]
)
def test_host_variant_probe_by_external_option_contacts_only_allowed_hosts(
    mock_server, run_crawl, monkeypatch, list_failures, external, expected_hosts
):
    resolve_hosts_to(monkeypatch, server := mock_server({"/": build_page()}))
    crawl = run_crawl("http://example.org/", external=external)
    assert {request.headers["Host"] for request in server.requests} == expected_hosts
    assert ("host-variant" in list_failures(crawl)) == external


def test_rules_each_have_a_check():
    assert get_rules().keys() == {*PAGE_CHECKS, *SITE_CHECKS, "axe"}


def test_checks_each_have_a_test_case():
    site_rule_ids = {*invalid_site.EXPECTED_PATHS, *TLS_RULE_IDS, *SETUP_RULE_IDS, *PUBLIC_RULE_IDS}
    assert {*PAGE_CASES, *site_rule_ids} == {*PAGE_CHECKS, *SITE_CHECKS}


@pytest.mark.parametrize(
    ("root", "with_other_host", "expected"),
    [
        ("https://example.org/a", True, ["http://example.org/", "http://www.example.org/", "https://www.example.org/"]),
        ("https://www.example.org/", False, ["http://www.example.org/"]),
        ("https://docs.example.org/", True, ["http://docs.example.org/"]),
        ("https://example.org:8443/", True, []),
        ("http://127.0.0.1/", True, []),
    ],
)
def test_list_host_variants_by_root_returns_other_origins(root, with_other_host, expected):
    assert list_host_variants(root, with_other_host=with_other_host) == expected
