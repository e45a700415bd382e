"""Recognizes the links that a template generates, and names the URL pattern of each."""

import re
from collections.abc import Container
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from crawler.records import LinkFlags, ResourceType
from crawler.roles.variants import MODE_PARAMETERS, get_first_page_url, split_query
from crawler.urls import get_origin, get_path_and_query

PAGE = "{page}"

_VISIBLE = LinkFlags.NAVIGATION | LinkFlags.CONTENT | LinkFlags.NO_CLICK
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|pl|cfm|do)$", re.IGNORECASE)
_MODE_VALUE = re.compile(r"[a-z_-]{1,24}$", re.IGNORECASE)
_NAMESPACE = re.compile(r"[^\W\d][\w ]{0,30}:")
_NUMBER = re.compile(r"\d+")
_FIRST_PAGE = re.compile(r"[?&](?:paged?=1|start=0)$")
_MAX_PATTERN_LENGTH = 300


class Generation(IntEnum):
    """The evidence that no author wrote a link."""

    TEMPLATE = 1  # It is in <head>, or carries its page's identity in a query or a menu.
    SECONDARY = 2  # Only a URL that is not a page has it.
    SUFFIX = 3  # It extends its page's path, as an author's link to a subpage also does.
    COMBINATION = 4  # It joins the last segments of two other paths, as a filter does.
    CONTROL = 5  # It only looks like a button, which an author can also write.


class Pattern(NamedTuple):
    text: str
    generation: Generation


class SourcePage:
    """A page whose links are being classified."""

    def __init__(self, url: str, known_urls: Container[str]) -> None:
        self._url, self._known_urls = get_first_page_url(url) or url, known_urls
        base, self._parameters = split_query(self._url)
        self._base = base.rstrip("/")
        self._segments = self._base.split("/")

    def find_pattern(self, url: str, flags: int, resource_type: ResourceType, is_control: bool) -> Pattern | None:
        """Return the pattern of a link to `url` if a template generated it, or None if an author may have."""
        base, parameters = split_query(url)
        if resource_type not in (ResourceType.PAGE, ResourceType.OTHER) or flags & LinkFlags.NO_CLICK:
            if not flags & LinkFlags.EMBED or not any(self._is_identity(parameter) for parameter in parameters):
                return None
            return Pattern(self._format_pattern(base, parameters), Generation.TEMPLATE)
        if not parameters and flags & LinkFlags.CONTENT and not is_control:
            return self._find_path_pattern(base)
        if _FIRST_PAGE.search(url) and get_first_page_url(url) in self._known_urls:
            return Pattern(f"{PAGE}?{parameters[-1]}", Generation.TEMPLATE)
        if get_first_page_url(url) == self._url:
            return None
        text = self._format_pattern(base, parameters)
        if parameters and base != self._base and not _SCRIPT.search(base):
            query = text.partition("?")[2]
            if is_control and base.count("/") > 3 and base in self._known_urls:
                return Pattern(f"{PAGE}?{query}", Generation.TEMPLATE)  # a view of another page
            if is_control and PAGE not in query and base.rstrip("/") != self._base:
                return Pattern(f"{_generalize_path(base)}?{query}", Generation.CONTROL)
        is_head_link = not flags & _VISIBLE
        if not parameters and not is_head_link:
            pattern = self._find_path_pattern(base)
            if pattern and pattern.generation is Generation.COMBINATION:
                return pattern
            if self._is_below(base) and not is_control:
                return pattern
        if is_head_link or PAGE in text:
            return Pattern(text, Generation.TEMPLATE)
        # A wiki marks an author's link to a missing page as nofollow.
        if not is_control or "*" not in text or (parameters and get_query_shape(url) == get_query_shape(self._url)):
            return None
        return Pattern(text, Generation.CONTROL)

    def is_combination(self, url: str) -> bool:
        """Return whether `url` adds to this page's path one filter, of one or two segments, that another page has."""
        step = url.rstrip("/").count("/") - len(self._segments) + 1
        if step not in (1, 2) or len(self._segments) < 4 + step:
            return False
        segments, ending = url.rstrip("/").split("/"), "/" * url.endswith("/")
        if not set(self._segments) <= set(segments) or any(map(_NAMESPACE.match, segments[3:])):
            return False
        others = (
            "/".join(segments[:index] + segments[index + step :])
            for index in range(4, len(segments) - step + 1)
            if set(segments[index : index + step]) <= set(self._segments)  # The other page keeps the added filter.
        )
        return any(other != self._base and other + ending in self._known_urls for other in others)

    def _is_below(self, base: str) -> bool:
        return base.startswith(self._base + "/")

    def _find_path_pattern(self, base: str) -> Pattern | None:
        """Return the pattern of a URL without a query that extends this page's path."""
        if self._parameters or get_first_page_url(base):
            return None
        if self.is_combination(base):
            return Pattern(f"/{base.split('/')[3]}/*/*", Generation.COMBINATION)
        if self._base.count("/") > 2 and self._is_below(base):
            return Pattern(PAGE + unquote(base[len(self._base) :])[:_MAX_PATTERN_LENGTH], Generation.SUFFIX)
        return None

    @cached_property
    def _names(self) -> list[str]:
        """The spellings by which a generated URL may name this page, longest first."""
        values = [_normalize(parameter.partition("=")[2]) for parameter in self._parameters]
        segments = _normalize(get_path_and_query(self._base + "/")).strip("/").split("/")
        if not _SCRIPT.search(self._base):
            values += ["/".join(segments[index:]) for index in range(len(segments))]
        values += [value.partition(":")[2] for value in values]
        return sorted({value for value in values if value and not value.isdecimal()}, key=len, reverse=True)

    def _is_identity(self, parameter: str) -> bool:
        return parameter in self._parameters or _normalize(parameter.partition("=")[2]) in self._names

    def _format_pattern(self, base: str, parameters: list[str]) -> str:
        query = "&".join(dict.fromkeys(map(self._format_parameter, parameters)))
        return (self._format_path(base) + (f"?{query}" if query else ""))[:_MAX_PATTERN_LENGTH]

    def _format_path(self, base: str) -> str:
        path = unquote(get_path_and_query(base))
        has_own_path = self._base != get_origin(self._url) and not _SCRIPT.search(self._base)
        if has_own_path and base.rstrip("/") == self._base:
            # With another query than this page's, the same path is another page.
            return PAGE if not self._parameters else _NUMBER.sub("*", path)
        if has_own_path and self._is_below(base):
            return PAGE + _NUMBER.sub("*", unquote(base[len(self._base) :]))
        normalized = _normalize(path).rstrip("/")
        for name in self._names:
            if normalized.endswith((f"/{name}", f":{name}")):
                return _NUMBER.sub("*", path[: len(normalized) - len(name)]) + PAGE
        return "/".join("*" if _NUMBER.search(segment) else segment for segment in path.split("/"))

    def _format_parameter(self, parameter: str) -> str:
        name, _, raw_value = parameter.partition("=")
        name, value = _NUMBER.sub("*", unquote(name)), _normalize(raw_value)
        if name in MODE_PARAMETERS and _MODE_VALUE.match(raw_value):
            return parameter
        own_path = _normalize(get_path_and_query(self._url))
        if self._is_identity(parameter) or (own_path != "/" and value.endswith(own_path)):
            return f"{name}={PAGE}"
        if namespace := _NAMESPACE.match(unquote_plus(raw_value)):
            if value[namespace.end() :] in self._names:
                return f"{name}={namespace[0]}{PAGE}"
            if namespace[0].istitle():  # such as `Special:`, and unlike the sections that authors make
                return f"{name}={namespace[0]}*"
        return f"{name}=*"


