"""Evaluates a query against a page, and returns the matching spans."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache

from crawler.query.nodes import And, Chain, Not, Or, ProximityOperator, Query, Term
from crawler.query.normalization import SYMBOLS, VOICING_MARKS, is_kana, is_symbol, normalize_text, normalize_url_text

Span = tuple[int, int]  # offsets in a passage's normalized text

_GAP = rb" ++(?:[%b][^ \n]*+ ++)*+" % re.escape(SYMBOLS)  # `Java™ platform` holds the phrase "java platform".
_UNVOICED = rb"(?!  (?:%b) )" % b"|".join(VOICING_MARKS)
_BYTE_CLASSES = bytes(ord(" " if byte in b" \n" else "#" if byte in SYMBOLS else "w") for byte in range(256))
_FIELD_DISTANCE = 1 << 32


class Passage:
    """The searchable form of a page: its title, then its text. No phrase or NEAR match spans both."""

    def __init__(self, url: str, title: str, text: str) -> None:
        self.url, self.title, self.text = url, title, text
        self.folded_title = normalize_text(title) + b"\n"
        self.text_start = len(self.folded_title)

    @cached_property
    def folded(self) -> bytes:
        return self.folded_title + normalize_text(self.text)

    def find_occurrences(self, term: Term) -> list[Span]:
        folded = self.folded_title if term.field == "title" else self.folded
        return [(match.start(), match.end(1)) for match in _compile_term(term).finditer(folded)]

    def get_word_indexes(self, offsets: set[int]) -> dict[int, int]:
        """Return the number of words that start before each of `offsets`. Symbols are not counted."""
        word_indexes, word_count, previous = {}, 0, 0
        for offset in sorted(offsets):
            word_count += self._byte_classes.count(b" w", previous, offset + 1)
            word_indexes[offset], previous = word_count + (_FIELD_DISTANCE if offset >= self.text_start else 0), offset
        return word_indexes

    @cached_property
    def _byte_classes(self) -> bytes:
        return b" " + self.folded.translate(_BYTE_CLASSES)


def evaluate_query(query: Query, passage: Passage) -> list[Span] | None:
    """Return the sorted spans at which `query` matches `passage`, or None. A match by `url:` or NOT has no spans."""
    if isinstance(query, Term):
        if query.field == "url":
            return [] if _compile_term(query).search(normalize_url_text(passage.url)) else None
        return passage.find_occurrences(query) or None
    if isinstance(query, Not):
        if isinstance(query.part, Not):
            return evaluate_query(query.part.part, passage)
        return [] if evaluate_query(query.part, passage) is None else None
    span_lists = []
    for part in query.parts:
        if (spans := evaluate_query(part, passage)) is not None:
            span_lists.append(spans)
        elif not isinstance(query, Or):
            return None
    if isinstance(query, And | Or):
        return _merge_spans(span_lists) if span_lists else None
    return _evaluate_chain(query, span_lists, passage)


def _merge_spans(lists: list[list[Span]]) -> list[Span]:
    return lists[0] if len(lists) == 1 else sorted(set().union(*lists))


def _evaluate_chain(chain: Chain, span_lists: list[list[Span]], passage: Passage) -> list[Span] | None:
    """Return the spans that belong to a complete match of `chain`, using a forward and a backward pass."""
    for index, link in enumerate(chain.links):
        span_lists[index + 1] = _filter_linked_spans(
            span_lists[index + 1], span_lists[index], link, link.operator == "AFTER", passage
        )
        if not span_lists[index + 1]:
            return None
    for index, link in reversed(list(enumerate(chain.links))):
        span_lists[index] = _filter_linked_spans(
            span_lists[index], span_lists[index + 1], link, link.operator == "BEFORE", passage
        )
    return _merge_spans(span_lists)


def _filter_linked_spans(
    spans: list[Span], others: list[Span], link: ProximityOperator, must_precede: bool, passage: Passage
) -> list[Span]:
    """Return the `spans` that satisfy `link` with one of `others`. With `must_precede`, they must come before it."""
    starts, ends = [start for start, _ in others], sorted(end for _, end in others)
    if link.operator != "NEAR":
        return [span for span in spans if (span[1] <= starts[-1] if must_precede else span[0] >= ends[0])]
    word_indexes = passage.get_word_indexes({offset for span in spans + others for offset in span})

    def is_near(start: int, end: int) -> bool:
        following, preceding = bisect_left(starts, end), bisect_right(ends, start) - 1
        return (following < len(starts) and word_indexes[starts[following]] - word_indexes[end] < link.distance) or (
            preceding >= 0 and word_indexes[start] - word_indexes[ends[preceding]] < link.distance
        )

    return [span for span in spans if is_near(*span)]


@lru_cache(maxsize=1024)
def _compile_term(term: Term) -> re.Pattern[bytes]:
    # Start with a literal, which `re` finds quickly, and use a lookahead for the rest, so that phrases may overlap.
    first = re.escape(term.tokens[0])
    rest = b"".join((b" ++" if is_symbol(token) else _GAP) + re.escape(token) for token in term.tokens[1:])
    ending = rb"[^ \n]*+" if term.prefix else rb"(?![^ \n])"
    ending += _UNVOICED * is_kana(term.tokens[-1])
    return re.compile(rb"%b(?<![^ \n]%b)(?=(%b%b))" % (first, first, rest, ending))
