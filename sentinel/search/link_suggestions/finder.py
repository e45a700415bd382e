"""Finds and ranks the suggestions, in time linear in the site's text and links."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from crawler.prose import remove_markers
from crawler.records import LinkFlags, PageRole
from sentinel.crawls.models import Crawl, Page, Url, make_url_id
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph_storage import load_stored_graph
from sentinel.crawls.store.links import iter_page_links
from sentinel.maps.structure.current import get_current_structure
from sentinel.maps.structure.titles import Boilerplate
from sentinel.reports.definition import Row
from sentinel.search.link_suggestions.phrases import (
    TOKEN,
    Phrase,
    PhraseIndex,
    list_page_names,
    parse_phrase,
    tokenize_text,
)
from sentinel.search.link_suggestions.prose_store import ProseStore
from sentinel.search.link_suggestions.relatedness import PageVectors
from sentinel.search.link_suggestions.targets import NEEDS, SiteLinks, pack_links

_MAX_SUGGESTIONS = 5  # per target
_MAX_MENTIONS = 200  # pages per phrase; a phrase on more pages says little about any of them
_MIN_PHRASE_SHARE = 0.25  # of a phrase's weight that must belong to a page for the phrase to name it
_MAX_CONTEXT_REPEATS = 3  # pages with the same words around a mention; more make it part of the template
_SAMPLED_PAGES = 2000
_MIN_SCORE = 0.025
_CONTEXT_LENGTH = 90


class _Mentions(NamedTuple):
    """Parallel arrays with an entry per source page, phrase and page that the phrase names."""

    sources: np.ndarray
    targets: np.ndarray
    starts: np.ndarray  # token indexes of the first occurrence
    lengths: np.ndarray
    strengths: np.ndarray  # how surely the phrase refers to the target


def find_link_suggestions(crawl: Crawl) -> Iterator[Row]:
    """Yield the columns of each LinkSuggestion: the neediest targets first, and each target's sources by score."""
    structure, _ = get_current_structure(crawl, wait=True)
    if structure is None or crawl.is_list_crawl:
        return
    links = SiteLinks(load_stored_graph(crawl))
    needs = links.find_needs()
    for rows in bulk.scan_rows(Page, crawl, ("noindex",)):
        for index in (index for index, is_noindex in rows if is_noindex and not links.graph.in_sitemap[index]):
            needs.pop(index, None)
    if not needs:
        return
    phrases = _build_phrase_index(crawl, links, structure.boilerplate)
    with TemporaryFile() as file:
        store = ProseStore(crawl, links.is_page, file)
        sample = store.url_indexes[:: len(store.url_indexes) // _SAMPLED_PAGES + 1]
        vectors = PageVectors(len(links.graph), (tokenize_text(store.read_prose(index)) for index in sample))
        if (mentions := _find_mentions(store, phrases, vectors, links, needs)) is None:
            return
        del phrases  # the largest structure
        positions, scores = _rank_mentions(mentions, vectors, links, needs)
        excerpts = _read_excerpts(store, mentions, positions)
    for position, score in zip(positions, scores, strict=True):
        source, target = int(mentions.sources[position]), int(mentions.targets[position])
        yield {
            "kind": needs[target],
            "source_id": make_url_id(crawl.pk, source),
            "target_id": make_url_id(crawl.pk, target),
            "score": round(score, 3),
            "content_inlinks": int(links.content_inlinks[target]),
            **dict(zip(("before", "text", "after"), excerpts[position], strict=True)),
        }


def _build_phrase_index(crawl: Crawl, links: SiteLinks, boilerplate: Boilerplate) -> PhraseIndex:
    """Name each page by its title, heading and URL, and by the texts of the content links to it."""
    phrases, is_page, destinations = PhraseIndex(), links.is_page.tolist(), links.destinations.tolist()
    headings = dict(chain.from_iterable(bulk.scan_rows(Page, crawl, ("heading",))))
    for index, url, title in chain.from_iterable(bulk.scan_rows(Url, crawl, ("url", "title"))):
        if is_page[index]:
            titles = (boilerplate.build_label(text, url, "ok") for text in (title, headings.get(index)) if text)
            for phrase, weight in list_page_names(url, *titles).items():
                phrases.add_name(phrase, index, weight)
    parse_link_text = lru_cache(maxsize=100_000)(parse_phrase)
    for page in iter_page_links(crawl):
        for target, flags, text in zip(*page[1:4], strict=True) if is_page[page.source] else ():
            if flags & LinkFlags.CONTENT and is_page[destinations[target]] and (phrase := parse_link_text(text)):
                phrases.add_name(phrase, destinations[target], 1)
    return phrases


def _find_mentions(
    store: ProseStore, phrases: PhraseIndex, vectors: PageVectors, links: SiteLinks, needs: dict[int, str]
) -> _Mentions | None:
    """Read each page once, to find the phrases in it and to add it to `vectors`."""
    for phrase in phrases.weights:
        phrases.enable_phrase(phrase)
    graph = links.graph
    # A listing's text is generated from its entries, and a link from an unreachable page helps no visitor.
    is_source = (graph.depths >= 0) & (~graph.has_role(PageRole.LISTING) | (np.arange(len(graph)) == graph.root))
    occurrences: defaultdict[Phrase, array[int]] = defaultdict(lambda: array("q"))
    page_counts: Counter[Phrase] = Counter()
    for source in store.url_indexes:
        vectors.add_page(source, tokens := tokenize_text(store.read_prose(source)))
        starts: defaultdict[Phrase, list[int]] = defaultdict(list)
        for start, phrase in phrases.iter_matches(tokens) if is_source[source] else ():
            starts[phrase].append(start)
        for phrase, (start, *later_starts) in starts.items():
            page_counts[phrase] += 1
            if page_counts[phrase] <= _MAX_MENTIONS:
                context = _hash_context(tokens, start, start + len(phrase))
                occurrences[phrase].extend((source, start, 1 + len(later_starts), context))
    columns = []
    for phrase, values in occurrences.items():
        weights = phrases.weights[phrase]
        total = sum(weights.values())
        targets = [page for page, weight in weights.items() if page in needs and weight >= _MIN_PHRASE_SHARE * total]
        rows = list(zip(*[iter(values)] * 4, strict=True)) if targets else []
        repeats = Counter(row[3] for row in rows)
        # The share of a phrase's uses that are links or titles shows whether it is a name or an ordinary word.
        linked_share = total / (total + page_counts[phrase])
        for target in targets:
            strength = weights[target] / (total + 0.5) * linked_share**0.5 * min(len(phrase) + 2, 5) / 5
            if strength < _MIN_SCORE:  # A score is never above its strength.
                continue
            columns.append(
                np.array(
                    [
                        (source, target, start, len(phrase), strength * (1 - 0.3 / count))
                        for source, start, count, context in rows
                        if repeats[context] <= _MAX_CONTEXT_REPEATS and source != target and source not in weights
                    ]
                ).reshape(-1, 5)
            )
    table = np.concatenate([np.zeros((0, 5)), *columns])
    sources, targets_column, starts_column, lengths = table[:, :4].astype(np.int64).T
    is_missing = ~links.contains_links(sources, targets_column)
    mentions = (column[is_missing] for column in (sources, targets_column, starts_column, lengths, table[:, 4]))
    return _Mentions(*mentions) if is_missing.any() else None


def _hash_context(tokens: list[str], start: int, end: int) -> int:
    """Hash the tokens next to `tokens[start:end]` in the same block."""
    before, after = " ".join(tokens[max(start - 6, 0) : start]), " ".join(tokens[end : end + 6])
    return hash((before.rpartition("\n")[2], after.partition("\n")[0]))


def _rank_mentions(
    mentions: _Mentions, vectors: PageVectors, links: SiteLinks, needs: dict[int, str]
) -> tuple[list[int], list[float]]:
    """Return the positions in `mentions` of the suggestions, in the order of the report, and their scores."""
    cosines = vectors.compute_cosines(mentions.sources, mentions.targets)
    links_back = links.contains_links(mentions.targets, mentions.sources)
    relatedness = np.minimum(0.3 + 0.7 * np.sqrt(cosines) + 0.2 * links_back, 1)
    scores = mentions.strengths * relatedness
    order = np.argsort(-scores, kind="stable")
    _, first_positions = np.unique(pack_links(mentions.sources, mentions.targets)[order], return_index=True)
    order = order[np.sort(first_positions)]
    by_target: defaultdict[int, list[int]] = defaultdict(list)
    used_words = set()
    for position in order[scores[order] >= _MIN_SCORE].tolist():
        target_positions = by_target[int(mentions.targets[position])]
        words = (int(mentions.sources[position]), int(mentions.starts[position]))
        if len(target_positions) < _MAX_SUGGESTIONS and words not in used_words:
            target_positions.append(position)
            used_words.add(words)
    targets = sorted(by_target, key=lambda target: NEEDS.index(needs[target]))
    positions = [position for target in targets for position in by_target[target]]
    return positions, scores[positions].tolist()


def _read_excerpts(store: ProseStore, mentions: _Mentions, positions: list[int]) -> dict[int, tuple[str, str, str]]:
    """Return the words of each mention as the page spells them, with the text before and after."""
    by_source: defaultdict[int, list[int]] = defaultdict(list)
    for position in positions:
        by_source[int(mentions.sources[position])].append(position)
    excerpts = {}
    for source, source_positions in by_source.items():
        prose = store.read_prose(source)
        token_count = int((mentions.starts[source_positions] + mentions.lengths[source_positions]).max())
        spans = [match.span() for match in islice(TOKEN.finditer(prose), token_count)]
        for position in source_positions:
            first = mentions.starts[position]
            start, end = spans[first][0], spans[first + mentions.lengths[position] - 1][1]
            before = prose[max(start - _CONTEXT_LENGTH, 0) : start].rpartition("\n")[2]
            after = prose[end : end + _CONTEXT_LENGTH].partition("\n")[0]
            before = "…" + re.sub(r"^\S{0,20} ", "", before) if len(before) == _CONTEXT_LENGTH else before
            after = re.sub(r" \S{0,20}$", "", after) + "…" if len(after) == _CONTEXT_LENGTH else after
            excerpts[position] = remove_markers(before), remove_markers(prose[start:end])[:200], remove_markers(after)
    return excerpts
