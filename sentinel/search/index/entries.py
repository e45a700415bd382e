"""A page's full-text index entries: each token once, prefixed by a tag for its field or frequency.

Frequencies are encoded in the entries because the built-in rankings of SQLite and PostgreSQL differ, cannot distinguish
boilerplate from content, and read every matching row.
"""

from collections import Counter
from typing import NamedTuple

from crawler.query import Passage
from crawler.query.normalization import normalize_url_text
from sentinel.search.index.boilerplate import BoilerplateModel, get_text_tokens

TITLE, URL, BOILERPLATE = b"t~", b"u~", b"0~"
# Each tag represents a range of counts and is decoded as a count in the middle of that range.
FREQUENCIES = {b"1~": 1.0, b"2~": 2.0, b"3~": 3.4, b"4~": 6.0, b"5~": 11.0, b"6~": 24.0, b"7~": 60.0, b"8~": 200.0}
_RANGE_ENDS = (1, 2, 4, 8, 16, 40, 120)
_TAGS_BY_COUNT = [list(FREQUENCIES)[sum(count > end for end in _RANGE_ENDS)] for count in range(_RANGE_ENDS[-1] + 2)]


class IndexDocument(NamedTuple):
    entries: list[bytes]
    title: bytes  # folded
    text: bytes
    content_token_count: int  # excluding boilerplate
    title_token_count: int


def build_document(passage: Passage, boilerplate: BoilerplateModel) -> IndexDocument:
    content_tokens, boilerplate_tokens = boilerplate.split_tokens(get_text_tokens(passage))
    counts, title = Counter(content_tokens), passage.folded_title.split()
    tags, max_count = _TAGS_BY_COUNT, len(_TAGS_BY_COUNT) - 1
    entries = [tags[count if count < max_count else max_count] + token for token, count in counts.items()]
    entries += [BOILERPLATE + token for token in set(boilerplate_tokens) if token not in counts]
    entries += [TITLE + token for token in set(title)]
    entries += [URL + token for token in set(normalize_url_text(passage.url).split())]
    return IndexDocument(
        entries, passage.folded_title, passage.folded[passage.text_start :], len(content_tokens), len(title)
    )
