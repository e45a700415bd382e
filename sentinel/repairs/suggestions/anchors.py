"""Suggest a replacement for a missing anchor."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote

from sentinel.repairs.suggestions.records import Suggestion
from sentinel.repairs.suggestions.typos import TypoIndex, normalize_alphanumeric

_MIN_NAME_LENGTH = 4
_MIN_REMAINDER_LENGTH = 8
_MAX_ANCHORS = 5000


def append_fragment(url: str, anchor: str) -> str:
    return f"{url}#{quote(anchor, safe='!$&()*+,/:;=?@[]')}"


class AnchorIndex:
    """The anchors of one page."""

    def __init__(self, url: str, anchors: Iterable[str]) -> None:
        self._url = url
        self._by_letters: defaultdict[str, list[str]] = defaultdict(list)
        self._by_lower_case = {anchor.casefold(): anchor for anchor in anchors}
        for anchor in self._by_lower_case.values():
            self._by_letters[normalize_alphanumeric(anchor)].append(anchor)

    @cached_property
    def _typo_index(self) -> TypoIndex:
        return TypoIndex(self._by_lower_case)

    def suggest_anchors(self, missing: str) -> list[Suggestion]:
        if anchor := self._by_lower_case.get(missing.casefold()):
            return self._build_suggestions(anchor, "The page has this anchor in another letter case.", 0.97)
        if match := self._typo_index.find_correction(missing.casefold()):
            return self._build_suggestions(
                self._by_lower_case[match[0]], "It looks like a typo for this anchor.", match[1].value
            )
        normalized = normalize_alphanumeric(missing)
        if len(normalized) < _MIN_NAME_LENGTH or len(self._by_letters) > _MAX_ANCHORS:
            return []
        if len(same := self._by_letters.get(normalized, [])) == 1:
            return self._build_suggestions(same[0], "The page has this anchor with other punctuation.", 0.8)
        related = [
            anchor
            for name, anchors in self._by_letters.items()
            if _is_affix_variant(name, normalized)
            for anchor in anchors
        ]
        return (
            self._build_suggestions(related[0], "It is the page's only anchor with such a name.", 0.6)
            if len(related) == 1
            else []
        )

    def _build_suggestions(self, anchor: str, reason: str, confidence: float) -> list[Suggestion]:
        return [Suggestion(append_fragment(self._url, anchor), reason, confidence)]


def _is_affix_variant(name: str, other: str) -> bool:
    """Return whether `name` and `other` differ by an affix: `install` and `installation`, not `step1` and `step12`."""
    short, long = sorted((name, other), key=len)
    rest = long.removeprefix(short) if long.startswith(short) else long.removesuffix(short)
    is_distinctive = short == other or len(short) >= _MIN_REMAINDER_LENGTH  # `path` is no replacement for `pathinfo`.
    return is_distinctive and 2 * len(short) >= len(long) and rest != long and rest.isalpha()
