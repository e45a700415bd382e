"""Storage of one site's results, and updates of the census totals."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import msgspec
from django.db.models import F
from django.utils import timezone

from crawler.browser.records import ConsentChoice, SiteFindings
from sentinel.jobs.leases import JobLease, LeaseLostError
from sentinel.privacy.census.exchanges import pack_exchanges
from sentinel.privacy.census.row_builder import build_site_rows
from sentinel.privacy.entities import PartyIdentity
from sentinel.privacy.models import Census, Contact, Evidence, JobState, PartyStats, Site


def hash_to_int64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def save_failure(site: Site, lease: JobLease, reason: str) -> None:
    with (
        lease.transaction(state=JobState.FAILED, error_message=_sanitize_value(reason)),
        _update_census_totals(site) as census,
    ):
        census.failed += 1


def save_findings(site: Site, lease: JobLease, findings: SiteFindings, consent_enabled: bool) -> None:
    findings = msgspec.convert(_sanitize_value(msgspec.to_builtins(findings)), SiteFindings)
    rows, choices = build_site_rows(site, findings), [visit.choice for visit in findings.visits]
    metrics, marks = rows.compute_metrics(ConsentChoice.REJECT in choices), rows.get_comparison_labels()
    consent = ("unhandled", "partly", "handled")[len(choices) - 1] if findings.banner else "none"
    outcome = {"consent": consent if consent_enabled else "off", "digest": hash_to_int64(json.dumps(marks)), **metrics}
    evidence = Evidence(site=site, title=findings.title, banner=findings.banner, choices=choices, marks=marks)
    evidence.pages, evidence.exchanges = list(findings.pages.items()), pack_exchanges(findings)
    with lease.transaction(state=JobState.FINISHED, **outcome), _update_census_totals(site) as census:
        evidence.save(force_insert=True)
        for model_rows in filter(None, vars(rows).values()):
            type(model_rows[0]).objects.bulk_create(model_rows)
        _update_party_stats(census, rows.contacts)
        for name, count in ({f"consent-{outcome['consent']}": 1} | metrics).items():
            if count is not None:
                total, sites, measured_count = census.totals.get(name, (0, 0, 0))
                census.totals[name] = total + count, sites + bool(count), measured_count + 1
        census.visited += 1


@contextmanager
def _update_census_totals(site: Site) -> Iterator[Census]:
    """Lock and yield the census of `site`, so that workers update its totals serially, then save it."""
    if (census := Census.objects.select_for_update().filter(pk=site.census_id, deleted=False).first()) is None:
        raise LeaseLostError
    yield census
    if census.done == census.listed:
        census.state, census.error_message, census.ended_at = JobState.FINISHED, "", timezone.now()
    census.save()


def _update_party_stats(census: Census, contacts: list[Contact]) -> None:
    party_stats = PartyStats.objects.filter(census=census)
    stored = party_stats.filter(domain__in={contact.domain for contact in contacts}).values_list(
        "pk", *PartyIdentity._fields
    )
    ids = {tuple(identity): pk for pk, *identity in stored}
    known: dict[bool, list[int]] = {True: [], False: []}
    new = []
    for contact in contacts:
        identity = {name: getattr(contact, name) for name in PartyIdentity._fields}
        if pk := ids.get(tuple(identity.values())):
            known[contact.before_consent].append(pk)
        else:
            new.append(PartyStats(census=census, sites=int(contact.before_consent), sites_at_all=1, **identity))
    for before_consent, pks in known.items():
        PartyStats.objects.filter(pk__in=pks).update(
            sites=F("sites") + int(before_consent), sites_at_all=F("sites_at_all") + 1
        )
    PartyStats.objects.bulk_create(new)


def _sanitize_value(value: Any) -> Any:
    """Replace NULs and lone surrogates in the strings of `value`, because databases reject them."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode().replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {_sanitize_value(key): _sanitize_value(item) for key, item in value.items()}
    return [_sanitize_value(item) for item in value] if isinstance(value, list | tuple) else value
