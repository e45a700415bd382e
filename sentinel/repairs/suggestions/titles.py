"""Find a page by its title: from a link's text, or from the page name in a query such as `?id=a:b`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from crawler.records import ResourceType
from crawler.roles.variants import MODE_PARAMETERS, split_query
from sentinel.crawls.models import Crawl, Page
from sentinel.crawls.store import bulk
from sentinel.repairs.suggestions.records import HIGH_CONFIDENCE, Suggestion
from sentinel.repairs.suggestions.typos import TypoIndex, normalize_alphanumeric
from sentinel.repairs.suggestions.url_index import WorkingUrl, WorkingUrlIndex
from sentinel.repairs.suggestions.url_normalization import normalize_path, parse_normalized_url

_TITLE_SEPARATOR = re.compile(r"\s+(?:[-–—|·•»«]|::)\s+|\s+\[|^[^\s:]+:\s+")  # the last as in "Category: Jams"
_NAMESPACE_SEPARATOR = re.compile("[:/]")
_MIN_TEXT_LENGTH = 3
_OTHER_SECTION_CONFIDENCE = 0.7

_PageIndex = dict[str, set[WorkingUrl]]


class TitleIndex:
    def __init__(self, crawl: Crawl, url_index: WorkingUrlIndex) -> None:
        self._crawl, self._url_index = crawl, url_index

    def suggest_by_link_text(self, url: str, text: str) -> Iterator[Suggestion]:
        """Yield the one page whose title or heading is `text`."""
        normalized, key = parse_normalized_url(url), normalize_alphanumeric(text)
        if normalized.kind is not ResourceType.PAGE or len(key) < _MIN_TEXT_LENGTH or key.isdecimal():
            return
        pages = set(self._by_title.get(key, ()))
        prefix = normalized.directory + "/"
        nearby = {page for page in pages if normalized.directory and f"{page.normalized.directory}/".startswith(prefix)}
        if len(nearby or pages) != 1:
            return
        (page,) = nearby or pages
        if self._url_index.are_parallel(normalized.site, normalized.directory, page.normalized.directory):
            return
        # In a wiki, all pages share one path. Other numbers denote another version or issue.
        is_renamed = nearby and not normalized.query and not any(map(str.isdecimal, normalized.name))
        confidence = HIGH_CONFIDENCE if is_renamed else _OTHER_SECTION_CONFIDENCE
        yield Suggestion(page.url, "The link's text is the title of this page.", confidence)

    def suggest_by_query_name(self, url: str) -> Iterator[Suggestion]:
        """Yield the page that the query of `url` names with other letter case, a typo or another namespace."""
        name = _get_query_name(url)
        if not any(map(str.isalpha, name)):
            return
        if page := _get_only_page(self._by_name, name, url):
            match = Suggestion(page.url, "This page has the same name, in another spelling.", 0.94)
        elif (correction := self._typos.find_correction(name)) and (
            page := _get_only_page(self._by_name, correction[0], url)
        ):
            match = Suggestion(page.url, "It looks like a typo for this page's name.", correction[1].value)
        elif page := _get_only_page(self._by_base_name, _NAMESPACE_SEPARATOR.split(name)[-1], url):
            match = Suggestion(page.url, "This is the only page of that name, in another namespace.", 0.6)
        else:
            return
        # Another script may give the same name to something else. A wiki's editor has a path of its own.
        is_same_script = split_query(url)[0] == split_query(page.url)[0] or "action=edit" in url
        yield match if is_same_script else match._replace(confidence=min(match.confidence, _OTHER_SECTION_CONFIDENCE))

    @cached_property
    def _headings(self) -> dict[int, str]:
        return dict(row for rows in bulk.scan_rows(Page, self._crawl, ("heading",)) for row in rows)

    def _get_titles(self, page: WorkingUrl) -> set[str]:
        """Return the heading of `page`, its title and their parts."""
        title, heading = page.title, self._headings.get(page.url_index, "")
        titles = {title, *_TITLE_SEPARATOR.split(title)}
        return titles if heading == title else titles.union([heading], _TITLE_SEPARATOR.split(heading))

    @cached_property
    def _by_title(self) -> dict[str, list[WorkingUrl]]:
        """Lists, as a WorkingUrl is slow to hash. A page can be in one several times."""
        index = defaultdict(list)
        for page in self._url_index.pages:
            for title in self._get_titles(page):
                index[normalize_alphanumeric(title)].append(page)
        return index

    @cached_property
    def _by_name(self) -> _PageIndex:
        """Pages by the name in their query or, without one, by title and by the last segment of their path."""
        index = defaultdict(set)
        for page in self._url_index.pages:
            names = [_get_query_name(page.url)] if "?" in page.url else [page.normalized.name, *self._get_titles(page)]
            for name in names:
                index[normalize_path(name)].add(page)
        return index

    @cached_property
    def _by_base_name(self) -> _PageIndex:
        index: _PageIndex = defaultdict(set)
        for name, pages in self._by_name.items():
            index[_NAMESPACE_SEPARATOR.split(name)[-1]] |= pages
        return index

    @cached_property
    def _typos(self) -> TypoIndex:
        return TypoIndex(self._by_name)


def _get_only_page(index: _PageIndex, name: str, url: str) -> WorkingUrl | None:
    """Return the one page with `name`. Among several, only those with the path of `url` count."""
    pages = index.get(name, set())
    pages = {page for page in pages if split_query(page.url)[0] == split_query(url)[0]} or pages
    return next(iter(pages)) if name and len(pages) == 1 else None


def _get_query_name(url: str) -> str:
    """Return the values of the parameters of `url` that select a page, normalized like a path."""
    pairs = (parameter.partition("=") for parameter in sorted(split_query(url.replace("?action=", "&action="))[1]))
    values = [value or name for name, _, value in pairs if name not in MODE_PARAMETERS and name != "redlink"]
    return normalize_path(unquote("&".join(values)))
