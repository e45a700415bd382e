import re

from crawler.records import Document
from crawler.serialization import unpack_text

# Exclude tokens that mix letters and digits, and long numbers: request ids and timestamps differ on every page.
WORDS = re.compile(r"\b[^\W\d]+\b")
WORDS_AND_NUMBERS = re.compile(r"\b(?:[^\W\d]+|(?<![.,:])\d{1,6}(?![.,:]\d))\b")
_MAX_WORDS = 200_000


class Vocabulary:
    """The words seen on a group of related pages."""

    def __init__(self, word_pattern: re.Pattern[str]) -> None:
        self._word_pattern = word_pattern
        self.redundant_page_count = 0
        self._words: set[str] = set()

    def record_page(self, document: Document, has_new_targets: bool = False) -> bool:
        """Add the words of `document`. Return whether it is redundant: no new words, and `has_new_targets` is false."""
        words = set(self._word_pattern.findall(f"{document.title} {unpack_text(document.text)}".lower()))
        is_redundant = not has_new_targets and words <= self._words
        if len(self._words) < _MAX_WORDS:
            self._words |= words
        self.redundant_page_count = self.redundant_page_count + 1 if is_redundant else 0
        return is_redundant
