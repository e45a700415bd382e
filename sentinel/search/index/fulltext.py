"""Database full-text indexes. Each crawl has its own table, so deleting its index is one DROP."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import connection, transaction
from numpy.typing import NDArray

from crawler.query.nodes import Term
from crawler.query.normalization import SYMBOLS, is_symbol
from sentinel.crawls.store.bulk import iter_batches
from sentinel.search.index.entries import IndexDocument

UrlIndexes = NDArray[np.int64]

MAX_ENTRY_LENGTH = 400  # In characters. Longer entries may be truncated, so matches need evaluation on the text.


class FullTextTable(ABC):
    def __init__(self, crawl_id: int) -> None:
        self.table = f"search_words_{crawl_id}"

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def add_documents(self, documents: dict[int, IndexDocument]) -> None:
        """Insert `documents`, which are keyed by URL index in ascending order."""

    @abstractmethod
    def find_entries(self, entries: Sequence[bytes], prefix: bool) -> list[UrlIndexes]:
        """Return, for each of `entries`, the URL indexes of the pages that contain it."""

    def find_phrase(self, term: Term) -> UrlIndexes | None:
        """Return the pages that contain the words of `term` consecutively, ignoring its field and symbols.

        Return None if the backend cannot evaluate phrases.
        """
        return None

    def find_near(self, left: Term, right: Term, distance: int) -> UrlIndexes | None:
        """Return the pages with `left` within `distance` words of `right`, or None if unsupported."""
        return None

    def drop(self) -> None:
        _execute_sql(f"DROP TABLE IF EXISTS {self.table}")

    def drop_incrementally(self) -> None:
        """Drop the table without blocking other writers. Lookups fail while this runs."""
        self.drop()


def get_fulltext_table(crawl_id: int) -> FullTextTable:
    return _Fts5Table(crawl_id) if connection.vendor == "sqlite" else _GinTable(crawl_id)


class _Fts5Table(FullTextTable):
    """SQLite backend. It also stores the words in order, without symbols, to prefilter phrases and NEAR."""

    _LAST_HEADER = 10  # the id of the last block that FTS5 needs to open a table
    _DELETE_BATCH_SIZE = 2000
    # Reduce merges, since each rewrites its segments.
    _MERGE_SETTINGS = {"hashsize": 32 * 1024**2, "automerge": 16, "crisismerge": 32}
    _CODED_SYMBOL = re.compile(rb"#[0-9a-f]+")
    _NO_SYMBOLS = bytes.maketrans(SYMBOLS, b" " * len(SYMBOLS))

    def exists(self) -> bool:
        return bool(_execute_sql("SELECT 1 FROM sqlite_master WHERE name = %s", [self.table]))

    def create(self) -> None:
        tokenizer = f"ascii tokenchars '_~{SYMBOLS.decode()}'"
        options = f"content='', columnsize=0, tokenize=\"{tokenizer}\""
        _execute_sql(f"CREATE VIRTUAL TABLE {self.table} USING fts5(text, title, entries, {options})")
        for setting in self._MERGE_SETTINGS.items():
            _execute_sql(f"INSERT INTO {self.table} ({self.table}, rank) VALUES (%s, %s)", setting)

    def add_documents(self, documents: dict[int, IndexDocument]) -> None:
        rows = [
            (
                url_index,
                b" ".join(document.entries),
                self._strip_symbols(document.title),
                self._strip_symbols(document.text),
            )
            for url_index, document in documents.items()
        ]
        with connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {self.table} (rowid, entries, title, text) VALUES (%s, %s, %s, %s)", rows)

    def find_entries(self, entries: Sequence[bytes], prefix: bool) -> list[UrlIndexes]:
        return self._match_expressions([self._format_phrase([entry], prefix) for entry in entries])

    def find_phrase(self, term: Term) -> UrlIndexes | None:
        return self._match_expressions([phrase])[0] if (phrase := self._format_term(term)) else None

    def find_near(self, left: Term, right: Term, distance: int) -> UrlIndexes | None:
        first, second = self._format_term(left), self._format_term(right)
        return self._match_expressions([f"NEAR({first} {second}, {distance - 1})"])[0] if first and second else None

    def drop_incrementally(self) -> None:
        # DROP holds the database's only write lock while it frees pages, so delete most blocks in batches first.
        blocks = f"{self.table}_data"
        batch_query = f"SELECT id FROM {blocks} WHERE id > {self._LAST_HEADER} LIMIT {self._DELETE_BATCH_SIZE}"
        while self.exists():
            started_at = time.monotonic()
            if not _execute_sql(f"DELETE FROM {blocks} WHERE id IN ({batch_query}) RETURNING id"):
                self.drop()
            time.sleep(time.monotonic() - started_at)

    def _strip_symbols(self, folded: bytes) -> bytes:
        return self._CODED_SYMBOL.sub(b"", folded).translate(self._NO_SYMBOLS)

    def _format_term(self, term: Term) -> str:
        words = [token for token in term.tokens if not is_symbol(token)]
        return self._format_phrase(words, term.prefix and not is_symbol(term.tokens[-1])) if words else ""

    def _format_phrase(self, tokens: Sequence[bytes], prefix: bool) -> str:
        return f'"{b" ".join(tokens).decode()}"' + "*" * prefix

    def _match_expressions(self, expressions: list[str]) -> list[UrlIndexes]:
        return _fetch_url_indexes(
            f"(SELECT group_concat(rowid) FROM {self.table} WHERE {self.table} MATCH %s)", expressions
        )


class _GinTable(FullTextTable):
    """PostgreSQL backend. It stores no positions, because a tsvector keeps only the first 16,383."""

    _ENTRIES_PER_ROW = 500  # A tsvector is limited to 1 MB.

    def exists(self) -> bool:
        return _execute_sql("SELECT to_regclass(%s)", [self.table])[0][0] is not None

    def create(self) -> None:
        _execute_sql(f"CREATE TABLE {self.table} (number integer, words tsvector)")
        _execute_sql(f"CREATE INDEX ON {self.table} USING gin (words)")

    def add_documents(self, documents: dict[int, IndexDocument]) -> None:
        rows = [
            (url_index, " ".join(entry.decode()[:MAX_ENTRY_LENGTH] for entry in entries))
            for url_index, document in documents.items()
            for entries in iter_batches(document.entries, self._ENTRIES_PER_ROW)
        ]
        _execute_sql(
            f"INSERT INTO {self.table} SELECT number, array_to_tsvector(string_to_array(words, ' ')) "
            "FROM unnest(%s::integer[], %s::text[]) AS input_rows (number, words)",
            [[url_index for url_index, _ in rows], [words for _, words in rows]],
        )
        _execute_sql("SELECT gin_clean_pending_list(%s::regclass)", [f"{self.table}_words_idx"])

    def find_entries(self, entries: Sequence[bytes], prefix: bool) -> list[UrlIndexes]:
        queries = [f"'{entry.decode()[:MAX_ENTRY_LENGTH]}'" + ":*" * prefix for entry in entries]
        with transaction.atomic():
            _execute_sql("SET LOCAL enable_seqscan = off")  # The planner ignores the cost of unpacking each row.
            return _fetch_url_indexes(
                f"(SELECT string_agg(number::text, ',') FROM {self.table} WHERE words @@ %s::tsquery)", queries
            )


def _fetch_url_indexes(subquery: str, arguments: list[str]) -> list[UrlIndexes]:
    """Run `subquery` for each of `arguments`. Results are strings, since a row per page is ten times slower."""
    (lists,) = _execute_sql(f"SELECT {', '.join([subquery] * len(arguments))}", arguments)
    return [np.fromstring(index_list or "", np.int64, sep=",") for index_list in lists]


def _execute_sql(statement: str, parameters: Sequence[Any] | None = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []
