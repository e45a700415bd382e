"""Join the hits of an analysis to the URLs of a crawl."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from django.db.models import Q, QuerySet

from crawler.records import ResourceType, Verdict
from crawler.text import sanitize_text
from crawler.urls import get_hostname, get_origin, get_path_and_query, get_site_key
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.logs.records import normalize_site_name
from sentinel.bots.models import Analysis, Hits, Traffic, UncrawledNotFound
from sentinel.bots.scoring.path_counter import strip_campaign_parameters
from sentinel.bots.scoring.temporary_store import VisitorType, unpack_paths
from sentinel.crawls.models import Crawl, Page, Url, make_url_id
from sentinel.crawls.store import bulk
from sentinel.jobs.leases import JobLease, filter_unleased, hold_lease

MAX_NOT_FOUND_URLS = 5_000
_PRIVATE_SUFFIXES = (".localhost", ".local", ".test", ".internal", ".invalid")


def attach_analysis(analysis: Analysis, crawl: Crawl) -> tuple[Traffic, list[str]]:
    """Attach `analysis` to `crawl` in place of any earlier one, and return notes on what a user may not expect.

    Raise InvalidLogInputError if the logs are of another site.
    """
    crawl_site, notes = normalize_site_name(get_hostname(crawl.url)), []
    earlier = Traffic.objects.filter(crawl=crawl).exclude(analysis=analysis).select_related("analysis").first()
    if (site := next((name for name in (crawl_site, "") if name in analysis.sites), None)) is None:
        site = analysis.sites[0]
        if len(analysis.sites) > 1:
            raise InvalidLogInputError(
                f"The logs were not joined to the crawl: they cover several sites, but not {crawl.site}."
            )
        is_staging_copy = _may_be_staging_copy(crawl_site, site) and (earlier is None or earlier.site == site)
        if not is_staging_copy and analysis.only_site != site:
            raise InvalidLogInputError(
                f"The logs were not joined to the crawl: they are of {site}, and the crawl is of {crawl.site}. "
                f"If that is a copy of {site}, read the logs again with {site} as the site (--site)."
            )
        notes.append(f"The logs are of {site}. They were joined to the crawl of {crawl.site} as a copy of that site.")
    if earlier:
        notes.append(f"These logs replace {earlier.analysis.name} (logs-{earlier.analysis_id}) on the crawl.")
    defaults = {"analysis": analysis, "site": site, "due": True, "ready": False}
    return Traffic.objects.update_or_create(crawl=crawl, defaults=defaults)[0], notes


def _may_be_staging_copy(crawl_site: str, log_site: str) -> bool:
    return not crawl_site or crawl_site.endswith((f".{log_site}", *_PRIVATE_SUFFIXES))


def get_pending_joins() -> QuerySet[Traffic]:
    """Return the joins that are due, or were left unfinished by a killed process."""
    return filter_unleased(Traffic.objects.filter(Q(due=True) | Q(lease_until__isnull=False), crawl__deleted=False))


def join_if_due(traffic_id: int) -> None:
    if get_pending_joins().filter(pk=traffic_id).exists():
        with hold_lease(Traffic.objects.filter(pk=traffic_id)) as lease:
            if lease:
                lease.save(due=False)
                _join_hits(Traffic.objects.select_related("crawl", "analysis").get(pk=traffic_id), lease)


def _join_hits(traffic: Traffic, lease: JobLease) -> None:
    crawl = traffic.crawl
    urls = _get_internal_urls(crawl)
    crawled_paths = {key for _, key, _ in urls}
    people, engines, others = (
        _count_hits(traffic, visitor_type, crawled_paths)
        for visitor_type in (VisitorType.PEOPLE, VisitorType.ENGINES, VisitorType.OTHER_BOTS)
    )
    matched = people.keys() | engines.keys() | others.keys()
    rows = [
        (pk, pk, people[key], engines[key] + others[key], engines[key], is_indexable and not engines[key])
        for pk, key, is_indexable in urls
        if is_indexable or key in matched
    ]
    not_found_urls = _build_not_found_urls(traffic, crawled_paths)
    counts = {"unvisited": sum(row[-1] for row in rows), "misses": len(not_found_urls), "matched": len(matched)}
    with lease.transaction():
        same = Traffic.objects.filter(pk=traffic.pk, analysis=traffic.analysis, crawl__deleted=False)
        if same.update(ready=True, counts=counts):
            Hits.objects.of(crawl).delete()
            bulk.insert_rows(Hits, ("id", "url_id", "people", "bots", "engines", "unvisited"), rows)
            traffic.not_found_urls.all().delete()
            UncrawledNotFound.objects.bulk_create(not_found_urls)


def _normalize_target(target: str) -> str:
    """Percent-decode `target`, because servers and browsers differ in what they encode."""
    return unquote(target) if "%" in target else target


def _get_internal_urls(crawl: Crawl) -> list[tuple[int, str, bool]]:
    """Return the id and path of each internal URL of `crawl`, and whether it is an indexable page."""
    noindex_indexes = {
        index for rows in bulk.scan_rows(Page, crawl, ("noindex",)) for index, noindex in rows if noindex
    }
    site = get_site_key(crawl.url)
    return [
        (
            make_url_id(crawl.pk, index),
            _normalize_target(strip_campaign_parameters(get_path_and_query(url))),
            kind == ResourceType.PAGE and verdict == Verdict.OK and index not in noindex_indexes,
        )
        for rows in bulk.scan_rows(Url, crawl, ("url", "kind", "verdict"))
        for index, url, kind, verdict in rows
        if get_site_key(url) == site
    ]


def _iter_path_hits(traffic: Traffic, visitor_type: VisitorType) -> Iterator[tuple[str, Any]]:
    batches = traffic.analysis.path_batches.filter(site=traffic.site, visitor_type=visitor_type)
    for pk in list(batches.values_list("pk", flat=True)):
        for packed in batches.filter(pk=pk).values_list("packed", flat=True):
            yield from unpack_paths(bytes(packed)).items()


def _count_hits(traffic: Traffic, visitor_type: VisitorType, crawled_paths: set[str]) -> Counter[str]:
    hits: Counter[str] = Counter()
    for target, count in _iter_path_hits(traffic, visitor_type):
        if (key := _normalize_target(target)) in crawled_paths:
            hits[key] += count
    return hits


def _build_not_found_urls(traffic: Traffic, crawled_paths: set[str]) -> list[UncrawledNotFound]:
    from sentinel.repairs.suggestions.broken_links import suggest_replacements

    unknown = (
        (hits, referrers, target)
        for target, (hits, referrers) in _iter_path_hits(traffic, VisitorType.NOT_FOUND)
        if target and _normalize_target(target) not in crawled_paths
    )
    not_found_urls = [
        UncrawledNotFound(
            traffic=traffic,
            url=_escape_spaces(get_origin(traffic.crawl.url) + target),
            hits=hits,
            referrers=" ".join(map(_escape_spaces, referrers)),
        )
        for hits, referrers, target in heapq.nlargest(MAX_NOT_FOUND_URLS, unknown)
    ]
    suggestions = (
        suggest_replacements(traffic.crawl, [not_found.url for not_found in not_found_urls]) if not_found_urls else {}
    )
    for not_found in not_found_urls:
        for best in suggestions[not_found.url][:1]:
            not_found.suggestion, not_found.why, not_found.confidence = best.url, best.why, best.confidence
    return not_found_urls


def _escape_spaces(url: str) -> str:
    return sanitize_text(url).replace(" ", "%20")
