import socket

import pytest

from sentinel.bots.scoring.reverse_dns import Identity, Resolver, verify_address
from tests.bots.logs import AHREFS, FIREFOX, format_log_line

GOOGLE = ("googlebot.com", "google.com")
NAMES = {
    "66.249.66.1": "crawl-66-249-66-1.googlebot.com",
    "2001:4860:4801:10::1": "crawl-6.GoogleBot.com.",
    "45.0.0.1": "crawl-66-249-66-1.googlebot.com",
    "45.0.0.2": "googlebot.com.hosting.example",
    "45.0.0.3": "notgooglebot.com",
}
ADDRESSES = {
    "crawl-66-249-66-1.googlebot.com": ["66.249.66.1"],
    "crawl-6.googlebot.com": ["2001:4860:4801:0010:0:0:0:1"],
}


class FakeResolver(Resolver):
    """Resolves from NAMES and ADDRESSES, so that no DNS query is sent."""

    def __init__(self):
        self.lookups = []

    def resolve_hostname(self, address):
        self.lookups.append(address)
        if address == "45.0.0.9":
            raise TimeoutError
        return NAMES.get(address, "")

    def resolve_addresses(self, name):
        return ADDRESSES[name]


@pytest.mark.parametrize(
    ("address", "identity"),
    [
        ("66.249.66.1", Identity.GENUINE),
        ("::ffff:66.249.66.1", Identity.GENUINE),
        ("2001:4860:4801:10::1", Identity.GENUINE),
        *((f"45.0.0.{last}", Identity.IMPOSTOR) for last in (1, 2, 3, 4)),
        ("45.0.0.9", Identity.UNCHECKED),
        ("10.0.0.1", Identity.UNCHECKED),
        ("proxy.example", Identity.UNCHECKED),
    ],
)
def test_verify_address_requires_forward_confirmed_domain(address, identity):
    assert verify_address(address, GOOGLE, FakeResolver()) is identity


def test_verification_separates_impostors_and_queries_only_claims(scores):
    resolver = FakeResolver()
    found = scores(
        [
            *(format_log_line(address="66.249.66.1", at=at) for at in (0, 20)),
            format_log_line(address="45.0.0.9", at=40),
            *(format_log_line(target="/private/", address=f"45.0.0.{last}", at=last) for last in (1, 2)),
            format_log_line(AHREFS, address="45.0.0.5"),
            format_log_line(FIREFOX, address="45.0.0.6", referrer="https://www.google.com/"),
        ],
        resolver=resolver,
    )
    real, false = found["Googlebot"], found["Googlebot (impostor)"]
    assert real.crawled == 3
    assert real.genuine == 2
    assert real.content == 0
    assert real.interval == 20
    assert real.referred == 1
    assert false.crawled == 2
    assert false.content == 0.5
    assert false.referred == 0
    assert sorted(resolver.lookups) == ["45.0.0.1", "45.0.0.2", "45.0.0.9", "66.249.66.1"]


def test_verification_disabled_sends_no_lookup(scores, monkeypatch):
    monkeypatch.setattr(socket, "gethostbyaddr", lambda address: pytest.fail("A look-up was made."))
    assert scores([format_log_line(address="66.249.66.1")])["Googlebot"].genuine is None


@pytest.mark.parametrize(("h_errno", "identity"), [(1, Identity.IMPOSTOR), (2, Identity.UNCHECKED)])
def test_resolver_distinguishes_missing_name_from_server_failure(monkeypatch, h_errno, identity):
    def fail(address):
        raise socket.herror(h_errno, "")

    monkeypatch.setattr(socket, "gethostbyaddr", fail)
    assert verify_address("45.0.0.1", GOOGLE, Resolver()) is identity
