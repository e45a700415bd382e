"""Per-site metrics. All except `despite_refusal` describe the visit without a consent choice."""

from typing import Any, NamedTuple

from sentinel.privacy.models import Census


class Metric(NamedTuple):
    label: str
    report_path: str  # The report and filter that list the evidence.


METRICS = {
    "third_parties": Metric("Third parties", "contacts/?before_consent=true"),
    "trackers": Metric("Trackers", "contacts/?before_consent=true"),
    "cookies": Metric("Cookies", "cookies/?before_consent=true"),
    "third_party_cookies": Metric("Third-party cookies", "cookies/?before_consent=true&party=third"),
    "storage": Metric("Stored keys", "storage/?before_consent=true"),
    "fingerprinting": Metric("Fingerprinting", "fingerprinting/?before_consent=true"),
    "recorders": Metric("Session recording", "contacts/?before_consent=true&category=session-recording"),
    "flash": Metric("Flash", "flash/"),
    "despite_refusal": Metric("Tracking despite refusal", "sites/?sort=-despite_refusal"),
}
CONSENT_LABELS = {
    "handled": "Handled",
    "partly": "One choice only",
    "unhandled": "Not handled",
    "none": "None found",
    "off": "Not tested",
}


def compute_percentage(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0.0


def get_metric_totals(census: Census) -> list[dict[str, Any]]:
    """Return a row per metric, excluding failed sites. `despite_refusal` covers only rejected banners."""
    rows: list[dict[str, Any]] = []
    for name, metric in METRICS.items():
        total, sites, measured_count = census.totals.get(name, (0, 0, 0))
        counts = {
            "total": total,
            "sites": sites,
            "of": measured_count,
            "share": compute_percentage(sites, measured_count),
        }
        rows.append({"measure": name, "label": metric.label, **counts})
    return rows
