"""Collects a document's links: resolves each, and keeps one entry per target."""

import re
from array import array
from functools import lru_cache
from operator import itemgetter
from urllib.parse import unquote

from crawler import limits
from crawler.exceptions import LimitExceededError
from crawler.parsing.resolver import ReferenceResolver, mark_malformed
from crawler.records import Document, LinkDetails, LinkFlags, ResourceType
from crawler.serialization import ANY_ANCHOR, hash_anchors, pack_details
from crawler.url_alias import NO_ALIAS, UrlAlias
from crawler.urls import (
    HTTP_SCHEMES,
    MALFORMED,
    is_http_url,
    normalize_percent_encoding,
    resolve_url,
)

_SPACE = "".join(map(chr, range(0x21)))
_CLOUDFLARE = "/cdn-cgi/l/email-protection"
# A local file, a drive letter, or a mistyped http or https. Other schemes open an app.
_UNUSABLE_SCHEME = re.compile(r"(?:file|[a-z]|(?=[hts]*p)(?=[hps]*t)[htps]{2,9}|[a-z]?https?[a-z]?|htt[a-z]s?):")
# Client-side routes and state, and the built-in `#top`.
_NOT_AN_ANCHOR = re.compile(r"[/!?]|top$|[\w.-]+=", re.IGNORECASE)

_EMBED = LinkFlags.EMBED


