"""Detection of boilerplate: token sequences that many pages of a site share, such as menus and footers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from crawler.query import Passage
from crawler.query.evaluator import Span

_MIN_PAGE_RATIO = 0.3
_MIN_PAGE_COUNT = 3
_MAX_TRIGRAMS = 20_000
_RUN = re.compile(b"\x01+")
_CONTEXT_BYTES = 80

Trigram = tuple[bytes, ...]


def get_text_tokens(passage: Passage) -> list[bytes]:
    return passage.folded[passage.text_start :].split()


def _iter_trigrams(tokens: list[bytes]) -> Iterator[Trigram]:
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


class BoilerplateModel:
    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self._trigrams = frozenset(tuple(line.split()) for line in packed.splitlines())

    @classmethod
    def build_from_sample(cls, sample: Sequence[Passage]) -> "BoilerplateModel":
        counts: Counter[Trigram] = Counter()
        for passage in sample:
            counts.update(set(_iter_trigrams(get_text_tokens(passage))))
        min_count = max(_MIN_PAGE_COUNT, _MIN_PAGE_RATIO * len(sample))
        common = sorted((-count, trigram) for trigram, count in counts.items() if count >= min_count)
        return cls(b"\n".join(b" ".join(trigram) for _, trigram in common[:_MAX_TRIGRAMS]))

    def iter_spans(self, tokens: list[bytes]) -> Iterator[Span]:
        """Yield the (start, end) indexes of boilerplate in `tokens`. Spans may overlap."""
        for run in _RUN.finditer(bytes(map(self._trigrams.__contains__, _iter_trigrams(tokens)))):
            yield run.start(), run.end() + 2

    def split_tokens(self, tokens: list[bytes]) -> tuple[list[bytes], list[bytes]]:
        """Split `tokens` into content tokens and boilerplate tokens."""
        content: list[bytes] = []
        boilerplate: list[bytes] = []
        offset = 0
        for start, end in self.iter_spans(tokens):
            content += tokens[offset:start]
            boilerplate += tokens[start:end]
            offset = end
        return content + tokens[offset:], boilerplate

    def contains_span(self, passage: Passage, span: Span) -> bool:
        before = passage.folded[max(passage.text_start, span[0] - _CONTEXT_BYTES) : span[0]].split()[-2:]
        context = before + passage.folded[span[0] : span[0] + _CONTEXT_BYTES].split()[:3]
        return not self._trigrams.isdisjoint(_iter_trigrams(context))
