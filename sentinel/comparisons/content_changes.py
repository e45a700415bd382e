"""The old and new values of the changes that no column of the page table shows: text, redirect target and size."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple

from crawler.records import ResourceType, Verdict
from crawler.serialization import unpack_text
from sentinel.comparisons.diff import find_changed_indexes
from sentinel.comparisons.models import PageField
from sentinel.comparisons.snapshot import CrawlSnapshot
from sentinel.crawls.models import Content, Crawl, make_url_id
from sentinel.crawls.store.bulk import iter_batches

_CONTEXT_WORDS, _MAX_CHANGED_WORDS = 5, 30
_BATCH_SIZE = 200


class ValueChange(NamedTuple):
    field: PageField
    url_id: int
    url: str
    old: Any
    new: Any


def iter_content_changes(new_crawl: Crawl, old_crawl: Crawl) -> Iterator[ValueChange]:
    old, new = CrawlSnapshot(old_crawl, new_crawl.url), CrawlSnapshot(new_crawl)
    is_html = new.graph.has_kind(ResourceType.PAGE)
    for batch in iter_batches(find_changed_indexes(old, new), _BATCH_SIZE):
        old_texts = _load_texts(old_crawl, [old_index for old_index, _ in batch])
        new_texts = _load_texts(new_crawl, [new_index for _, new_index in batch])
        for (old_index, new_index), old_text, new_text in zip(batch, old_texts, new_texts, strict=True):
            values: tuple[Any, Any]
            if Verdict.REDIRECT in (old.verdicts[old_index], new.verdicts[new_index]):
                field, values = PageField.REDIRECT, (_get_target(old, old_index), _get_target(new, new_index))
            elif not is_html[new_index]:
                field, values = PageField.SIZE, (old.sizes[old_index], new.sizes[new_index])
            elif old.pages.digests[old_index] != new.pages.digests[new_index]:
                field, values = PageField.TEXT, extract_differences(old_text, new_text)
            else:
                continue
            yield ValueChange(field, make_url_id(new_crawl.pk, new_index), new.urls[new_index], *values)


def extract_differences(old_text: str, new_text: str) -> tuple[str, str]:
    """Return the part of each text from the first word that differs, with a few words around it."""
    word_lists = [old_text.split(), new_text.split()]
    prefix_length = _count_leading_matches(*word_lists)
    suffix_length = _count_leading_matches(*(words[prefix_length:][::-1] for words in word_lists))

    def build_excerpt(words: list[str]) -> str:
        start = max(prefix_length - _CONTEXT_WORDS, 0)
        end = min(len(words) - suffix_length, prefix_length + _MAX_CHANGED_WORDS) + _CONTEXT_WORDS
        return "…" * (start > 0) + " ".join(words[start:end]) + "…" * (end < len(words))

    return build_excerpt(word_lists[0]), build_excerpt(word_lists[1])


def _count_leading_matches(old_words: list[str], new_words: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old_words, new_words)))


def _get_target(snapshot: CrawlSnapshot, index: int) -> str:
    return snapshot.urls[snapshot.get_final_index(index)] if snapshot.verdicts[index] is Verdict.REDIRECT else ""


def _load_texts(crawl: Crawl, url_indexes: list[int]) -> Iterator[str]:
    url_ids = [make_url_id(crawl.pk, index) for index in url_indexes]
    packed_texts = dict(Content.objects.filter(pk__in=url_ids).values_list("pk", "text"))
    return (unpack_text(packed_texts.get(url_id, b"")) for url_id in url_ids)
