"""Formatting of one site's findings as sentences."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from crawler.browser.records import ConsentChoice
from sentinel.privacy.census.reports import TECHNIQUES
from sentinel.privacy.census.row_builder import SiteRows
from sentinel.privacy.entities import RECORDING, TRACKING
from sentinel.privacy.models import Contact, Cookie, Evidence, Finding, Fingerprint, FlashEmbed, Site, StoredKey

_MAX_LISTED_NAMES = 5


class Statement(NamedTuple):
    severity: str
    text: str


def load_site_rows(site: Site) -> SiteRows:
    return SiteRows(
        list(Contact.objects.filter(site=site)),
        list(Cookie.objects.filter(site=site)),
        list(StoredKey.objects.filter(site=site)),
        list(Fingerprint.objects.filter(site=site)),
        list(FlashEmbed.objects.filter(site=site)),
    )


def format_lifetime(seconds: int | None) -> str:
    if seconds is None:
        return "the session"
    units = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
    unit, length = next((item for item in units if seconds >= item[1]), ("second", 1))
    return _format_count(round(seconds / length), unit)


def describe_initial_visit(rows: SiteRows) -> Iterator[Statement]:
    contacts = [row for row in rows.contacts if row.before_consent]
    third_parties = [row for row in contacts if row.party == "third"]
    trackers = [row for row in third_parties if row.category in TRACKING]
    if not third_parties:
        yield Statement("good", "No third party is contacted.")
    else:
        count = len(third_parties)
        summary = f"{_format_count(count, 'third part', 'y,ies')} {pluralize(count, 'is,are')} contacted"
        tracker_note = f" Known for advertising or tracking: {_format_findings(trackers)}." if trackers else ""
        yield Statement("warn" if trackers else "info", f"{summary}: {_format_findings(third_parties)}.{tracker_note}")
    if later := [row for row in rows.contacts if row.party == "third" and not row.before_consent]:
        yield Statement(
            "quiet", f"{len(later):,} more {pluralize(len(later), 'is,are')} contacted only after a consent choice."
        )
    yield _describe_cookies([row for row in rows.get_stored_cookies() if row.before_consent])
    if refused := [row for row in rows.cookies if row.refused and row.before_consent]:
        count_text = _format_count(len(refused), "third-party cookie")
        yield Statement("info", f"Chromium rejected {count_text}, which other browsers may store.")
    if stored := [row for row in rows.storage if row.before_consent]:
        areas = _join_names(row.area for row in stored)
        yield Statement("info", f"Scripts store {_format_count(len(stored), 'item')} in the browser's {areas}.")
    if fingerprints := [row for row in rows.fingerprints if row.before_consent]:
        techniques = _join_names(TECHNIQUES[row.technique] for row in fingerprints)
        yield Statement("bad", f"The browser is fingerprinted ({techniques}), so it can be identified without cookies.")
    else:
        yield Statement("good", "No fingerprinting was seen.")
    if recorders := [row for row in contacts if row.category == RECORDING]:
        yield Statement(
            "bad", f"Clicks, scrolling and typing can be recorded and replayed, by {_format_findings(recorders)}."
        )
    else:
        yield Statement("good", "No known session recorder is loaded.")
    if rows.flash:
        yield Statement(
            "warn", f"It has {_format_count(len(rows.flash), 'Flash embed')}, which no current browser plays."
        )


def describe_consent_visits(site: Site, evidence: Evidence, rows: SiteRows) -> Iterator[Statement]:
    if site.consent == "off":
        yield Statement("quiet", "This census did not test consent banners.")
        return
    if not evidence.banner:
        yield Statement(
            "quiet", "No consent banner was found, so none was handled. All of this happens without consent."
        )
        return
    yield Statement("info", f"A consent banner is shown ({evidence.banner}).")
    all_rows = [row for model_rows in vars(rows).values() for row in model_rows if not getattr(row, "refused", False)]
    if ConsentChoice.REJECT not in evidence.choices:
        yield Statement("warn", "The banner was not handled: no reject option was found, so refusal was not tested.")
    elif tracking := rows.find_tracking_after_rejection():
        yield Statement("bad", f"Despite refusal, tracking continues: {_format_findings(tracking)}.")
    else:
        yield Statement("good", "After refusal, no known tracker, third-party cookie or fingerprinting was seen.")
    if new := [row for row in all_rows if row.after_rejecting and not row.before_consent]:
        yield Statement(
            "info", f"New after rejecting: {_format_findings(new)}. A site needs one of its own to store the choice."
        )
    if ConsentChoice.ACCEPT not in evidence.choices:
        yield Statement("quiet", "No accept option was found, so accepting was not tested.")
    else:
        new = [row for row in all_rows if row.after_accepting and not row.before_consent]
        yield Statement("info", f"Accepting adds {_format_findings(new) or 'nothing'}.")


def _describe_cookies(cookies: list[Cookie]) -> Statement:
    if not cookies:
        return Statement("good", "No cookie is set.")
    third_party_count = sum(cookie.party == "third" for cookie in cookies)
    max_lifetime = max((cookie.lifetime for cookie in cookies if cookie.lifetime is not None), default=None)
    party_text = f"{third_party_count} by third parties" if third_party_count else "for the site itself"
    lifetime_text = f"{'The longest' if cookies[1:] else 'It'} lasts for {format_lifetime(max_lifetime)}."
    verb = pluralize(len(cookies), "is,are")
    return Statement(
        "warn" if third_party_count else "info",
        f"{_format_count(len(cookies), 'cookie')} {verb} set, {party_text}. {lifetime_text}",
    )


def _format_finding(row: Finding) -> str:
    match row:
        case Contact():
            return row.service or row.domain
        case Cookie():
            return f"the cookie “{row.name[:40]}”"
        case StoredKey():
            return f"“{row.key[:40]}” in {row.area}"
        case Fingerprint():
            return f"{TECHNIQUES[row.technique]} fingerprinting"
    return "Flash"


def _format_findings(rows: Iterable[Finding]) -> str:
    return _join_names(map(_format_finding, rows))


def _join_names(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = [f"{len(distinct) - _MAX_LISTED_NAMES} more"] if distinct[_MAX_LISTED_NAMES:] else []
    return str(get_text_list([*distinct[:_MAX_LISTED_NAMES], *more], "and"))


def _format_count(count: int, noun: str, suffixes: str = "s") -> str:
    return f"{count:,} {noun}{pluralize(count, suffixes)}"
