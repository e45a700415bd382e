"""Decides which links belong in each listing."""

import numpy as np
from numpy.typing import NDArray

from crawler.records import MEDIA_RESOURCE_TYPES, LinkFlags, PageRole, ResourceType, SkipReason, Verdict
from crawler.serialization import ANY_ANCHOR, hash_anchor
from sentinel.crawls.models import Crawl, ListEntry, Listing
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import LinkGraph, Mask
from sentinel.crawls.store.link_metrics import Scores
from sentinel.crawls.store.listed_rows import ListedRowWriter
from sentinel.crawls.store.redundancy import find_redundant_links
from sentinel.crawls.store.totals import ListingTotals

Transaction = bulk.Transaction

_SOURCES_PER_CHUNK, _LINKS_PER_CHUNK = 4000, 500_000
_NO_ANCHOR = hash_anchor("")


def update_listings(
    crawl: Crawl, graph: LinkGraph, ranks: Scores | None, transaction: Transaction, writer: ListedRowWriter | None
) -> dict[str, dict[str, int]]:
    """Update ListedLink and ListedUrl, and return the link count and URL count of each listing."""
    writer = writer or ListedRowWriter(crawl, transaction)
    rules = _ListingRules(graph)
    totals = ListingTotals(graph, ranks)
    entry_count = ListEntry.objects.of(crawl).count() if crawl.is_list_crawl else 0
    start_index = 0
    while start_index < len(graph):
        end_index = int(graph.starts.searchsorted(graph.starts[start_index] + _LINKS_PER_CHUNK))
        end_index = min(end_index, start_index + _SOURCES_PER_CHUNK, len(graph))
        tables = []
        for listing, (indexes, anchors) in rules.select_links(*graph.starts[[start_index, end_index]]).items():
            sources, targets = graph.starts.searchsorted(indexes, "right") - 1, graph.targets[indexes]
            codes, positions = np.full(len(indexes), Listing.values.index(listing)), indexes - graph.starts[sources]
            tables.append(np.column_stack([sources, codes, targets, graph.finals[targets], anchors, positions]))
            totals.add(listing, sources, targets)
        for listing, entries in rules.select_list_entries(start_index, min(end_index, entry_count)).items():
            columns = (entries, Listing.values.index(listing), entries, graph.finals[entries], _NO_ANCHOR, 0)
            tables.append(np.column_stack(np.broadcast_arrays(*columns)))
            totals.add(listing, entries, entries.astype(np.int32))
        writer.sync_rows(start_index, end_index, np.concatenate(tables))
        start_index = end_index
    writer.delete_unused_sets()
    return totals.save(crawl, transaction)


class _ListingRules:
    def __init__(self, graph: LinkGraph) -> None:
        self._graph = graph
        finals = graph.finals
        is_endpoint = graph.has_role(PageRole.MACHINE) | graph.has_cause(SkipReason.SAMPLED)
        is_media = graph.has_kind(*MEDIA_RESOURCE_TYPES) & ~is_endpoint
        self._by_target: dict[str, Mask] = {
            Listing.BROKEN.value: graph.has_verdict(Verdict.BROKEN)[finals],
            Listing.UNSURE.value: graph.has_verdict(Verdict.UNSURE)[finals],
            Listing.REDIRECT.value: graph.chains[1] > 0,
            Listing.MEDIA.value: is_media[finals],
        }
        self._missing_links, self._missing_keys = _find_missing_anchors(graph)
        self._redundant_keys: dict[str, NDArray[np.int64]] = {}
        if (graph.pages & ~graph.distinct_pages).any():
            for listing, (indexes, anchors) in self._match_links(0, len(graph.targets)).items():
                if listing != Listing.THIRD_PARTY:  # Every URL that loads a third party exposes its visitors.
                    is_redundant = find_redundant_links(graph, indexes, anchors)
                    self._redundant_keys[listing] = np.sort((indexes << 32 | anchors)[is_redundant])

    def select_links(self, start: int, end: int) -> dict[str, tuple[NDArray[np.int64], NDArray[np.uint32]]]:
        """Return, per listing, the link indexes from `start` to `end` that are listed, and their anchor hashes."""
        listed = {}
        for listing, (indexes, anchors) in self._match_links(start, end).items():
            keys, redundant_keys = indexes << 32 | anchors, self._redundant_keys.get(listing, indexes[:0])
            is_listed = redundant_keys.searchsorted(keys) == redundant_keys.searchsorted(keys, "right")
            listed[listing] = indexes[is_listed], anchors[is_listed]
        return listed

    def select_list_entries(self, start: int, end: int) -> dict[str, NDArray[np.intp]]:
        """Return, per listing, the URL indexes from `start` to `end` that a link to them would put in it."""
        masks = self._by_target.items() if start < end else ()
        return {listing: start + np.flatnonzero(mask[start:end]) for listing, mask in masks}

    def _match_links(self, start: int, end: int) -> dict[str, tuple[NDArray[np.int64], NDArray[np.uint32]]]:
        graph = self._graph
        targets, roles = graph.targets[start:end], graph.roles[start:end]
        on_page = roles & LinkFlags.REDIRECT == 0
        indexes_by_listing = {
            listing: start + np.flatnonzero(mask[targets] & on_page) for listing, mask in self._by_target.items()
        }
        embeds = start + np.flatnonzero(roles & LinkFlags.EMBED)
        loaded = graph.targets[embeds]
        from_https = graph.secure[graph.starts.searchsorted(embeds, "right") - 1]
        indexes_by_listing[Listing.INSECURE.value] = embeds[
            from_https & ~(graph.secure[loaded] & graph.secure[graph.finals[loaded]])
        ]
        indexes_by_listing[Listing.THIRD_PARTY.value] = embeds[~graph.internal[graph.finals[loaded]]]
        listed = {
            listing: (indexes, np.full(len(indexes), _NO_ANCHOR, np.uint32))
            for listing, indexes in indexes_by_listing.items()
        }
        missing = slice(*self._missing_links.searchsorted([start, end]))
        listed[Listing.ANCHOR.value] = self._missing_links[missing], self._missing_keys[missing]
        return listed


def _find_missing_anchors(graph: LinkGraph) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    links, keys = graph.anchors.expected_link_indexes, graph.anchors.expected_anchor_hashes
    targets = graph.targets[links]
    pages = graph.finals[targets]
    present = np.sort(graph.anchors.present)
    checkable = graph.was_read & graph.has_kind(ResourceType.PAGE) & graph.has_verdict(Verdict.OK)
    checkable[present[present.astype(np.uint32) == hash_anchor(ANY_ANCHOR)] >> np.uint64(32)] = False
    present = np.append(present, np.uint64(2**64 - 1))
    expected = pages.astype(np.uint64) << np.uint64(32) | keys
    missing = checkable[pages] & ~graph.chains[2][targets] & (present[present.searchsorted(expected)] != expected)
    order = np.argsort(links[missing], kind="stable")
    return links[missing][order], keys[missing][order]
