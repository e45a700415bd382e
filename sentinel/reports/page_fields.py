"""The fields of a page, from the crawl's own rows and from its stored response."""

from array import array
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Length

from crawler.page_fields import Indexability, SourceFields, extract_source_fields, get_indexability
from crawler.records import LinkFlags, ResourceType, Verdict
from sentinel.crawls.models import Crawl, Outlinks, Page, Url, make_url_id
from sentinel.crawls.models.urls import DISTINCT_ROLES
from sentinel.crawls.store import bulk
from sentinel.reports.definition import Row
from sentinel.reports.derived import PAGE_FIELDS, upsert_rows
from sentinel.reports.models import PageFields

_CRAWLED_FIELDS = {"description": "description", "h1": "heading", "word_count": "word_count"}
_DERIVED_FIELDS = ("indexable", "indexability", "canonical", "language", "structured_data")
_COPIED_FIELDS = ("role", "in_sitemap", "depth", "rank", "inlinks", "outlinks", "size", "response_time_ms")
_MEASURED_FIELDS = ("title", "description", "h1")
_BATCH_SIZE = 2000
PAGE_FIELD_NAMES = (*_CRAWLED_FIELDS, *_DERIVED_FIELDS)
_WITHOUT_REFRESH = bytes(flags for flags in range(256) if not flags & LinkFlags.REFRESH)


def get_html_urls(crawl: Crawl) -> QuerySet[Url]:
    verdict = Verdict.SKIPPED if crawl.is_drawing else Verdict.OK
    return Url.objects.of(crawl).filter(internal=True, verdict=verdict, kind=ResourceType.PAGE)


def get_pages(crawl: Crawl) -> QuerySet[Url]:
    """Return the content and listing pages of `crawl`."""
    return get_html_urls(crawl).filter(role__in=DISTINCT_ROLES)


def annotate_page_fields(urls: QuerySet[Url], crawl: Crawl, *, wait: bool = True) -> QuerySet[Any]:
    """Annotate `urls` with PAGE_FIELD_NAMES. A field is None where it is unknown.

    While `crawl` is active, or without `wait` while a job reads its stored HTML, only the crawl's own rows are used.
    """
    is_derived = PAGE_FIELDS.derive_or_enqueue(crawl, wait=wait) is not None
    return _annotate_urls(urls, PageFields.objects.filter(pk=OuterRef("pk")) if is_derived else _query_crawled_fields())


def query_page_table(crawl: Crawl, *, is_derived: bool) -> QuerySet[Any]:
    """Return the pages of `crawl`, with the same lookups whether or not PAGE_FIELDS `is_derived`."""
    if not is_derived:
        lengths = {f"{name}_length": Length(name) for name in _MEASURED_FIELDS}
        pages: QuerySet[Any] = _annotate_urls(get_pages(crawl), _query_crawled_fields()).annotate(
            parent_url=F("parent__url"), **lengths
        )
        return pages
    return (
        PageFields.objects.of(crawl)
        .filter(is_page=True)
        .annotate(
            url=F("url_row__url"),
            title=F("url_row__title"),
            parent_url=F("url_row__parent__url"),
            description=F("page_row__description"),
            h1=F("page_row__heading"),
        )
    )


def store_page_fields(crawl: Crawl) -> dict[str, int]:
    """Write a PageFields row for each working HTML URL of `crawl`, and delete those of other URLs."""
    rows = _iter_field_rows(crawl)
    if first_row := next(rows, None):
        upsert_rows(PageFields, list(first_row), (tuple(row.values()) for row in chain([first_row], rows)))
    stale = PageFields.objects.of(crawl).exclude(Exists(get_html_urls(crawl).filter(pk=OuterRef("pk"))))
    for url_ids in bulk.iter_batches(list(stale.values_list("pk", flat=True)), 500):
        PageFields.objects.filter(pk__in=url_ids).delete()
    return {}


def _annotate_urls(urls: QuerySet[Url], fields: QuerySet[Any]) -> QuerySet[Any]:
    page = Page.objects.filter(pk=OuterRef("pk"))
    return urls.annotate(
        **{name: Subquery(page.values(column)) for name, column in _CRAWLED_FIELDS.items()},
        **{name: Subquery(fields.values(name)) for name in _DERIVED_FIELDS},
    )


