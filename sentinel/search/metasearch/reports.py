"""Report definitions for meta-search results and search sources."""

from collections.abc import Iterator
from typing import Any

from django.urls import reverse

from crawler.query.snippets import Snippet
from sentinel.reports.definition import CellType, Column, Report, Row
from sentinel.search.metasearch.records import CheckStatus
from sentinel.search.metasearch.sources import get_definition, get_user_sources
from sentinel.search.models import MetaSearch


def _iter_results(search: MetaSearch, *checks: CheckStatus) -> Iterator[Row]:
    for result in search.results:
        if result["check"] in checks:
            yield result | {"marked": Snippet(result["snippet"], result["marks"])}


def iter_visible_results(search: MetaSearch) -> Iterator[Row]:
    return _iter_results(search, CheckStatus.MATCH, CheckStatus.UNREAD)


def iter_rejected_results(search: MetaSearch) -> Iterator[Row]:
    return _iter_results(search, CheckStatus.NO_MATCH, CheckStatus.FAILED)


def _get_source_rows(owner: Any) -> list[Row]:
    pairs = ((source.pk, get_definition(source)) for source in get_user_sources(owner))
    rows = [
        {
            "id": pk,
            "name": definition.name,
            "group": definition.group,
            "url": definition.url,
            "method": definition.method,
        }
        for pk, definition in pairs
    ]
    return sorted(rows, key=lambda row: str(row["group"]).casefold())


META_SEARCH_RESULTS = Report(
    "results",
    "Results",
    [
        Column("url", "Page", CellType.URL, sortable=False, searchable=True, template="search/finding.html"),
        Column("score", cell=CellType.NUMBER, visible=False),
        *(Column(name, sortable=False, searchable=True, visible=False) for name in ("snippet", "title")),
        *(Column(name, sortable=False, visible=False) for name in ("check", "reason", "sources")),
    ],
    rows=iter_visible_results,
    description="Matching pages by relevance, then pages that were not fetched.",
    empty="No page matches. Try fewer words, more result pages or other sources.",
    subject="meta-search",
)

SOURCES = Report(
    "sources",
    "Sources",
    [
        Column("name", link=lambda owner, row: reverse("search-source", args=[row["id"]])),
        Column("group"),
        Column("method"),
        Column("url", "URL"),
    ],
    rows=_get_source_rows,
    empty="You have no sources yet. Add one, import a file, or open a crawl’s Search tab for its site’s own search.",
    subject="user",
)

SEARCHES = Report(
    "meta-searches",
    "Earlier searches",
    [
        Column("query", link=lambda owner, row: reverse("meta-search", args=[row["id"]])),
        Column("created_at", "Started", CellType.TIME),
    ],
    rows=lambda owner: MetaSearch.objects.filter(owner=owner),
    extra=["id"],
    subject="user",
)
