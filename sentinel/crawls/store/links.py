"""Outlinks and inlinks with their text. For all links as arrays, see graph.py."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection

from crawler.records import LinkDetails
from crawler.serialization import unpack_details
from sentinel.crawls.models import Content, Crawl, Outlinks, get_url_index, make_url_id
from sentinel.crawls.store import bulk


@dataclass(slots=True)
class Link:
    source: int  # URL indexes
    target: int
    role: int  # crawler.records.LinkFlags
    text: str
    element: str


class PageLinks(NamedTuple):
    """One URL's links as parallel lists, for code where an object per link would be too slow."""

    source: int
    targets: list[int]
    roles: bytes
    texts: list[str]
    elements: list[str]

    def list_links(self) -> list[Link]:
        return [Link(self.source, *link) for link in zip(*self[1:], strict=True)]


def load_link_details(crawl: Crawl, sources: Iterable[int]) -> dict[int, LinkDetails]:
    """Return the link details of `sources`, keyed by URL index. Redirects have none."""
    details = {}
    for url_indexes in bulk.iter_batches(sources, 500):
        rows = Content.objects.filter(
            id__in=[make_url_id(crawl.pk, url_index) for url_index in url_indexes]
        ).values_list("id", "details")
        details.update({get_url_index(id): unpack_details(packed) for id, packed in rows})
    return details


def iter_outlinks(crawl: Crawl, sources: Iterable[int]) -> Iterator[Link]:
    """Yield the links of `sources`, ordered by source and then by document order."""
    for url_indexes in bulk.iter_batches(sorted(sources), 500):
        ids = [make_url_id(crawl.pk, url_index) for url_index in url_indexes]
        rows = Outlinks.objects.filter(id__in=ids).order_by("id").values_list("id", "targets", "roles")
        for page in _build_page_links(crawl, [(get_url_index(id), targets, roles) for id, targets, roles in rows]):
            yield from page.list_links()


def iter_page_links(crawl: Crawl) -> Iterator[PageLinks]:
    """Yield the links of each URL of `crawl`, in constant memory."""
    for rows in bulk.scan_rows(Outlinks, crawl, ("targets", "roles"), size=200):
        yield from _build_page_links(crawl, rows)


def find_link_sources(crawl: Crawl, target: int, limit: int, merged: Sequence[int] = ()) -> list[int]:
    """Return the first `limit` URL indexes that link directly to `target` or to one of `merged`.

    The database searches the packed arrays for their bytes.
    """
    expected = {target, *merged}
    contains = "instr(targets, %s) > 0" if connection.vendor == "sqlite" else "position(%s in targets) > 0"
    condition, packed = " OR ".join([contains] * len(expected)), [array("I", [index]).tobytes() for index in expected]
    query = (
        f"SELECT id, targets FROM {Outlinks._meta.db_table} WHERE id >= %s AND id < %s AND ({condition}) "
        "ORDER BY id LIMIT %s"
    )
    start, batch_size = make_url_id(crawl.pk, 0), max(limit, 1000)
    sources: list[int] = []
    while len(sources) < limit:
        with connection.cursor() as cursor:
            cursor.execute(query, [start, make_url_id(crawl.pk + 1, 0), *packed, batch_size])
            rows = cursor.fetchall()
        # The bytes may also match across two adjacent entries.
        sources += [get_url_index(id) for id, targets in rows if expected.intersection(array("I", bytes(targets)))]
        if len(rows) < batch_size:
            break
        start = rows[-1][0] + 1
    return sources[:limit]


def _build_page_links(crawl: Crawl, rows: Sequence[bulk.Row]) -> Iterator[PageLinks]:
    details = load_link_details(crawl, (row[0] for row in rows))
    for source, targets, roles in rows:
        texts, elements = (
            (details[source].texts, details[source].elements) if source in details else ([""], ["redirect"])
        )
        yield PageLinks(source, array("I", bytes(targets)).tolist(), bytes(roles), texts, elements)
