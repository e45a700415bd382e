"""Census reports. The subject of a findings report is a census or one of its sites."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from django.db.models import F, QuerySet

from sentinel.privacy.census import comparison
from sentinel.privacy.census.exchanges import unpack_exchanges
from sentinel.privacy.census.metrics import CONSENT_LABELS, METRICS, compute_percentage, get_metric_totals
from sentinel.privacy.columns import PARTY_COLUMNS
from sentinel.privacy.models import (
    Census,
    Contact,
    Cookie,
    Evidence,
    Fingerprint,
    FlashEmbed,
    PartyStats,
    Site,
    StoredKey,
)
from sentinel.privacy.models.jobs import JobState
from sentinel.reports.definition import CellType, Column, Report, Row

TECHNIQUES = {"canvas": "Canvas", "font": "Fonts", "audio": "Audio", "webrtc": "WebRTC"}
_CHOICES = {"none": "No choice", "reject": "After rejecting", "accept": "After accepting"}


def _make_site_link(key: str) -> Callable[[Any, Row], str]:
    return lambda subject, row: f"/privacy/censuses/{row['census_id']}/sites/{row[key]}/"


_SITE = Column("site", cell=CellType.URL, path="site__url", searchable=True, link=_make_site_link("site_id"))
_LISTED_SITE = Column("site", cell=CellType.URL, path="url", searchable=True, link=_make_site_link("id"))
_PARTY = Column("party", choices={"first": "First", "third": "Third"})
_SET_BY = Column("set_by", cell=CellType.URL, searchable=True)
_VISIT_COLUMNS = (
    Column("before_consent", cell=CellType.FLAG, choices={}),
    Column("after_rejecting", cell=CellType.FLAG, choices={}),
    Column("after_accepting", cell=CellType.FLAG, choices={}),
)


def _build_findings_report(
    name: str, title: str, model: Any, columns: list[Column], description: str, empty: str
) -> Report:
    def get_rows(subject: Census | Site) -> QuerySet[Any]:
        queryset: QuerySet[Any] = model.objects.filter(**{"site" if isinstance(subject, Site) else "census": subject})
        return queryset

    empty = f"{empty} A deep census visits more pages."
    extra = ("census_id", "site_id")
    return Report(
        name,
        title,
        [_SITE, *columns, *_VISIT_COLUMNS],
        get_rows,
        description=description,
        empty=empty,
        subject="census",
        extra=extra,
    )


def _iter_exchanges(subject: Census | Site) -> Iterator[Row]:
    sites = Site.objects.filter(pk=subject.pk) if isinstance(subject, Site) else subject.sites.order_by("list_index")
    for pk, url in sites.filter(state=JobState.FINISHED).values_list("pk", "url"):
        for exchange in unpack_exchanges(Evidence.objects.values_list("exchanges", flat=True).get(pk=pk)):
            yield {"site": url, **exchange}


def _add_percentages(census: Census, rows: list[Row]) -> None:
    for row in rows:
        row["share"] = compute_percentage(row["sites"], census.visited)


COOKIES = _build_findings_report(
    "cookies",
    "Cookies",
    Cookie,
    [
        Column("name", searchable=True, below="domain"),
        Column("domain", searchable=True),
        _PARTY,
        Column("lifetime", "Lifetime", CellType.NUMBER, template="privacy/cells/lifetime.html"),
        Column("secure", "Flags", CellType.FLAG, template="privacy/cells/flags.html", sortable=False),
        *(Column(name, cell=CellType.FLAG, visible=False) for name in ("http_only", "refused")),
        *(Column(name, visible=False) for name in ("same_site", "path", "value")),
        replace(_SET_BY, below="via"),
        Column("via", choices={"http": "HTTP header", "script": "Script"}),
    ],
    "Every cookie that the browser received, and who set it.",
    "No cookie was set.",
)
STORAGE = _build_findings_report(
    "storage",
    "Storage",
    StoredKey,
    [
        Column("key", searchable=True, below="origin"),
        Column("origin", searchable=True),
        Column("area", choices={area: area for area in ("localStorage", "sessionStorage", "IndexedDB")}),
        _PARTY,
        _SET_BY,
    ],
    "Keys and databases that scripts store in the browser, the successors of Flash cookies.",
    "Nothing was stored.",
)
FINGERPRINTING = _build_findings_report(
    "fingerprinting",
    "Fingerprinting",
    Fingerprint,
    [
        Column("technique", choices=TECHNIQUES),
        Column("script", cell=CellType.URL, searchable=True, below="evidence"),
        Column("evidence"),
        _PARTY,
    ],
    "Scripts that identify a browser without cookies, by the tests of Englehardt and Narayanan (2016).",
    "No fingerprinting was detected.",
)
CONTACTS = _build_findings_report(
    "contacts",
    "Third parties by site",
    Contact,
    [*PARTY_COLUMNS, Column("requests", cell=CellType.NUMBER), Column("example", cell=CellType.URL)],
    "The third parties that each site contacts.",
    "No third party was contacted.",
)
FLASH = _build_findings_report(
    "flash",
    "Flash",
    FlashEmbed,
    [Column("url", "File", CellType.URL, searchable=True)],
    "Flash embeds.",
    "No page has Flash.",
)
REQUESTS = Report(
    "requests",
    "Requests",
    [
        Column("site", visible=False),
        Column("url", "URL", CellType.URL, searchable=True, below="failure"),
        Column("failure"),
        Column("choice", "Visit", choices=_CHOICES),
        Column("method"),
        Column("type", choices={}),
        Column("status", cell=CellType.NUMBER),
        Column("page", visible=False),
        Column("request_headers", "Headers", template="privacy/cells/headers.html", sortable=False),
        Column("response_headers", visible=False, sortable=False),
    ],
    _iter_exchanges,
    description="Every browser request, with request and response headers.",
    empty="The site has not been visited. Its page says why.",
    subject="census",
)
SITES = Report(
    "sites",
    "Sites",
    [
        Column("id", cell=CellType.NUMBER, visible=False),
        Column("place", "No.", CellType.NUMBER, path="list_index"),
        replace(_LISTED_SITE, below="reason"),
        Column(
            "state",
            cell=CellType.BADGE,
            choices={state: state.capitalize() for state in ("queued", "running", "finished", "failed")},
        ),
        Column("reason", path="error_message"),
        *(
            Column(name, metric.label, CellType.NUMBER, visible=name not in ("flash", "storage", "recorders"))
            for name, metric in METRICS.items()
        ),
        Column("consent", "Banner", choices=CONSENT_LABELS),
    ],
    lambda census: census.sites.order_by("list_index"),
    description="What each site did before any consent was given. Open one for the evidence.",
    subject="census",
    extra=["census_id"],
    total=lambda census: census.listed,
)
FAILED = Report(
    "failed",
    "Failed sites",
    [_LISTED_SITE, Column("reason", path="error_message", searchable=True)],
    lambda census: census.sites.filter(state=JobState.FAILED).order_by("list_index"),
    description="These could not be visited, and are excluded from all percentages.",
    empty="No site has failed, so there is nothing to do.",
    subject="census",
    extra=["id", "census_id"],
)
THIRD_PARTIES = Report(
    "third-parties",
    "Third parties",
    [
        replace(
            PARTY_COLUMNS[0], link=lambda census, row: f"{census.get_absolute_url()}contacts/?domain={row['domain']}"
        ),
        *PARTY_COLUMNS[1:],
        Column("sites", "Sites, before consent", CellType.NUMBER),
        Column("share", "Share of sites", CellType.PERCENT, computed=True),
        Column("sites_at_all", "Sites, on any visit", CellType.NUMBER),
    ],
    lambda census: PartyStats.objects.filter(census=census).order_by(F("sites").desc(), "-sites_at_all", "domain"),
    description="Third parties by the number of sites. Owners and categories are from third-party-web (MIT).",
    empty="No site contacted a third party. A deep census visits more pages.",
    subject="census",
    postprocess_rows=_add_percentages,
)
TOTALS = Report(
    "totals",
    "Totals and shares",
    [Column("measure"), *(Column(name, cell=CellType.NUMBER) for name in ("total", "sites", "of", "share"))],
    get_metric_totals,
    subject="census",
)
CHANGED_SITES = Report(
    "changes",
    "Changes",
    [_LISTED_SITE, Column("added", "Added", computed=True), Column("removed", "Removed", computed=True)],
    comparison.get_changed_sites,
    description="Sites that both censuses could visit, and that behave differently now.",
    empty="No site has changed. Run the census again later to compare.",
    subject="census",
    extra=["id", "census_id", "earlier_id"],
    postprocess_rows=comparison.add_differences,
)
CHANGES = replace(
    CHANGED_SITES, rows=lambda census: comparison.get_changed_sites(comparison.compare_with_previous(census))
)

CENSUS_REPORTS = [SITES, THIRD_PARTIES, CONTACTS, COOKIES, STORAGE, FINGERPRINTING, FLASH, FAILED]
SITE_REPORTS = [
    replace(
        report,
        title="Third parties and session recorders" if report is CONTACTS else report.title,
        columns=[replace(report.columns[0], visible=False), *report.columns[1:]],
    )
    for report in (FINGERPRINTING, CONTACTS, COOKIES, STORAGE, FLASH, REQUESTS)
]
REPORTS = [*CENSUS_REPORTS, TOTALS, CHANGES, REQUESTS]