class LinkCollector:
    def __init__(self, url: str, base: str, encoding: str, alias: UrlAlias = NO_ALIAS) -> None:
        self.url = url
        self.indexes: dict[str, int] = {}
        self.link_flags = bytearray()
        self.texts: list[str] = []
        self.elements: list[str] = []
        self.resource_types: dict[int, ResourceType] = {}
        self.fragments: dict[tuple[int, str], None] = {}
        self.same_page_fragments: dict[str, str] = {}  # of links within the page, with their texts
        self.mailtos: list[str] = []
        self.cloudflare_codes: list[str] = []
        self.script_schemes: set[str] = set()
        self._base = base
        self._link_bytes = 0
        self._spellings: dict[str, str] = {}  # the first URL with each normalized percent-encoding
        self._by_reference: dict[str, int] = {}
        resolver = ReferenceResolver(base, encoding, alias)
        self.resolve = resolver.resolve
        self._origin_urls, self._directory_urls = resolver.origin_urls, resolver.directory_urls

    def select_spelling(self, url: str) -> str:
        """Return the document's first URL whose percent-encoding is equivalent to that of `url`."""
        key = normalize_percent_encoding(url)
        return key if key in self.indexes else self._spellings.setdefault(key, url)

    def add(self, href: str, element: str, flags: int, resource_type: ResourceType | None = None) -> int | None:
        """Add `href` and return its link index, or None if its target cannot be requested."""
        reference, _, fragment = href.strip(_SPACE).partition("#")
        if not reference and (flags & _EMBED or self._base == self.url):
            if fragment and not flags & _EMBED:
                self.same_page_fragments.setdefault(fragment, "")
            return None
        if (link_index := self._by_reference.get(reference)) is None:
            url = self._directory_urls.get(reference) or self._origin_urls.get(reference) or self.resolve(reference)
            is_unusual = "%" in url or self._spellings or not url.startswith(HTTP_SCHEMES) or url.endswith(_CLOUDFLARE)
            if is_unusual and not (url := self._check_unusual_url(url, reference, fragment, flags)):
                return None
            if (link_index := self.indexes.get(url)) is None:
                link_index = self._append_url(url, element)
            self._by_reference[reference] = link_index
        self.link_flags[link_index] |= flags
        if resource_type:
            self.resource_types.setdefault(link_index, resource_type)
        if fragment and not flags & _EMBED:
            self.fragments[link_index, fragment] = None
        return link_index

    def find_index(self, href: str) -> int | None:
        """Return the link index of `href`, if it was added and has no fragment."""
        return self._by_reference.get(href)

    def set_text(self, link_index: int, text: str) -> None:
        self.texts[link_index] = " ".join(text[: 10 * limits.LINK_TEXT_LENGTH].split())[: limits.LINK_TEXT_LENGTH]

    def mark_nofollow(self) -> None:
        self.link_flags = bytearray(
            flags if flags & LinkFlags.EMBED else flags | LinkFlags.NOFOLLOW for flags in self.link_flags
        )

    def populate_document(self, document: Document, anchors: set[str], *, has_unknown_anchors: bool = False) -> None:
        for fragment, text in self.same_page_fragments.items():
            if fragment not in anchors and (name := get_anchor_name(fragment)) and name not in anchors:
                if (link_index := self.indexes.get(self.url)) is None:
                    link_index = self._append_url(self.url, "a")
                    self.set_text(link_index, text)
                self.fragments[link_index, fragment] = None
        named_fragments = [
            (link_index, name) for link_index, fragment in self.fragments if (name := get_anchor_name(fragment))
        ]
        # A browser also finds an anchor whose own name is percent-encoded.
        joined_anchors = " ".join(anchors)
        names = (
            anchors | {unquote(anchor) for anchor in anchors if "%" in anchor}
            if "%" in joined_anchors
            else anchors.copy()
        )
        # Rendered Markdown prefixes its anchors, and a script on the page finds them without.
        if "user-content-" in joined_anchors:
            names.update([name.removeprefix("user-content-") for name in names])
        if (
            has_unknown_anchors
            or document.app_shell
            or any(flags & LinkFlags.REFRESH for flags in set(self.link_flags))
        ):
            names.add(ANY_ANCHOR)  # The content that the visitor sees is not in this HTML.
        document.links, document.link_flags, document.resource_types = (
            list(self.indexes),
            bytes(self.link_flags),
            self.resource_types,
        )
        document.anchor_keys = array("I", hash_anchors(names)).tobytes()
        fragment_keys = array("I", bytes(8 * len(named_fragments)))
        fragment_keys[::2] = array("I", map(itemgetter(0), named_fragments))
        fragment_keys[1::2] = array("I", hash_anchors(map(itemgetter(1), named_fragments)))
        document.fragment_keys = fragment_keys.tobytes()
        document.details = pack_details(LinkDetails(self.texts, self.elements, named_fragments, list(anchors)))

    def _append_url(self, url: str, element: str) -> int:
        link_index = self.indexes[url] = len(self.texts)
        if link_index >= limits.LINKS_PER_PAGE:
            raise LimitExceededError(f"The page has more than {limits.LINKS_PER_PAGE:,} distinct links.")
        self._link_bytes += len(url)
        if self._link_bytes > limits.LINK_BYTES_PER_PAGE:
            raise LimitExceededError(f"The page's URLs exceed {limits.LINK_BYTES_PER_PAGE // limits.MEGABYTE} MB.")
        self.link_flags.append(0)
        self.texts.append("")
        self.elements.append(element)
        return link_index

    def _check_unusual_url(self, url: str, reference: str, fragment: str, flags: int) -> str:
        """Return the link target for `url`, or an empty string after collecting a URL that cannot be requested."""
        # No visitor follows a link without flags, such as a canonical URL that names a local file.
        if not url.startswith(HTTP_SCHEMES) and flags and _UNUSABLE_SCHEME.match(url):
            url = mark_malformed(reference)
        url = self.select_spelling(url)
        if url in self.indexes or url.startswith(MALFORMED):
            return url
        if url.startswith("mailto:"):
            self.mailtos.append(url)
        elif not url.startswith(HTTP_SCHEMES):
            self.script_schemes.add(url.partition(":")[0])
        elif url.endswith(_CLOUDFLARE):
            self.cloudflare_codes.append(fragment)
        else:
            return url
        return ""


@lru_cache(maxsize=65536)
def get_anchor_name(fragment: str) -> str:
    """Return the anchor name that `fragment` refers to, or an empty string if it needs no anchor."""
    if ":~:" in fragment:
        return ""
    name = unquote(fragment.replace("\n", "")).replace("\0", "\ufffd")  # as HTML reads a NUL in an id
    return "" if _NOT_AN_ANCHOR.match(name) else name


def get_base_url(url: str, href: str | None) -> str:
    try:
        base = resolve_url(url, href).partition("#")[0] if href else url
    except ValueError:
        return url
    return base if is_http_url(base) else url