def get_query_shape(url: str) -> str:
    """Return the path of `url` with its parameter names, which the URLs of one kind of page share."""
    base, parameters = split_query(url)
    names = sorted({parameter.partition("=")[0] for parameter in parameters})
    return f"{_generalize_path(base)}?{'&'.join(f'{name}=*' for name in names)}"[:_MAX_PATTERN_LENGTH]


def get_secondary_pattern(url: str, page_shapes: Container[str]) -> Pattern:
    """Return the pattern of a URL that only non-pages link to. `page_shapes` has the query shapes of real pages."""
    base, separator, _ = url.partition("?")
    if not separator:
        return Pattern(_generalize_path(base), Generation.SECONDARY)
    shape = get_query_shape(url)
    return Pattern(shape if shape in page_shapes else f"{_generalize_path(base)}?*", Generation.SECONDARY)


def is_plain_url(url: str) -> bool:
    """Return whether `url` has neither a query nor a wiki namespace."""
    return "?" not in url and ":" not in get_path_and_query(url)


def _generalize_path(base: str) -> str:
    path = unquote(get_path_and_query(base))[:_MAX_PATTERN_LENGTH]
    if _SCRIPT.search(path):
        return _NUMBER.sub("*", path)
    segments = path.split("/")[1:]
    for index, segment in enumerate(segments):
        if namespace := _NAMESPACE.match(segment):
            return "/".join(["", *segments[:index], namespace[0] + "*"])
    return f"/{_NUMBER.sub('*', segments[0])}/*" if len(segments) > 1 and segments[1] else "/*"


def _normalize(text: str) -> str:
    """Decode `text`, and equate the three spellings of a space that wikis use. The length of a path is preserved."""
    return unquote(text).replace("+", " ").replace("_", " ")
