"""Builds the excerpt of a page that best shows why it matched."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, pairwise

from msgspec import Struct

from crawler.query.evaluator import Passage, Span
from crawler.query.normalization import get_normalized_length, normalize_text

_LENGTH = 220
_CONTEXT_LENGTH = 60
_MAX_WORD_LENGTH = 25
_MAX_SCORED_MATCHES = 500
_MAX_CANDIDATES = 12
_STEPS = (16384, 2048, 256, 64, 16, 4, 1)


class Snippet(Struct, frozen=True):
    text: str
    marks: list[Span] = []  # in characters of `text`

    @property
    def segments(self) -> list[tuple[str, bool]]:
        """Return the consecutive segments of the text, each with whether it is highlighted."""
        edges = [0, *(edge for mark in self.marks for edge in mark), len(self.text)]
        return [(self.text[start:end], bool(index % 2)) for index, (start, end) in enumerate(pairwise(edges))]


def build_snippet(
    passage: Passage, spans: list[Span], is_boilerplate: Callable[[Span], bool] = lambda span: False
) -> Snippet:
    """Return the excerpt of `passage` with the most distinct matches among `spans`.

    It does not start in text that `is_boilerplate` selects, unless only such text matches.
    """
    in_text = spans[bisect_left(spans, (passage.text_start, 0)) :]
    if not in_text:
        return mark_title(passage, spans) if spans else build_excerpt(passage, [], 0)

    indexes_by_match: dict[bytes, list[int]] = {}  # keyed by the matched text
    for index, (first, last) in enumerate(in_text[:_MAX_SCORED_MATCHES]):
        indexes_by_match.setdefault(passage.folded[first:last], []).append(index)

    def compute_score(index: int) -> tuple[bool, int]:
        nearby = in_text[index : bisect_left(in_text, (in_text[index][0] + _LENGTH - _CONTEXT_LENGTH, 0))]
        return not is_boilerplate(in_text[index]), len({passage.folded[first:last] for first, last in nearby})

    # The rarest matches are the most informative, so they are the candidates, each with its preceding match.
    candidates = [index for indexes in sorted(indexes_by_match.values(), key=len) for index in indexes][
        :_MAX_CANDIDATES
    ]
    candidates += [
        index - 1
        for index in candidates
        if index and in_text[index][1] - in_text[index - 1][0] < _LENGTH - _CONTEXT_LENGTH
    ]
    best = max(dict.fromkeys(candidates), key=compute_score)
    original_offset, offset = _get_original_offset(passage, in_text[best][0])
    start = max(0, original_offset - _CONTEXT_LENGTH)
    if start:
        start = passage.text.find(" ", start - 1, min(original_offset, start + _MAX_WORD_LENGTH)) + 1 or start
    offset -= len(normalize_text(passage.text[start:original_offset]))
    while is_boilerplate((offset, offset)) and (following := passage.text.find(" ", start, original_offset) + 1):
        start, offset = following, offset + len(normalize_text(passage.text[start:following]))
    return _extract_window(passage.text, in_text, start, offset)


def mark_title(passage: Passage, spans: list[Span]) -> Snippet:
    return Snippet(passage.title, _compute_marks(passage.title, 0, spans))


def build_excerpt(passage: Passage, spans: list[Span], start: int) -> Snippet:
    """Return the excerpt of `passage` that begins at the character offset `start`."""
    return _extract_window(passage.text, spans, start, passage.text_start + len(normalize_text(passage.text[:start])))


def _extract_window(text: str, spans: list[Span], start: int, offset: int) -> Snippet:
    """Return the excerpt of `text` from `start`, ending at a space if possible. `offset` is the normalized `start`."""
    end = start + _LENGTH
    if end < len(text) and (space := text.rfind(" ", end - _MAX_WORD_LENGTH, end + 1)) > 0:
        end = space
    prefix = "… " if start else ""
    marks = _compute_marks(text[start:end], offset, spans)
    window = prefix + text[start:end] + (" …" if end < len(text) else "")
    return Snippet(window, [(first + len(prefix), last + len(prefix)) for first, last in marks])


def _get_original_offset(passage: Passage, offset: int) -> tuple[int, int]:
    """Return the original offset of the character at the normalized `offset`, and its normalized start."""
    original_offset, normalized_offset = 0, passage.text_start
    for step in _STEPS:
        while (
            original_offset < len(passage.text)
            and normalized_offset
            + (size := len(normalize_text(passage.text[original_offset : original_offset + step])))
            <= offset
        ):
            original_offset, normalized_offset = original_offset + step, normalized_offset + size
    return original_offset, normalized_offset


def _compute_marks(text: str, offset: int, spans: list[Span]) -> list[Span]:
    """Convert `spans` to merged character ranges of `text`, which starts at the normalized `offset`."""
    edges = list(accumulate(map(get_normalized_length, text), initial=offset))
    marks: list[Span] = []
    for start, end in spans[bisect_left(spans, (offset, 0)) : bisect_left(spans, (edges[-1], 0))]:
        first = bisect_right(edges, start) - 1
        last = min(len(text), max(bisect_left(edges, end), bisect_right(edges, end) - 1))
        if marks and first <= marks[-1][1]:
            first, last = marks[-1][0], max(last, marks.pop()[1])
        marks.append((first, last))
    return marks
