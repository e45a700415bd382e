"""Detects filter and sort parameters whose combinations multiply without adding content."""

import re
from collections import defaultdict

from crawler.records import Document
from crawler.traps.vocabulary import WORDS_AND_NUMBERS, Vocabulary

_MAX_REDUNDANT_PAGES = 50
_QUERY_MARK = re.compile(r"\?|%(?:25)*+3F", re.IGNORECASE)
_MAX_NESTED_QUERIES = 2


class FilterTrapDetector:
    def __init__(self) -> None:
        self._terms: defaultdict[str, set[str]] = defaultdict(set)  # by URL without the query
        self._vocabularies: defaultdict[str, Vocabulary] = defaultdict(lambda: Vocabulary(WORDS_AND_NUMBERS))
        self._self_linked: set[str] = set()  # first found on a filtered page with the same path
        self._recombined: set[str] = set()

    def get_skip_reason(self, url: str) -> str | None:
        """Return why `url` is a trap, or None. Only new combinations of known values count; a new value is fetched."""
        if len(_QUERY_MARK.findall(url)) > _MAX_NESTED_QUERIES:
            return "Crawler trap: each page nests its own URL in the query of the next."
        base_url, terms = _split_query_terms(url)
        known, is_self_linked = self._terms[base_url], url in self._self_linked
        self._self_linked.discard(url)
        if not known.issuperset(terms):
            known.update(terms)
        elif len(terms) > 1 and is_self_linked:
            if self._vocabularies[base_url].redundant_page_count >= _MAX_REDUNDANT_PAGES:
                return "Crawler trap: many previous combinations of these filters had no new content."
            self._recombined.add(url)
        return None

    def record_page(self, url: str, document: Document, new_links: list[str]) -> None:
        base_url = url.partition("?")[0]
        self._self_linked.update(link for link in new_links if link.startswith(base_url + "?"))
        if url in self._recombined:
            self._recombined.discard(url)
            has_new_targets = any(link.partition("?")[0] != base_url for link in new_links)
            self._vocabularies[base_url].record_page(document, has_new_targets=has_new_targets)


def _split_query_terms(url: str) -> tuple[str, list[str]]:
    base_url, _, query = url.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&"))
    return base_url, [f"{name}={item}" for name, _, value in pairs for item in value.replace("%2C", ",").split(",")]
