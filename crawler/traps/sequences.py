"""Detects calendars and numbered pages that always link to a next page. Real pagination is finite."""

import re
from collections import Counter

from crawler.document_loader import DocumentLoader
from crawler.records import Document
from crawler.traps.vocabulary import WORDS, Vocabulary
from crawler.urls import get_origin, get_path_and_query

_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|"
    "nov(?:ember)?|dec(?:ember)?"
)
_COUNTER = re.compile(rf"(?<!%)(?<!%\w)(?:(?<==)-)?\d+|(?<![a-z])(?:{_MONTHS})(?![a-z])", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d(\d\d){0,2}")
_PAGES_BEFORE_PROBE = 12
_PROBE_YEARS = ("2776", "9776")  # leap years
_MAX_PROBED_COUNTERS = 3
_MAX_REDUNDANT_PAGES = 24
_MAX_TEMPLATES = 50_000
_EARLY_PROBES = 50


class SequenceTrapDetector:
    def __init__(self, loader: DocumentLoader) -> None:
        self._loader = loader
        self._page_counts: Counter[str] = Counter()  # by URL template
        self._first_counters: dict[str, list[str]] = {}
        self._probed: set[str] = set()
        self._infinite: dict[str, Vocabulary] = {}
        self._always_linked: set[str] = set()  # templates that even a nonexistent page links to
        self._from_redundant_pages: set[str] = set()

    def get_skip_reason(self, url: str) -> str | None:
        if url not in self._from_redundant_pages:
            return None
        self._from_redundant_pages.discard(url)
        vocabulary = self._infinite.get(_get_url_template(url))
        if vocabulary is None or vocabulary.redundant_page_count < _MAX_REDUNDANT_PAGES:
            return None
        return "Crawler trap: this sequence of dated or numbered pages is infinite and has no new content."

    async def record_page(self, url: str, document: Document, new_links: list[str]) -> None:
        if not new_links and not self._infinite:
            return
        template = _get_url_template(url)
        if vocabulary := self._infinite.get(template):
            has_new_targets = any(_get_url_template(link) not in self._always_linked for link in new_links)
            if vocabulary.record_page(document, has_new_targets=has_new_targets):
                self._from_redundant_pages.update(new_links)
        elif new_links and template != url and template not in self._probed:
            if len(self._page_counts) > _MAX_TEMPLATES:
                self._page_counts.clear()
                self._first_counters.clear()
            self._page_counts[template] += 1
            probe_threshold = _PAGES_BEFORE_PROBE * (1 if len(self._probed) < _EARLY_PROBES else 10)
            first_counters = self._first_counters.setdefault(template, _find_counters(url))
            if self._page_counts[template] >= probe_threshold and any(
                _get_url_template(link) == template for link in new_links
            ):
                self._probed.add(template)
                await self._probe_sequence(url, first_counters, template)

    async def _probe_sequence(self, url: str, first_counters: list[str], template: str) -> None:
        """Mark `template` as infinite if one counter of `url` can be advanced without end.

        Each counter is probed alone, because a server may ignore one of them.
        """
        for position, values in _select_probe_values(_find_counters(url), first_counters):
            for value in values:
                probe_url = _replace_counter(url, position, value)
                result = await self._loader.probe_url(probe_url)
                links = result[1].links if result and result[0] == probe_url else []
                if not any(
                    _get_url_template(link) == template and _is_beyond(link, probe_url, position) for link in links
                ):
                    break
            else:
                self._infinite[template] = Vocabulary(WORDS)  # Every page of a calendar has new numbers.
                self._always_linked.update(map(_get_url_template, links))
                return


def _get_url_template(url: str) -> str:
    return get_origin(url) + _COUNTER.sub("#", get_path_and_query(url))


def _find_counters(url: str) -> list[str]:
    return _COUNTER.findall(get_path_and_query(url))


def _parse_counter(counter: str) -> int | None:
    return int(counter[:18]) if counter.lstrip("-").isdecimal() else None


def _is_beyond(link: str, probe_url: str, position: int) -> bool:
    """Return whether `link` continues from the counter at `position` of `probe_url`."""
    counters, probe_counters = _find_counters(link), _find_counters(probe_url)
    value, probe_value = (_parse_counter(items[position]) or 0 for items in (counters, probe_counters))
    if value != probe_value or probe_counters[position] not in _PROBE_YEARS:
        return value > probe_value
    # Within a year, the month or the day advances.
    pairs = (map(_parse_counter, pair) for pair in zip(counters, probe_counters, strict=True) if pair[0] != pair[1])
    return any(other is None or other > (probe_other or 0) for other, probe_other in pairs)


def _select_probe_values(counters: list[str], first_counters: list[str]) -> list[tuple[int, list[str]]]:
    """Return positions in `counters`, each with the distant values that must all link further."""
    pairs = dict(enumerate(zip(counters, first_counters, strict=False)))
    numbers = {position: value for position in pairs if (value := _parse_counter(counters[position])) is not None}
    changing = [position for position in numbers if counters[position] != first_counters[position]]
    for position in numbers:
        if all(map(_YEAR.fullmatch, pairs[position])):
            # An id may look like a year, and a finite site may have a page with the id 2776.
            may_be_id = position == len(counters) - 1 and len(counters[position]) == 4
            years = _PROBE_YEARS if may_be_id else _PROBE_YEARS[:1]
            return [(position, [year + counters[position][4:] for year in years])]
    return [
        (position, [str(abs(numbers[position]) + (10**9 if len(counters[position]) >= 10 else 50_000_000))])
        for position in (changing or list(numbers)[-1:])[-_MAX_PROBED_COUNTERS:]
    ]


def _replace_counter(url: str, position: int, value: str) -> str:
    path = get_path_and_query(url)
    counter = list(_COUNTER.finditer(path))[position]
    return f"{get_origin(url)}{path[: counter.start()]}{value}{path[counter.end() :]}"
