"""A whole crawl as NumPy arrays: five bytes a link, where an object per link would not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crawler import limits
from crawler.records import LinkFlags, PageRole, ResourceType, SkipReason, Verdict
from sentinel.crawls.models import Crawl, Outlinks, Url, make_url_id
from sentinel.crawls.models.urls import DISTINCT_ROLES
from sentinel.crawls.store import bulk

IndexArray = NDArray[np.int32]
CodeArray = NDArray[np.uint8]
Mask = NDArray[np.bool_]

VERDICTS, KINDS, CAUSES, PAGE_ROLES = list(Verdict), list(ResourceType), list(SkipReason), list(PageRole)


@dataclass
class Anchors:
    """Anchor hashes: those present, prefixed with their page's URL index, and those that links expect."""

    present: NDArray[np.uint64]
    expected_link_indexes: NDArray[np.int64]  # indexes into the graph's links
    expected_anchor_hashes: NDArray[np.uint32]


@dataclass
class LinkGraph:
    """Arrays per URL are indexed by URL index. A URL's links are `starts[n]:starts[n + 1]`, in document order."""

    root: int
    verdicts: CodeArray  # indexes into VERDICTS, and so on
    kinds: CodeArray
    causes: CodeArray
    page_roles: CodeArray
    originals: IndexArray  # the page that a URL is merged into, or its own index
    generated: Mask  # whether only a template links to the URL
    internal: Mask
    in_sitemap: Mask
    secure: Mask  # https
    depths: IndexArray  # -1 if unreachable from the start page
    was_read: Mask  # whether the URL has an Outlinks row, even an empty one
    starts: NDArray[np.int64]
    targets: IndexArray
    roles: CodeArray
    anchors: Anchors

    def __len__(self) -> int:
        return len(self.verdicts)

    def has_verdict(self, *verdicts: Verdict) -> Mask:
        return np.array([member in verdicts for member in VERDICTS])[self.verdicts]

    def has_kind(self, *kinds: ResourceType) -> Mask:
        return np.array([member in kinds for member in KINDS])[self.kinds]

    def has_cause(self, cause: SkipReason) -> Mask:
        return np.asarray(self.causes == CAUSES.index(cause))

    def has_role(self, *roles: PageRole) -> Mask:
        return np.array([member in roles for member in PAGE_ROLES])[self.page_roles]

    @cached_property
    def pages(self) -> Mask:
        """Mask of the internal pages whose verdict is OK, or that belong to a drawing."""
        exists = self.has_verdict(Verdict.OK) | self.has_cause(SkipReason.IMPORTED)
        return self.internal & exists & self.has_kind(ResourceType.PAGE)

    @property
    def distinct_pages(self) -> Mask:
        """Mask of `pages` without duplicates, pagination and utility pages. Unlike `pages`, it follows the roles."""
        return self.pages & self.has_role(*DISTINCT_ROLES)

    @cached_property
    def sources(self) -> IndexArray:
        """The source URL index of each link."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @cached_property
    def chains(self) -> tuple[IndexArray, IndexArray, Mask]:
        """Per URL: the final URL index, the redirect count, and whether any redirect sets a fragment."""
        redirects = np.flatnonzero(self.has_verdict(Verdict.REDIRECT) & (np.diff(self.starts) > 0))
        next_hops = np.arange(len(self), dtype=np.int32)
        next_hops[redirects] = self.targets[self.starts[redirects]]
        has_fragment = np.zeros(len(self), bool)
        has_fragment[redirects] = self.roles[self.starts[redirects]] & LinkFlags.NEW_FRAGMENT != 0
        finals, hops = np.arange(len(self), dtype=np.int32), np.zeros(len(self), np.int32)
        anchored = np.zeros(len(self), bool)
        for _ in range(limits.REDIRECTS + 2):
            redirects = redirects[next_hops[finals[redirects]] != finals[redirects]]
            anchored[redirects] |= has_fragment[finals[redirects]]
            finals[redirects] = next_hops[finals[redirects]]
            hops[redirects] += 1
        return finals, hops, anchored

    @property
    def finals(self) -> IndexArray:
        return self.chains[0]


def load_graph(crawl: Crawl) -> LinkGraph:
    # Load links before URLs: in a running crawl, every URL that they reference is then already stored.
    parsed_indexes: list[int] = []
    counts: list[int] = []
    targets, roles = bytearray(), bytearray()
    fragments, anchors = _PackedKeys(), _PackedKeys()
    for rows in bulk.scan_rows(Outlinks, crawl, ("targets", "roles", "fragment_keys", "anchor_keys")):
        for url_index, row_targets, row_roles, row_fragments, row_anchors in rows:
            parsed_indexes.append(url_index)
            counts.append(len(row_roles))
            fragments.add(len(roles), row_fragments, 8)
            anchors.add(url_index, row_anchors, 4)
            targets += row_targets
            roles += row_roles
    attributes = _load_url_attributes(crawl)
    was_read, starts = np.zeros(len(attributes), bool), np.zeros(len(attributes) + 1, np.int64)
    was_read[parsed_indexes] = True
    starts[1:][parsed_indexes] = counts
    expected = fragments.get_values().reshape(-1, 2)
    present = anchors.get_owners().astype(np.uint64) << np.uint64(32) | anchors.get_values()
    return LinkGraph(
        root=crawl.root or 0,
        verdicts=attributes[:, 0].astype(np.uint8),
        kinds=attributes[:, 1].astype(np.uint8),
        causes=attributes[:, 2].astype(np.uint8),
        page_roles=attributes[:, 7].astype(np.uint8),
        originals=np.where(attributes[:, 8] < 0, np.arange(len(attributes), dtype=np.int32), attributes[:, 8]),
        generated=attributes[:, 9].astype(bool),
        internal=attributes[:, 3].astype(bool),
        in_sitemap=attributes[:, 4].astype(bool),
        secure=attributes[:, 5].astype(bool),
        depths=attributes[:, 6].copy(),
        was_read=was_read,
        starts=starts.cumsum(),
        targets=np.frombuffer(targets, np.int32),
        roles=np.frombuffer(roles, np.uint8),
        anchors=Anchors(present, fragments.get_owners() + expected[:, 0], expected[:, 1]),
    )


class _PackedKeys:
    """Packed arrays of many rows, with the row that each entry came from."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._owners: list[int] = []
        self._counts: list[int] = []

    def add(self, owner: int, packed: bytes, entry_size: int) -> None:
        if packed:
            self._bytes += packed
            self._owners.append(owner)
            self._counts.append(len(packed) // entry_size)

    def get_values(self) -> NDArray[np.uint32]:
        return np.frombuffer(self._bytes, np.uint32)

    def get_owners(self) -> NDArray[np.int64]:
        return np.repeat(np.array(self._owners, np.int64), self._counts)


def _load_url_attributes(crawl: Crawl) -> IndexArray:
    verdicts, kinds, causes, roles = (
        {str(member): code for code, member in enumerate(names)} for names in (VERDICTS, KINDS, CAUSES, PAGE_ROLES)
    )
    base_id = make_url_id(crawl.pk, 0)
    columns = (
        "verdict",
        "kind",
        "cause",
        "internal",
        "in_sitemap",
        "url",
        "depth",
        "role",
        "original_id",
        "generation",
    )
    parts = [np.zeros((0, len(columns)), np.int32)]
    for rows in bulk.scan_rows(Url, crawl, columns):
        attributes = [
            (
                verdicts[verdict],
                kinds[kind],
                causes[cause],
                internal,
                in_sitemap,
                url[:6] == "https:",
                -1 if depth is None else depth,
                roles[role],
                -1 if original_id is None else original_id - base_id,
                generation,
            )
            for _, verdict, kind, cause, internal, in_sitemap, url, depth, role, original_id, generation in rows
        ]
        parts.append(np.array(attributes, np.int32))
    return np.concatenate(parts)


_LINKS_PER_CHUNK = 1_000_000


def iter_link_chunks(graph: LinkGraph) -> Iterator[tuple[IndexArray, IndexArray, CodeArray]]:
    """Yield sources, targets and flags in document order, in chunks that keep temporary arrays small."""
    start_index = 0
    while start_index < len(graph):
        end_index = min(int(graph.starts.searchsorted(graph.starts[start_index] + _LINKS_PER_CHUNK)), len(graph))
        starts = graph.starts[start_index : end_index + 1]
        links = slice(starts[0], starts[-1])
        yield (
            np.repeat(np.arange(start_index, end_index, dtype=np.int32), np.diff(starts)),
            graph.targets[links],
            graph.roles[links],
        )
        start_index = end_index


def sort_distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the distinct non-negative `keys` in order. For millions, the hash table of np.unique is far slower."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=-1) != 0)
