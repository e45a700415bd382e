"""A temporary SQLite file for data that grows with the logs. It sorts on disk and is deleted when closed."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import msgspec
import zstandard

SLOT_MILLISECONDS = (
    1 << 20
)  # One row holds a crawler's requests in a slot, as a row per request is several times slower.
Fetch = tuple[int, str, int, int]  # time, target, status and size

_BATCH_SIZE = 20_000
_MAX_REFERRERS = 5
_decode_fetches = msgspec.msgpack.Decoder(list[Fetch]).decode


class VisitorType(StrEnum):
    """The type of visitor whose hits a batch of paths counts."""

    PEOPLE = "people"
    ENGINES = "engines"
    OTHER_BOTS = "other bots"
    NOT_FOUND = "misses"  # People who got a 404. Each count comes with the most frequent referrers.


def pack_paths(paths: Mapping[str, Any]) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(paths), 1)


def unpack_paths(packed: bytes) -> dict[str, Any]:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=dict)


class TemporaryStore:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; PRAGMA cache_size = -2000;
            CREATE TABLE fetches (crawler, site, slot, claim, packed);
            CREATE TABLE paths (site, who, packed);
            CREATE TABLE misses (site, target, referrer);
            CREATE TABLE moves (claim PRIMARY KEY, crawler);
            """
        )

    def close(self) -> None:
        self._database.close()

    def add_fetches(self, fetches: Mapping[tuple[int, int, int, int], list[Fetch]]) -> None:
        """Store `fetches`, which are keyed by crawler, site, slot and claim."""
        rows = ((*key, msgspec.msgpack.encode(slot_fetches)) for key, slot_fetches in fetches.items())
        self._database.executemany("INSERT INTO fetches VALUES (?, ?, ?, ?, ?)", rows)

    def add_paths(self, site: int, visitor_type: VisitorType, hits: Mapping[str, int]) -> None:
        self._database.execute("INSERT INTO paths VALUES (?, ?, ?)", (site, visitor_type.value, pack_paths(hits)))

    def add_not_found_hits(self, not_found_hits: list[tuple[int, str, str]]) -> None:
        self._database.executemany("INSERT INTO misses VALUES (?, ?, ?)", not_found_hits)

    def move_site(self, old: int, new: int) -> None:
        for table in ("fetches", "paths", "misses"):
            self._database.execute(f"UPDATE {table} SET site = ? WHERE site = ?", (new, old))

    def reassign_claims(self, crawlers_by_claim: Iterable[tuple[int, int]]) -> None:
        self._database.executemany("INSERT INTO moves VALUES (?, ?)", crawlers_by_claim)
        self._database.execute(
            "UPDATE fetches SET crawler = moves.crawler FROM moves WHERE moves.claim = fetches.claim"
        )

    def iter_sorted_fetches(self) -> Iterator[tuple[int, int, list[Fetch], float]]:
        """Yield batches by crawler and site, each with the time before which that pair has no further requests."""
        self._database.execute("CREATE INDEX in_order ON fetches (crawler, site, slot)")
        rows = self._database.execute("SELECT crawler, site, slot, packed FROM fetches ORDER BY 1, 2, 3")
        for (crawler, site), group in groupby(rows, itemgetter(0, 1)):
            batch: list[Fetch] = []
            for _, _, slot, packed in group:
                if len(batch) >= _BATCH_SIZE:
                    yield crawler, site, batch, slot * SLOT_MILLISECONDS
                    batch = []
                batch += _decode_fetches(packed)
            yield crawler, site, batch, float("inf")

    def iter_packed_paths(self) -> Iterator[tuple[int, str, bytes]]:
        """Yield batches by site and VisitorType.

        A path can occur in several batches, except for NOT_FOUND, and its counts are then summed.
        """
        yield from self._database.execute("SELECT site, who, packed FROM paths")
        rows = self._database.execute(
            "SELECT site, target, referrer, count(*) FROM misses GROUP BY 1, 2, 3 ORDER BY 1, 2, 4 DESC"
        )
        for site, site_rows in groupby(rows, itemgetter(0)):
            not_found_hits = (
                (target, _sum_referrer_hits(group)) for target, group in groupby(site_rows, itemgetter(1))
            )
            while batch := dict(islice(not_found_hits, _BATCH_SIZE)):
                yield site, VisitorType.NOT_FOUND, pack_paths(batch)


def _sum_referrer_hits(rows: Iterable[Any]) -> tuple[int, list[str]]:
    total, referrers = 0, list[str]()
    for _, _, referrer, hits in rows:
        total += hits
        if referrer and len(referrers) < _MAX_REFERRERS:
            referrers.append(referrer)
    return total, referrers