def _query_crawled_fields() -> QuerySet[Any]:
    """Return the subquery for _DERIVED_FIELDS, as far as the outer Url's Page row shows them."""
    is_canonical = Q(canonical="") | Q(canonical=OuterRef("url"))
    return Page.objects.filter(pk=OuterRef("pk")).annotate(
        indexable=Case(When(is_canonical & Q(noindex=False), then=True), default=False),
        indexability=Case(
            When(noindex=True, then=Value(Indexability.NOINDEX.value)),
            When(is_canonical, then=Value(Indexability.INDEXABLE.value)),
            default=Value(Indexability.CANONICALIZED.value),
        ),
        language=Value(None, TextField()),
        structured_data=Value(None, TextField()),
    )


def _iter_field_rows(crawl: Crawl) -> Iterator[Row]:
    source_fields, base_id = _iter_source_fields(crawl), make_url_id(crawl.pk, 0)
    source_id, source = -1, None
    urls = get_html_urls(crawl).order_by("pk").values("id", "url", "title", *_COPIED_FIELDS)
    last_id = base_id - 1
    while batch := list(urls.filter(pk__gt=last_id)[:_BATCH_SIZE]):
        id_range = (batch[0]["id"], last_id := batch[-1]["id"])
        pages = Page.objects.filter(id__range=id_range).in_bulk()
        refreshing_ids = _find_refreshing_ids(base_id, id_range)
        for url_row in batch:
            row: Row = dict(url_row)
            url_id, url, title = row["id"], row.pop("url"), row.pop("title")
            while source_id < url_id:  # Both are in order of id.
                source_id, source = next(source_fields, (make_url_id(crawl.pk + 1, 0), None))
            row |= {"url_row_id": url_id, "is_page": row["role"] in DISTINCT_ROLES, "title_length": len(title)}
            row |= dict.fromkeys(("word_count", "description_length", "h1_length", *_DERIVED_FIELDS))
            if page := pages.get(url_id):
                row |= _describe_page(
                    crawl, url, page, source if source_id == url_id else None, url_id in refreshing_ids
                )
            yield row


def _describe_page(crawl: Crawl, url: str, page: Page, source: SourceFields | None, has_refresh: bool) -> Row:
    canonical = page.canonical or crawl.url_alias.convert_to_local(source.header_canonical if source else "")
    noindex = page.noindex or bool(source and source.noindex)
    indexability = get_indexability(url, noindex=noindex, canonical=canonical, has_refresh=has_refresh)
    return {
        "word_count": page.word_count,
        "description_length": len(page.description),
        "h1_length": len(page.heading),
        "indexable": indexability is Indexability.INDEXABLE,
        "indexability": indexability.value,
        "canonical": canonical,
        "language": source.language if source else None,
        "structured_data": " ".join(source.structured_data) if source else None,
    }


def _iter_source_fields(crawl: Crawl) -> Iterator[tuple[int, SourceFields | None]]:
    from sentinel.crawls.responses.processing import iter_page_results  # Lazy: it imports the HTTP client.
    from sentinel.crawls.responses.reader import has_stored_html

    if has_stored_html(crawl):
        for url_id, result in iter_page_results(crawl, get_html_urls(crawl), extract_source_fields):
            yield url_id, result if isinstance(result, SourceFields) else None


def _find_refreshing_ids(base_id: int, id_range: tuple[int, int]) -> set[int]:
    """Return the ids in `id_range` of the pages that refresh to another URL."""
    rows = Outlinks.objects.filter(id__range=id_range).values_list("id", "roles")
    candidate_ids = [url_id for url_id, roles in rows if bytes(roles).translate(None, _WITHOUT_REFRESH)]
    candidates = Outlinks.objects.filter(id__in=candidate_ids).values_list("id", "targets", "roles")
    return {
        url_id
        for url_id, targets, roles in candidates
        for target, flags in zip(array("I", bytes(targets)), bytes(roles), strict=True)
        if flags & LinkFlags.REFRESH and base_id + target != url_id
    }
