"""Compares two pages, ignoring content that changes with every request."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from crawler.records import Document
from crawler.serialization import unpack_text

_WORD = re.compile(r"\w+")
_MIN_COPY_SIMILARITY = 0.8
_MAX_NEW_TRIGRAMS = 20


@dataclass
class PageSample:
    url: str
    document: Document


def _extract_stable_words(text: str, *samples: PageSample) -> set[str]:
    """Return the words of `text`, without timestamps, reference numbers and words from the URLs of `samples`."""
    urls = " ".join(f"{sample.url} {unquote(sample.url)}" for sample in samples)
    words = set(_WORD.findall(text.lower())) - set(_WORD.findall(urls.lower()))
    return {word for word in words if word.isalpha()}


def has_same_title(page: PageSample, sample: PageSample) -> bool:
    return all(
        page_text == sample_text
        or _extract_stable_words(page_text, page, sample) == _extract_stable_words(sample_text, page, sample)
        for page_text, sample_text in (
            (page.document.title, sample.document.title),
            (page.document.heading, sample.document.heading),
        )
    )


def compute_similarity(page: PageSample, sample: PageSample) -> float:
    page_words, sample_words = (
        _extract_stable_words(unpack_text(item.document.text), page, sample) for item in (page, sample)
    )
    return len(page_words & sample_words) / len(page_words | sample_words) if page_words or sample_words else 1.0


def repeats_text(page: PageSample, original: PageSample) -> bool:
    """Return whether `page` has the words of `original` and, but for a notice or a date, no phrase of its own."""
    if compute_similarity(page, original) < _MIN_COPY_SIMILARITY:
        return False
    page_trigrams, original_trigrams = _extract_trigrams(page), _extract_trigrams(original)
    return len(page_trigrams - original_trigrams) <= min(_MAX_NEW_TRIGRAMS, len(page_trigrams) // 10)


def _extract_trigrams(page: PageSample) -> set[tuple[str, str, str]]:
    words = ["", *unpack_text(page.document.text).split(), ""]
    return set(zip(words, words[1:], words[2:], strict=False))


def is_same_page(page: PageSample, sample: PageSample) -> bool:
    if not has_same_title(page, sample) or compute_similarity(page, sample) < 1:
        return False
    # Compare last path segments, because relative links resolve differently per directory. Ignore self-links.
    page_links, sample_links = (set(map(_get_last_segment, item.document.links)) for item in (page, sample))
    return page_links ^ sample_links <= {_get_last_segment(page.url), _get_last_segment(sample.url)}


def _get_last_segment(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[2]
