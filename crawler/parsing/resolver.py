"""Resolves a document's references. A reference that pages repeat, as their template's are, is resolved once."""

import re
from urllib.parse import quote

from crawler.url_alias import NO_ALIAS, UrlAlias
from crawler.urls import HTTP_SCHEMES, MALFORMED, get_directory_url, get_origin, resolve_url

_MAX_CACHED_REFERENCES = 100_000
_MAX_CACHED_LENGTH = 300
# An empty path, perhaps after a scheme, and characters that URL parsing ignores.
_DEPENDS_ON_PAGE = re.compile(r"[\0- ]*+(?:[a-zA-Z\t\r\n]++:[\t\r\n]*+)?(?:\?|\Z)")
_CHARACTER_REFERENCE = re.compile(r"&#(\d+);")  # for characters outside the page's encoding


class _UrlCache:
    """The URL of each reference, by the context that it depends on: an origin or a directory, and an encoding."""

    def __init__(self) -> None:
        self._contexts: dict[tuple[str, str | None], dict[str, str]] = {}
        self.size = 0

    def get_urls(self, base: str, encoding: str | None) -> dict[str, str]:
        if self.size > _MAX_CACHED_REFERENCES:
            self.clear()
        if (urls := self._contexts.get((base, encoding))) is None:
            urls = self._contexts[base, encoding] = {}
            self.size += 3  # An empty context takes the memory of several references.
        return urls

    def clear(self) -> None:
        self._contexts, self.size = {}, 0


_cache = _UrlCache()


def clear_url_cache() -> None:
    """Call it between crawls, because the cached URLs depend on a crawl's alias."""
    _cache.clear()


class ReferenceResolver:
    """`origin_urls` and `directory_urls` have earlier results of `resolve`, for a caller that must avoid the call."""

    def __init__(self, base: str, encoding: str, alias: UrlAlias = NO_ALIAS) -> None:
        self._base, self._alias = base, alias
        self._query_encoding = None if encoding.replace("_", "-").lower().startswith("utf-") else encoding
        self._directory_url = get_directory_url(base)
        self._origin = get_origin(base)
        self.origin_urls = _cache.get_urls(self._origin, self._query_encoding)
        self.directory_urls = _cache.get_urls(self._directory_url, self._query_encoding)

    def resolve(self, reference: str) -> str:
        """Return the absolute URL of `reference`, which has no fragment. An invalid one gets the MALFORMED prefix."""
        if _DEPENDS_ON_PAGE.match(reference):
            return self._join_reference(reference)
        is_relative = reference[0] != "/" and not reference.startswith(HTTP_SCHEMES)
        urls = self.directory_urls if is_relative else self.origin_urls
        if (url := urls.get(reference)) is None:
            if len(reference) >= _MAX_CACHED_LENGTH:
                return self._join_reference(reference)
            url = self._resolve_upwards(reference) if reference.startswith("../") else self._join_reference(reference)
            urls[reference] = url
            _cache.size += 1
        return url

    def _resolve_upwards(self, reference: str) -> str:
        """Share the result for `../../a` with the other directories from which it leads to the same ancestor."""
        path = reference
        while path.startswith("../"):
            path = path[3:]
        ancestor = self._directory_url.rsplit("/", (len(reference) - len(path)) // 3 + 1)[0]
        if len(ancestor) < len(self._origin):
            return self._join_reference(reference)
        urls = _cache.get_urls(ancestor + "/..", self._query_encoding)
        if (url := urls.get(path)) is None:
            url = urls[path] = self._join_reference(reference)  # A path that starts with `../` is never invalid.
            _cache.size += 1
        return url

    def _join_reference(self, reference: str) -> str:
        if self._query_encoding and not reference.isascii():
            path, separator, query = reference.partition("?")
            encoded = quote(query.encode(self._query_encoding, "xmlcharrefreplace"), safe=bytes(range(0x80)))
            reference = path + separator + _CHARACTER_REFERENCE.sub(r"%26%23\1%3B", encoded)
        try:
            # The `#` keeps a space before the fragment from being trimmed away.
            return self._alias.convert_to_local(resolve_url(self._base, reference + "#")[:-1])
        except ValueError:
            return mark_malformed(reference)


def mark_malformed(reference: str) -> str:
    return MALFORMED + " ".join(reference.split())
