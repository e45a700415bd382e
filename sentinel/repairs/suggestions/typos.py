"""Distinguish a typo from a different word."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum

from rapidfuzz import process
from rapidfuzz.distance import OSA

_NUMBERS = re.compile(r"\d+")
_WORDS = re.compile(r"[^\W\d_]+")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_MIN_WORD_LENGTH = 4
_MIN_LENGTH_FOR_TWO_EDITS = 9


class Typo(Enum):
    """The values are confidences. The last two types often produce another valid word."""

    LIKELY = 0.9  # one transposition, insertion or deletion
    AT_WORD_BOUNDARY = 0.8  # insertion or deletion of a word's first or last letter
    AMBIGUOUS = 0.6  # one substitution, or two edits


class TypoIndex:
    """Only texts with the same numbers are compared, as page 12 is no typo for page 13."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._buckets: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for text in texts:
            self._buckets[_extract_numbers(text), len(text)].append(text)

    def find_correction(self, misspelled: str) -> tuple[str, Typo] | None:
        """Return the unique nearest text to `misspelled`, if the difference looks like a typo."""
        numbers = _extract_numbers(misspelled)
        distances = {
            text: distance
            for length in range(len(misspelled) - 2, len(misspelled) + 3)
            for text, distance, _ in process.extract(
                misspelled, self._buckets.get((numbers, length), ()), scorer=OSA.distance, score_cutoff=2, limit=5
            )
        }
        nearest = [text for text, distance in distances.items() if distance == min(distances.values())]
        typo = classify_typo(misspelled, nearest[0]) if len(nearest) == 1 else None
        return (nearest[0], typo) if typo else None


def classify_typo(misspelled: str, intended: str) -> Typo | None:
    misspelled_words, intended_words = _WORDS.findall(misspelled), _WORDS.findall(intended)
    if "".join(misspelled_words) == "".join(intended_words):
        return Typo.LIKELY if misspelled != intended else None
    differing = [pair for pair in zip(misspelled_words, intended_words, strict=False) if pair[0] != pair[1]]
    if len(misspelled_words) != len(intended_words):
        return None
    distance = OSA.distance(misspelled, intended)
    for wrong, right in differing:
        swapped = sorted(wrong) == sorted(right)
        if len(right) < _MIN_WORD_LENGTH - swapped:
            return None
        short, long = sorted((wrong, right), key=len)
        if short in long and wrong not in (right[0] + right, right + right[-1]):
            return Typo.AT_WORD_BOUNDARY if distance == 1 else None  # `uninstall` is no typo for `install`.
        if OSA.distance(wrong, right) > 1 and len(right) < _MIN_LENGTH_FOR_TWO_EDITS:
            return None
    replaced = len(misspelled) == len(intended) and sorted(misspelled) != sorted(intended)
    return Typo.AMBIGUOUS if distance > 1 or replaced else Typo.LIKELY


def normalize_alphanumeric(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text.casefold())


def _extract_numbers(text: str) -> str:
    return " ".join(_NUMBERS.findall(text))
