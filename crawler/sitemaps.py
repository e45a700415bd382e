"""Reads a site's sitemaps: XML, indexes, feeds and plain lists, gzipped or not."""

import asyncio
import re
import zlib
from collections import deque
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field
from html.entities import html5
from xml.parsers import expat

from crawler import limits
from crawler.exceptions import FetchError, FetchErrorCode, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.observations import ObservationKind, create_observation
from crawler.url_alias import NO_ALIAS, UrlAlias
from crawler.urls import HTTP_SCHEMES, get_origin, resolve_url

_MAX_ERRORS = 50
_MAX_DATE_LENGTH = 60
_DATE_ELEMENTS = (("url", "lastmod"), ("item", "pubdate"), ("item", "updated"), ("entry", "updated"))
_AMPERSAND = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(#?\w{1,32};)?", re.DOTALL)
_TOO_LARGE = f"The sitemap is larger than {limits.SITEMAP_BYTES // limits.MEGABYTE} MB."


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    dates: dict[str, str] = field(default_factory=dict)  # of the last change, by page
    error: str = ""
    alternates: list[tuple[str, str, str]] = field(default_factory=list)  # page, `hreflang` and `href`


@dataclass
class SitemapEntries:
    lastmods: dict[str, str] = field(default_factory=dict)  # by URL; empty if the entry has none
    problems: list[str] = field(default_factory=list)


async def read_sitemaps(
    fetcher: Fetcher, root: str, add_page: Callable[[str, str], None], extra_url: str = "", alias: UrlAlias = NO_ALIAS
) -> list[str]:
    """Call `add_page` with each URL and lastmod in the sitemaps of `root` and in `extra_url`. Return the errors."""
    default_url = (alias.local_url or get_origin(root) + "/") + "sitemap.xml"
    robots = await fetcher.robots.get_entry(root)
    if robots.content is not None:
        fetcher.observations.append(create_observation(ObservationKind.ROBOTS, root, robots.content))
    declared = _resolve_urls(default_url, [extra_url, *robots.sitemaps], alias)
    seen = dict.fromkeys([*declared, default_url])
    queue, errors = deque(seen), []
    while queue:
        url = queue.popleft()
        expected = url != default_url or url in declared
        sitemap = await _download_sitemap(fetcher, url, expected, known_urls=() if expected else declared)
        for reference in sitemap.pages:
            for page in _resolve_urls(url, [reference], alias):
                add_page(page, sitemap.dates.get(reference, ""))
        for child in _resolve_urls(url, sitemap.sitemaps, alias):
            if len(seen) >= limits.SITEMAP_FILES:
                sitemap.error = f"There are more than {limits.SITEMAP_FILES:,} sitemap files."
            elif child not in seen:
                seen[child] = None
                queue.append(child)
        if sitemap.error:
            errors.append(f"{url}: {sitemap.error}")
    return errors[:_MAX_ERRORS]


async def find_first_page(fetcher: Fetcher, url: str) -> str | None:
    """Return the first page that the sitemap or sitemap index at `url` lists, or None if it is neither."""
    sitemap = await _download_sitemap(fetcher, url, expected=True)
    for child in _resolve_urls(url, sitemap.sitemaps)[:_MAX_ERRORS]:
        if pages := _resolve_urls(child, (await _download_sitemap(fetcher, child, expected=True)).pages):
            return pages[0]
    return next(iter(_resolve_urls(url, sitemap.pages)), None)


async def _download_sitemap(fetcher: Fetcher, url: str, expected: bool, known_urls: Container[str] = ()) -> Sitemap:
    try:
        response = await fetcher.get(url, limits.SITEMAP_BYTES, known_urls=known_urls)
    except FetchError as error:
        return Sitemap(error=error.reason if expected or error.code is FetchErrorCode.TIMEOUT else "")
    if not response.succeeded or (not expected and b"<html" in response.body[:1000].lower()):
        return Sitemap(error=f"The server responded with status {response.status}." if expected else "")
    if not response.complete:
        return Sitemap(error=_TOO_LARGE)
    sitemap = await asyncio.to_thread(parse_sitemap, response.body)
    if sitemap.pages:
        fetcher.observations.append(create_observation(ObservationKind.SITEMAP, url, response.body))
    return sitemap if expected or sitemap.pages or sitemap.sitemaps or response.media_type != "text/html" else Sitemap()


def parse_sitemap(content: bytes) -> Sitemap:
    """Parse the sitemap `content`. Entries that precede an error are kept."""
    sitemap = Sitemap()
    try:
        content = _decompress_gzip(content).removeprefix(b"\xef\xbb\xbf").lstrip()
        if content.startswith((b"<", b"\xff\xfe", b"\xfe\xff")):
            _parse_xml(content, sitemap)
        else:
            lines = map(str.strip, content.decode(errors="replace").splitlines())
            sitemap.pages = [line for line in lines if line.lower().startswith(HTTP_SCHEMES)]
    except LimitExceededError as limit_error:
        sitemap.error = str(limit_error)
    except zlib.error:
        sitemap.error = "The sitemap is not valid gzip."
    except (expat.ExpatError, LookupError, ValueError) as error:
        sitemap.error = f"The sitemap is not valid XML: {error}."
        # Search engines reject the file, so the error stays. Its later entries are still pages of the site.
        repaired = Sitemap(error=sitemap.error)
        with suppress(expat.ExpatError, LookupError, ValueError, LimitExceededError):
            _parse_xml(_AMPERSAND.sub(_escape_ampersand, content), repaired)
        return repaired
    return sitemap


def _escape_ampersand(match: re.Match[bytes]) -> bytes:
    """Convert an HTML entity or a bare ampersand to XML."""
    name = (match[1] or b"").decode()
    if match[0][:1] == b"<" or name[:1] == "#":
        return match[0]
    return "".join(f"&#{ord(character)};" for character in html5.get(name, f"&{name}")).encode()


def _decompress_gzip(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    content = zlib.decompressobj(wbits=31).decompress(content, limits.SITEMAP_BYTES + 1)
    if len(content) > limits.SITEMAP_BYTES:
        raise LimitExceededError(_TOO_LARGE)
    return content


def _parse_xml(content: bytes, sitemap: Sitemap) -> None:
    path: list[str] = []
    text: list[str] = []
    date, page_count = "", 0  # The date may precede the URL, so it is assigned at the end of the entry.
    alternates: list[tuple[str, str]] = []
    # Keyed by parent and element, so that an image's `loc` is not mistaken for a page's.
    lists = {("url", "loc"): sitemap.pages, ("sitemap", "loc"): sitemap.sitemaps, ("item", "link"): sitemap.pages}

    def handle_start(name: str, attributes: dict[str, str]) -> None:
        path.append(name.rpartition(":")[2].lower())
        text.clear()
        if len(path) > limits.NESTING:
            raise LimitExceededError(f"Elements are nested more than {limits.NESTING:,} deep.")
        if path[-2:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            sitemap.pages.append(attributes.get("href", ""))
        elif "hreflang" in attributes and path[-2:] == ["url", "link"]:
            alternates.append((attributes["hreflang"], attributes.get("href", "")))

    def handle_end(name: str) -> None:
        nonlocal date, page_count
        if len(path) > 1 and (urls := lists.get((path[-2], path[-1]))) is not None:
            urls.append("".join(text).strip())
        elif tuple(path[-2:]) in _DATE_ELEMENTS:
            date = "".join(text).strip()[:_MAX_DATE_LENGTH]
        elif path[-1] in ("url", "item", "entry"):
            if date and len(sitemap.pages) > page_count:
                sitemap.dates[sitemap.pages[page_count]] = date
            if alternates and len(sitemap.pages) > page_count:
                sitemap.alternates += [(sitemap.pages[page_count], *alternate) for alternate in alternates]
            date, page_count = "", len(sitemap.pages)
            alternates.clear()
        path.pop()

    def reject_entity(*declaration: object) -> None:
        raise LimitExceededError("The sitemap declares XML entities, which can expand without limit.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, reject_entity
    parser.Parse(content, True)


def _resolve_urls(base: str, references: list[str], alias: UrlAlias = NO_ALIAS) -> list[str]:
    urls = []
    for reference in filter(None, references):
        try:
            urls.append(resolve_url(base, reference).partition("#")[0])
        except ValueError:
            continue
    return [alias.convert_to_local(url) for url in urls if url.startswith(HTTP_SCHEMES)]
