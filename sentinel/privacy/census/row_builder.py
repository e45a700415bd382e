"""Merging of a site's visits into one row per finding, with a flag for each visit that observed it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import asdict

from crawler.browser.records import ConsentChoice, SiteFindings, Visit
from crawler.domains import get_registrable_domain
from crawler.survey.page_features import get_url_domain
from crawler.urls import HTTP_SCHEMES
from sentinel.privacy.entities import RECORDING, TRACKING, identify_party
from sentinel.privacy.models import Contact, Cookie, Finding, Fingerprint, FlashEmbed, Site, StoredKey

_Row = TypeVar("_Row", bound=Finding)
_Observations = Iterable[tuple[Hashable, str, dict[str, Any]]]  # (unique key, domain, column values)

_VISIT_COLUMNS = {
    ConsentChoice.NONE: "before_consent",
    ConsentChoice.REJECT: "after_rejecting",
    ConsentChoice.ACCEPT: "after_accepting",
}


@dataclass
class SiteRows:
    contacts: list[Contact]
    cookies: list[Cookie]
    storage: list[StoredKey]
    fingerprints: list[Fingerprint]
    flash: list[FlashEmbed]

    def get_stored_cookies(self) -> list[Cookie]:
        return [row for row in self.cookies if not row.refused]

    def compute_metrics(self, rejected: bool) -> dict[str, int | None]:
        third_parties = [row for row in self.contacts if row.party == "third"]
        trackers = [row for row in self.contacts if row.category in TRACKING]
        third_party_cookies = [row for row in self.get_stored_cookies() if row.party == "third"]
        rows_by_metric: dict[str, Iterable[Finding]] = {
            "third_parties": third_parties,
            "trackers": trackers,
            "cookies": self.get_stored_cookies(),
            "third_party_cookies": third_party_cookies,
            "storage": self.storage,
            "fingerprinting": self.fingerprints,
            "recorders": [row for row in trackers if row.category == RECORDING],
            "flash": self.flash,
        }
        metrics: dict[str, int | None] = {
            name: sum(row.before_consent for row in rows) for name, rows in rows_by_metric.items()
        }
        return metrics | {"despite_refusal": len(self.find_tracking_after_rejection()) if rejected else None}

    def find_tracking_after_rejection(self) -> list[Finding]:
        """Return the tracking observed after rejection.

        First-party cookies and storage keys are excluded unless a tracker set them, because the site may need them, for
        example to store the rejection.
        """
        stored_items = self.get_stored_cookies() + self.storage
        tracking: list[Finding] = [row for row in self.contacts if row.category in TRACKING]
        tracking += [row for row in stored_items if row.party == "third" or _is_tracker(row.set_by)]
        return [row for row in (*tracking, *self.fingerprints) if row.after_rejecting]

    def get_comparison_labels(self) -> list[str]:
        """Return the labels compared between censuses. Cookie and storage key names are omitted: many are random."""
        labels = {f"Third party {row.domain}" for row in self.contacts if row.party == "third"}
        labels |= {f"Session recording by {row.service}" for row in self.contacts if row.category == RECORDING}
        labels |= {f"Cookies from {row.domain}" for row in self.get_stored_cookies()}
        labels |= {f"{row.area} by {row.origin}" for row in self.storage}
        labels |= {f"Fingerprinting by {row.technique}" for row in self.fingerprints}
        labels |= {"Flash"} if self.flash else set()
        return sorted(labels | ({"Tracking despite refusal"} if self.find_tracking_after_rejection() else set()))


def build_site_rows(site: Site, findings: SiteFindings) -> SiteRows:
    first_party_domains = {get_url_domain(site.url), get_url_domain(findings.url)}
    visit_defaults = {_VISIT_COLUMNS[visit.choice]: False for visit in findings.visits}

    def merge_visits(model: type[_Row], get_observations: Callable[[Visit], _Observations]) -> list[_Row]:
        rows: dict[Hashable, _Row] = {}
        for visit in findings.visits:
            for key, domain, columns in get_observations(visit):
                if key not in rows:
                    party = "first" if not domain or domain in first_party_domains else "third"
                    rows[key] = model(
                        census_id=site.census_id, site_id=site.pk, party=party, **visit_defaults, **columns
                    )
                setattr(rows[key], _VISIT_COLUMNS[visit.choice], True)
        return list(rows.values())

    return SiteRows(
        [row for row in merge_visits(Contact, _iter_contacts) if row.party == "third" or row.category == RECORDING],
        merge_visits(
            Cookie,
            lambda v: (((c.name, c.domain, c.path), get_registrable_domain(c.domain), asdict(c)) for c in v.cookies),
        ),
        merge_visits(
            StoredKey, lambda v: (((s.area, s.origin, s.key), _get_web_domain(s.origin), asdict(s)) for s in v.storage)
        ),
        merge_visits(Fingerprint, _iter_fingerprints),
        merge_visits(FlashEmbed, lambda visit: ((url, _get_web_domain(url), {"url": url}) for url in visit.flash)),
    )


def _iter_contacts(visit: Visit) -> Iterator[tuple[Hashable, str, dict[str, Any]]]:
    # Convert ws:// URLs to http://, which has the same host.
    requests = [
        (identify_party(exchange.url if exchange.url[0] == "h" else "http" + exchange.url[2:]), exchange.url)
        for exchange in visit.exchanges
    ]
    counts = Counter(identity for identity, _ in requests)
    for identity, url in requests:
        yield identity, identity.domain, {**identity._asdict(), "requests": counts[identity], "example": url}


def _iter_fingerprints(visit: Visit) -> _Observations:
    for fingerprint in visit.fingerprints:
        yield (fingerprint.technique, fingerprint.script), _get_web_domain(fingerprint.script), asdict(fingerprint)


def _get_web_domain(url: str) -> str:
    return get_url_domain(url) if url.startswith(HTTP_SCHEMES) else ""


def _is_tracker(url: str) -> bool:
    return url.startswith(HTTP_SCHEMES) and identify_party(url).category in TRACKING
