"""Derive rows from a crawl on first use and after each change, without delaying the crawl.

Each attempt writes its own rows in short transactions and publishes them only when complete, so concurrent attempts are
safe.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any
from zlib import crc32

from django.db import transaction
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from sentinel.crawls import jobs
from sentinel.crawls.history import get_previous_crawls
from sentinel.crawls.models import Crawl, Job, JobKind, Listing, State
from sentinel.crawls.store import bulk
from sentinel.crawls.store.purge import delete_in_batches
from sentinel.reports.hookspecs import DERIVED_TABLES
from sentinel.reports.lists.utils import make_summary_getter
from sentinel.reports.models import (
    Derivation,
    PageFields,
    PageValue,
    SavedExtractor,
    SegmentDefinition,
    SiteDefinition,
    TrafficImport,
    UrlSegments,
)

_BATCH_SIZE = 5000
_MAX_INLINE_URLS, _MAX_INLINE_LINKS = 2000, 500
_PRECOMPUTE_PERIOD, _MAX_SLOW_TABLE_DELAY = timedelta(hours=1), timedelta(minutes=5)  # after a crawl has ended
_ISSUE_LISTINGS = (Listing.BROKEN, Listing.ANCHOR, Listing.INSECURE, Listing.REDIRECT)


@dataclass(frozen=True)
class DerivedTable:
    name: str
    model: type[Model]  # a DerivedRow
    function: str  # Takes the crawl and any other, and returns dicts by column. A dotted path, as it is slow to import.
    compares_crawls: bool = False  # whether `function` also takes an older crawl
    get_input_revision: Callable[[Crawl], int] | None = None  # of the data, besides the crawls, that `function` reads
    can_derive_inline: Callable[[Crawl], bool] | None = None  # during a request; by default, if the crawl is small
    is_precomputed: bool = True  # when a large crawl has ended; otherwise only on first use
    is_slow: bool = False  # whether `function` parses every stored page, or needs a table that does

    def get_latest(self, crawl: Crawl, other: Crawl | None = None) -> Derivation | None:
        """Return the latest complete derivation, even if `crawl` has changed since."""
        return self._get_derivations(crawl, other).filter(complete=True).order_by("pk").last()

    def get_current(self, crawl: Crawl, other: Crawl | None = None) -> Derivation | None:
        stored = self.get_latest(crawl, other)
        return stored if stored and stored.source_revision == self._get_source_revision(crawl, other) else None

    def is_available(self, crawl: Crawl, other: Crawl | None = None) -> bool:
        """Return whether the rows are current, or are quick enough to derive during a request."""
        is_quick = all((self.can_derive_inline or _is_small)(source) for source in (crawl, other) if source)
        return is_quick or self.get_current(crawl, other) is not None

    def derive_or_enqueue(self, crawl: Crawl, *, wait: bool) -> Derivation | None:
        """Return the current derivation, or None while `crawl` is active or, without `wait`, a job is deriving it."""
        if crawl.is_active:
            return None
        if current := self.get_current(crawl):
            return current
        # A job that rewrites the crawl raises its revision before it has updated every row.
        is_stable = not Job.objects.filter(crawl=crawl, kind__in=jobs.REWRITING_KINDS, ended_at=None).exists()
        if wait or (is_stable and self.is_available(crawl)):
            return self.derive(crawl)
        enqueue_derivation(self, crawl)
        return None

    def derive(self, crawl: Crawl, other: Crawl | None = None) -> Derivation:
        if current := self.get_current(crawl, other):
            return current
        derivation = Derivation.objects.create(
            crawl=crawl, other=other, name=self.name, source_revision=self._get_source_revision(crawl, other)
        )
        try:
            result = import_string(self.function)(*filter(None, (crawl, other)))
            derivation.complete, derivation.counts = True, self._store_result(derivation, result)
        except Exception:
            delete_derivation(derivation)
            raise
        derivation.save()
        # A derivation with the same source revision may be in use, so it stays until the next change.
        for stale in (
            self._get_derivations(crawl, other)
            .filter(pk__lt=derivation.pk)
            .exclude(source_revision=derivation.source_revision)
        ):
            delete_derivation(stale)
        return derivation

    def get_rows(self, crawl: Crawl, other: Crawl | None = None) -> QuerySet[Any]:
        return self.model._default_manager.filter(derivation=self.derive(crawl, other)).order_by("pk")

    def delete_rows(self, derivation: Derivation) -> None:
        delete_in_batches(self.model._default_manager.filter(derivation=derivation))

    def _store_result(self, derivation: Derivation, result: Any) -> dict[str, Any]:
        """Insert the rows that `function` returned, and return their counts by kind."""
        counts: Counter[str] = Counter()
        for batch in bulk.iter_batches(result, _BATCH_SIZE):
            counts.update(row["kind"] for row in batch)
            with transaction.atomic():
                bulk.insert_rows(
                    self.model, ("derivation_id", *batch[0]), ((derivation.pk, *row.values()) for row in batch)
                )
        return dict(counts)

    def _get_source_revision(self, crawl: Crawl, other: Crawl | None) -> str:
        revision = " ".join(f"{source.revision}{source.state}" for source in (crawl, other) if source)
        return f"{revision} {self.get_input_revision(crawl)}" if self.get_input_revision else revision

    def _get_derivations(self, crawl: Crawl, other: Crawl | None) -> QuerySet[Derivation]:
        return Derivation.objects.filter(crawl=crawl, other=other, name=self.name)


@dataclass(frozen=True)
class PerUrlTable(DerivedTable):
    """A table keyed by Url id, which is quick to join. `function` upserts its rows and returns the counts."""

    def delete_rows(self, derivation: Derivation) -> None:
        """Keep the rows: the next derivation overwrites them, and they are purged with the crawl."""

    def _store_result(self, derivation: Derivation, result: Any) -> dict[str, Any]:
        return dict(result)


def upsert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[bulk.Row]) -> None:
    """Write `columns`, the first of which is the id, in short transactions."""
    for batch in bulk.iter_batches(rows, _BATCH_SIZE):
        with transaction.atomic():
            bulk.insert_rows(model, columns, batch, replace=True)


def get_derived_tables() -> dict[str, DerivedTable]:
    return {table.name: table for table in DERIVED_TABLES}


def enqueue_derivation(table: DerivedTable, crawl: Crawl, other: Crawl | None = None) -> Job | None:
    """Enqueue the derivation of `table`, or return None while a recheck is about to change `crawl`.

    A failed job is returned until it expires.
    """
    if jobs.get_unfinished_jobs(crawl, JobKind.RECHECK).exists():
        return None
    arguments = {"name": table.name, "other": other.pk if other else None}
    failures = Job.objects.filter(crawl=crawl, kind=JobKind.DERIVE, failed=True)
    failure = next((job for job in failures if job.arguments == arguments), None)
    return failure or jobs.enqueue_job(crawl, JobKind.DERIVE, **arguments)


def precompute_results() -> None:
    """Enqueue the next missing tables of recently ended large crawls.

    One quick and one slow table are derived at a time, so that a comparison never waits for an audit. A slow table
    occupies every core, so it also waits for running crawls, for at most _MAX_SLOW_TABLE_DELAY.
    """
    unfinished_jobs = Job.objects.filter(ended_at=None, crawl__deleted=False)
    tables = get_derived_tables()
    derived_names = unfinished_jobs.filter(kind=JobKind.DERIVE).values_list("arguments__name", flat=True)
    active_tables = [tables[name] for name in derived_names if name in tables]
    newer_crawls = Crawl.objects.filter(
        owner=OuterRef("owner"), site=OuterRef("site"), pk__gt=OuterRef("pk"), state=State.FINISHED
    )
    crawls = Crawl.objects.filter(
        ~Exists(unfinished_jobs.filter(crawl=OuterRef("pk")).exclude(kind=JobKind.DERIVE)),  # They change the inputs.
        ~Exists(newer_crawls),
        state__in=(State.FINISHED, State.STOPPED),
        ended_at__gt=Now() - _PRECOMPUTE_PERIOD,
    ).order_by("ended_at")
    precomputed_tables = [table for table in tables.values() if table.is_precomputed]
    quick_tables = [table for table in precomputed_tables if not table.is_slow]
    if all(table.is_slow for table in active_tables) and _enqueue_first_missing(crawls, quick_tables):
        return
    if not active_tables:
        if Crawl.objects.filter(state__in=(State.QUEUED, State.RUNNING)).exists():
            crawls = crawls.filter(ended_at__lt=Now() - _MAX_SLOW_TABLE_DELAY)
        _enqueue_first_missing(crawls, [table for table in precomputed_tables if table.is_slow])


def _enqueue_first_missing(crawls: QuerySet[Crawl], tables: list[DerivedTable]) -> bool:
    """Enqueue the first of `tables` that one of `crawls` lacks, and return whether there was one."""
    for crawl in crawls:
        previous = get_previous_crawls(crawl).first()
        for table in tables:
            other = previous if table.compares_crawls else None
            if (
                (other or not table.compares_crawls)
                and not table.is_available(crawl, other)
                and (job := enqueue_derivation(table, crawl, other))
                and not job.failed
            ):
                return True
    return False


def delete_derivation(derivation: Derivation) -> None:
    Derivation.objects.filter(pk=derivation.pk).update(complete=False)
    get_derived_tables()[derivation.name].delete_rows(derivation)
    derivation.delete()


def _is_small(crawl: Crawl) -> bool:
    links = sum(make_summary_getter("listings", kind, "links")(crawl) for kind in _ISSUE_LISTINGS)
    return _has_few_urls(crawl) and links <= _MAX_INLINE_LINKS


def _has_few_urls(crawl: Crawl) -> bool:
    return make_summary_getter("urls")(crawl) <= _MAX_INLINE_URLS


def _hash_definitions(definition_models: Sequence[type[SiteDefinition]], crawl: Crawl) -> int:
    ids = [list(model.objects.of(crawl).values_list("pk", flat=True)) for model in definition_models]
    return crc32(repr(ids).encode())


def get_traffic_revision(crawl: Crawl) -> int:
    return _hash_definitions([TrafficImport], crawl)


PAGE_FIELDS = PerUrlTable(
    "pagefields",
    PageFields,
    "sentinel.reports.page_fields.store_page_fields",
    can_derive_inline=_has_few_urls,
    is_slow=True,
)
EXTRACTED_VALUES = DerivedTable(
    "extracted",
    PageValue,
    "sentinel.reports.extraction.runner.iter_value_rows",
    get_input_revision=partial(_hash_definitions, [SavedExtractor]),
    can_derive_inline=lambda crawl: _has_few_urls(crawl) or not SavedExtractor.objects.of(crawl).exists(),
    is_slow=True,
)
TRAFFIC_VALUES = DerivedTable(
    "traffic",
    PageValue,
    "sentinel.reports.traffic.matching.iter_value_rows",
    get_input_revision=get_traffic_revision,
    can_derive_inline=lambda crawl: _has_few_urls(crawl) or not TrafficImport.objects.of(crawl).exists(),
)
URL_SEGMENTS = PerUrlTable(
    "segments",
    UrlSegments,
    "sentinel.reports.segments.assignment.store_url_segments",
    get_input_revision=partial(_hash_definitions, [SegmentDefinition, SavedExtractor, TrafficImport]),
    can_derive_inline=_has_few_urls,
    is_slow=True,
)
DERIVED_TABLES.register(PAGE_FIELDS, EXTRACTED_VALUES, TRAFFIC_VALUES, URL_SEGMENTS)
