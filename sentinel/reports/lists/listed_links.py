"""Reads ListedLink through ListedUrl: flat, with a row per link, or grouped, with a row per URL."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any

from django.db.models import Exists, F, FilteredRelation, OuterRef, Q, QuerySet, Subquery

from sentinel.crawls.models import Crawl, ListedLink, ListedUrl, Listing, Url
from sentinel.crawls.models.listings import LISTINGS_BY_TARGET
from sentinel.crawls.store.bulk import iter_batches
from sentinel.reports.conditions import Condition
from sentinel.reports.definition import CellType, Column, NestedQuery, Row
from sentinel.reports.lists.utils import MAX_SAMPLE_PAGES
from sentinel.reports.models import Derivation
from sentinel.reports.traffic.weights import build_impact

PARENT_PATHS = ("url_id", "final_id", "links")

_MAX_PREFETCHED_LINKS = 20  # A URL with more links gets its own query.
_BATCH_SIZE, _MAX_STREAM_BATCH_SIZE = 1000, 16_000
_LINK_PATHS = ("id", "source_id", "target_id", "final_id", "source__url", "target__url", "text", "element", "fragment")
_LINK_KEYS = ("id", "source_id", "target_id", "final_id", "source", "via", "text", "element", "fragment")


def get_listed_urls(listing: Listing, crawl: Crawl, traffic: Derivation | None = None) -> QuerySet[ListedUrl]:
    """Return the URLs of `listing`, by descending impact, which includes `traffic`."""
    # `url__id__gt=0` is always true. It makes SQLite sort with the index that reads Url rows in storage order.
    urls = ListedUrl.objects.filter(crawl=crawl, listing=listing, url__id__gt=0)
    return urls.annotate(impact=build_impact(traffic)).order_by("-impact", "url_id")


def get_listed_links(listing: Listing, crawl: Crawl, traffic: Derivation | None = None, **filters: Any) -> NestedQuery:
    parents = get_listed_urls(listing, crawl, traffic).filter(**filters)
    key = _get_group_key(listing)
    parent = parents.filter(url_id=OuterRef(f"{key}_id")).order_by()
    # The annotations give a link the lookups of its ListedUrl.
    links = ListedLink.objects.of(crawl, listing).annotate(
        url=FilteredRelation(key),
        url_id=F(f"{key}_id"),
        **{name: Subquery(parent.values(name)) for name in ("links", "pages", "impact")},
    )
    flat = links.filter(**filters).order_by("-impact", "url_id", "source_id")
    return NestedQuery(parents, "links", partial(_iter_child_links, crawl, listing), flat, ("source_id", "target_id"))


def build_group_search(listing: Listing, crawl: Crawl, text: str) -> Q:
    """Return the filter for the URLs of `listing` that contain `text`, or have a link that does."""
    links, key = ListedLink.objects.of(crawl, listing), f"{_get_group_key(listing)}_id"
    if isinstance(url_ids := _find_url_ids(crawl, text), list):
        return Q(url_id__in=links.filter(_build_link_filter(text, url_ids)).values(key))
    # The text is in many URLs, so each group's search ends early.
    columns = [*(Column(f"{name}__url", cell=CellType.URL) for name in ("final", "target", "source")), Column("text")]
    matches = Q(*(Condition(column, "~", text).build_filter() for column in columns), _connector=Q.OR)
    return Q(Exists(links.filter(matches, **{"final_id": OuterRef("final_id"), key: OuterRef("url_id")})))


def build_link_search(listing: Listing, crawl: Crawl, text: str) -> Q:
    """Return the filter for links whose page, target, final URL or text contains `text`."""
    return _build_link_filter(text, _find_url_ids(crawl, text))


def _find_url_ids(crawl: Crawl, text: str) -> list[int] | QuerySet[Url, Any]:
    """Return the ids of the URLs that contain `text`: as a list if they are few, and otherwise as a subquery."""
    # One scan of the crawl's URLs is quicker than three joins for each link.
    urls = Url.objects.of(crawl).filter(Condition(Column("url", cell=CellType.URL), "~", text).build_filter())
    url_ids = list(urls.values_list("pk", flat=True)[: _BATCH_SIZE + 1])
    return url_ids if len(url_ids) <= _BATCH_SIZE else urls.values("pk")


def _build_link_filter(text: str, url_ids: list[int] | QuerySet[Url, Any]) -> Q:
    by_text = Condition(Column("text"), "~", text).build_filter()
    return Q(final_id__in=url_ids) | Q(source_id__in=url_ids) | Q(target_id__in=url_ids) | by_text


def _get_group_key(listing: Listing) -> str:
    return "target" if listing in LISTINGS_BY_TARGET else "final"


def add_first_links(listing: Listing, crawl: Crawl, rows: list[Row]) -> None:
    links_by_url = _prefetch_links(crawl, listing, [row for row in rows if row["links"] <= _MAX_PREFETCHED_LINKS])
    for row in rows:
        links = links_by_url.get(row["url_id"]) or _fetch_sample(_filter_links_to(crawl, listing, row))
        by_page = groupby(links, lambda link: link["source_id"])
        row["first_links"] = [next(page_links) for _, page_links in islice(by_page, MAX_SAMPLE_PAGES)]
        row["more_pages"] = row["pages"] > len(row["first_links"])


def _fetch_sample(links: QuerySet[ListedLink]) -> list[Row]:
    # No index orders the view of shared links, so it would sort every linking page.
    return _fetch_rows((links if links.model is ListedLink else links.order_by())[:_MAX_PREFETCHED_LINKS])


def _iter_child_links(crawl: Crawl, listing: Listing, parents: list[Row], offset: int) -> Iterator[Row]:
    for batch in iter_batches(parents, 250):
        links_by_url = _prefetch_links(
            crawl, listing, [parent for parent in batch if parent["links"] <= _MAX_PREFETCHED_LINKS]
        )
        for parent in batch:
            if parent["links"] <= _MAX_PREFETCHED_LINKS:
                links: Any = links_by_url[parent["url_id"]][offset:]
            else:
                links = _stream_links(_filter_links_to(crawl, listing, parent), offset)
            yield from (parent | link for link in links)
            offset = 0


def _prefetch_links(crawl: Crawl, listing: Listing, parents: list[Row]) -> defaultdict[int, list[Row]]:
    key = f"{_get_group_key(listing)}_id"
    filters = {"final_id__in": {parent["final_id"] for parent in parents}}
    filters[f"{key}__in"] = {parent["url_id"] for parent in parents}
    links_by_url = defaultdict(list)
    for link in _fetch_rows(_get_ordered_links(crawl, listing).filter(**filters)):
        links_by_url[link[key]].append(link)
    return links_by_url


def _stream_links(links: QuerySet[ListedLink], offset: int) -> Iterator[Row]:
    """Yield `links` from `offset` with keyset pagination, so that no cursor stays open and no row is read twice."""
    for source, id in list(links.values_list("source_id", "id")[offset : offset + 1]):
        size = 64  # Most callers need one page.
        while rows := _fetch_rows(links.filter(Q(source_id__gt=source) | Q(id__gte=id), source_id__gte=source)[:size]):
            yield from rows
            if len(rows) < size:
                return
            source, id, size = rows[-1]["source_id"], rows[-1]["id"] + 1, min(16 * size, _MAX_STREAM_BATCH_SIZE)


def _filter_links_to(crawl: Crawl, listing: Listing, parent: Row) -> QuerySet[ListedLink]:
    links = _get_ordered_links(crawl, listing).filter(final_id=parent["final_id"])
    return links.filter(target_id=parent["url_id"]) if listing in LISTINGS_BY_TARGET else links


def _get_ordered_links(crawl: Crawl, listing: Listing) -> QuerySet[ListedLink]:
    return ListedLink.objects.of(crawl, listing).order_by("final_id", "source_id", "id")


def _fetch_rows(links: QuerySet[ListedLink]) -> list[Row]:
    return [dict(zip(_LINK_KEYS, values, strict=True)) for values in links.values_list(*_LINK_PATHS)]
