"""The phrases that name each page, and their occurrences in other pages' prose."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, count

from crawler.prose import RESERVED_END, RESERVED_START
from sentinel.maps.structure.directories import get_last_segment
from sentinel.search.semantic.stop_words import STOP_WORDS

Phrase = tuple[str, ...]

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese have no spaces, so each character is a token.
_WORD = rf"[^\W{_UNSPACED}]+(?:['’]t\b)?"
# Reserved text and the end of a block or a clause are tokens too, so that no phrase spans them.
TOKEN = re.compile(rf"{_WORD}|[{_UNSPACED}]|{RESERVED_START}[^{RESERVED_END}]*|\n|[.,;:!?](?= )|[。、，]")
_TITLE_SEPARATOR = re.compile(r"\s+[-–—|·]\s+|:\s+|\s*[()]\s*")
_MAX_PHRASE_TOKENS = 10
_GENERIC_WORDS = STOP_WORDS | frozenset(
    "above back below click continue details go here home index learn link more next page prev previous read "  # noqa: SIM905
    "reading see source top up view".split()
)
# The weight of a name, in links that use it as their text.
_TITLE_WEIGHT, _TITLE_PART_WEIGHT, _SLUG_WEIGHT = 2.0, 1.0, 0.5


def tokenize_text(text: str) -> list[str]:
    return TOKEN.findall(text.replace("İ", "I").lower())  # The lowercase İ is two characters, and would split its word.


def parse_phrase(text: str) -> Phrase:
    """Return the tokens of `text`, or none if it cannot name a subject."""
    tokens = tokenize_text(text[:200].strip())
    while tokens and (tokens[0] in ("a", "an", "the") or not tokens[0][0].isalnum()):
        del tokens[0]
    has_subject = any(token not in _GENERIC_WORDS and not token.isdigit() and token[0].isalnum() for token in tokens)
    is_long_enough = sum(map(len, tokens)) >= (3 if text.isascii() else 2)
    # A large site has a million phrases, made of far fewer words.
    return (
        tuple(map(sys.intern, tokens)) if has_subject and is_long_enough and len(tokens) <= _MAX_PHRASE_TOKENS else ()
    )


def list_page_names(url: str, *titles: str) -> dict[Phrase, float]:
    """Return the phrases in a page's own `titles` and URL, with their weights."""
    slug = re.sub(r"\.\w+$", "", get_last_segment(url)) if "?" not in url else ""
    texts = [
        (slug.replace("_", " "), _SLUG_WEIGHT),
        *((part, _TITLE_PART_WEIGHT) for title in titles for part in _TITLE_SEPARATOR.split(title)),
        *((title, _TITLE_WEIGHT) for title in titles),
    ]
    names = {phrase: weight for text, weight in texts if (phrase := parse_phrase(text))}
    inflected = {(*phrase[:-1], sys.intern(_toggle_plural(phrase[-1]))): weight / 2 for phrase, weight in names.items()}
    return inflected | names


def _toggle_plural(word: str) -> str:
    if len(word) < 4 or not word.isascii():
        return word
    return word[:-1] if word.endswith("s") and not word.endswith("ss") else word + "s"


class PhraseIndex:
    def __init__(self) -> None:
        self.weights: defaultdict[Phrase, dict[int, float]] = defaultdict(dict)  # by the URL index of the named page
        self._prefixes: dict[Phrase, bool] = {}  # whether each is a whole phrase
        self._first_tokens: set[str] = set()

    def add_name(self, phrase: Phrase, page: int, weight: float) -> None:
        weights = self.weights[phrase]
        weights[page] = weights.get(page, 0) + weight

    def enable_phrase(self, phrase: Phrase) -> None:
        """Make `iter_matches` find `phrase`."""
        self._first_tokens.add(phrase[0])
        for length in range(1, len(phrase)):
            self._prefixes.setdefault(phrase[:length], False)
        self._prefixes[phrase] = True

    def iter_matches(self, tokens: list[str]) -> Iterator[tuple[int, Phrase]]:
        """Yield the start and phrase of each longest match. The time does not depend on the number of phrases."""
        prefixes, covered_end = self._prefixes, 0
        for start in compress(count(), map(self._first_tokens.__contains__, tokens)):
            longest: Phrase = ()
            phrase: Phrase = ()
            for token in tokens[start : start + _MAX_PHRASE_TOKENS]:
                if (is_whole := prefixes.get(phrase := (*phrase, token))) is None:
                    break
                if is_whole:
                    longest = phrase
            if longest and start + len(longest) > covered_end:
                covered_end = start + len(longest)
                yield start, longest
