"""Detects error pages with a success status, by comparing them with the response for a nonexistent URL."""

import asyncio
import re
import secrets
from collections import defaultdict
from dataclasses import dataclass

import pcre2

from crawler.document_loader import DocumentLoader
from crawler.http.response import Response
from crawler.records import Document, ResourceType, Technology
from crawler.resource_types import detect_kind_from_url
from crawler.serialization import unpack_text
from crawler.similarity import PageSample, compute_similarity, has_same_title, is_same_page
from crawler.urls import get_directory_url, get_origin, get_path_and_query

SOFT_404_REASON = "The status is a success, but the page is the same as for a nonexistent URL (a soft 404)."
REDIRECT_REASON = "The URL redirects to the home page, as a nonexistent URL does (a soft 404)."

_HOME_ALIAS = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?/?((index|default|home|start|main|welcome)(\.\w+)?/?)?", re.I)
_NOT_FOUND = pcre2.compile(  # Every title is searched, and `re` takes five times as long.
    r"\b404\b|not (be )?found|n[o'’]t (be )?(find|found|exist)|no longer (exist|available)|nothing (found|here)|"
    r"no such|nicht gefunden|introuvable|non trouv|no encontrad|não encontrad|non trovat|niet gevonden|"
    r"nie znaleziono|не найден|見つかりません|不存在|未找到|找不到|찾을 수 없",
    pcre2.IGNORECASE,
)
_SIGN_IN = re.compile(r"(sign|log)[ -]?(in|on)\b|anmeld|connexion|iniciar|accedi|inloggen|ログイン|登录", re.IGNORECASE)
_ITEM_ID = re.compile(r"[?&](?:\w*id|p|sku|product|item|article)=([^&]*)", re.IGNORECASE)
_TITLE_PARAMETER = re.compile(r"[?&](?:id|title|page(?:name)?|n|name|topic|wiki|wakka)=([^&]+)", re.IGNORECASE)
_LAST_SEGMENT = re.compile(r"(?<![:/])[/?]([^/?&=]+)/?$")
_NEVER_HTML = (ResourceType.IMAGE, ResourceType.STYLESHEET, ResourceType.SCRIPT, ResourceType.FONT)
_MAX_PROBES_PER_ORIGIN = 20
_MIN_SIMILARITY = 0.8
_MIN_NOTICE_SIMILARITY = 0.9
_PLACEHOLDER = "\0"  # replaced by a random string in a probe's pattern


@dataclass
class _Probe(PageSample):
    redirected: bool
    is_error_page: bool = False
    not_found_phrase: str = ""  # set only if the phrase is not part of the site's template


class Soft404Detector:
    def __init__(self, loader: DocumentLoader) -> None:
        self._loader = loader
        self._homes: dict[str, PageSample] = {}  # by origin
        self._probes: defaultdict[str, dict[str, asyncio.Task[_Probe | None]]] = defaultdict(dict)

    async def set_home_page(self, home_url: str, home: Document) -> None:
        self._homes[get_origin(home_url)] = PageSample(home_url, home)
        await self._get_home_probe(home_url)

    def close(self) -> None:
        for probes in self._probes.values():
            for probe in probes.values():
                probe.cancel()

    async def is_fallback_redirect(self, redirect: Response, target: str) -> bool:
        """Return whether `redirect` leads to the home page, as nonexistent URLs do.

        An alias of the home page does not count, nor does a URL that sets a cookie and returns there.
        """
        probe = await self._get_home_probe(redirect.url)
        if not probe or not probe.redirected or not self._is_home(probe.url) or "Set-Cookie" in redirect.headers:
            return False
        source, target = _strip_query(redirect.url), _strip_query(target)
        name = get_path_and_query(source).removeprefix(get_path_and_query(get_directory_url(target))[:-1])
        return target == _strip_query(probe.url) and not _HOME_ALIAS.fullmatch(name)

    async def is_soft_404(self, url: str, document: Document) -> bool:
        if url == get_origin(url) + "/" or ((home := self._get_home(url)) and url == home.url):
            return False
        page = PageSample(url, document)
        if _has_not_found_headline(document):
            # A section of a site may be a separate application with its own error page.
            for pattern in _build_probe_patterns(url):
                probe = await self._get_probe(pattern)
                if (
                    probe
                    and probe.is_error_page
                    and has_same_title(page, probe)
                    and compute_similarity(page, probe) >= _MIN_SIMILARITY
                ):
                    return True
        if (probe := await self._get_home_probe(url)) is None:
            return False
        if probe.is_error_page and probe.not_found_phrase and has_same_title(page, probe):
            return (
                probe.not_found_phrase in unpack_text(document.text)
                and compute_similarity(page, probe) >= _MIN_SIMILARITY
            )
        # The response for an unknown URL is never the requested image or script.
        return (probe.is_error_page or detect_kind_from_url(url) in _NEVER_HTML) and is_same_page(page, probe)

    async def matches_unknown_title(self, url: str, document: Document) -> bool:
        """Return whether `document` is the notice that the site shows when the title in `url` is replaced."""
        if (title := _TITLE_PARAMETER.search(url) or _LAST_SEGMENT.search(url)) is None:
            return False
        probe = await self._get_probe(url[: title.start(1)] + _PLACEHOLDER + url[title.end(1) :])
        if probe is None or not probe.is_error_page or not probe.document.missing_notice:
            return False
        page = PageSample(url, document)
        return has_same_title(page, probe) and compute_similarity(page, probe) >= _MIN_NOTICE_SIMILARITY

    def is_start_page(self, url: str) -> bool:
        """Return whether `url` is the start page, or is being checked as a candidate for it."""
        home = self._get_home(url)
        return url == home.url if home else not self._homes

    def _get_home(self, url: str) -> PageSample | None:
        return self._homes.get(get_origin(url))

    def _is_home(self, url: str) -> bool:
        home = self._get_home(url)
        return _strip_query(url) in (get_origin(url) + "/", home and home.url)

    async def _get_home_probe(self, url: str) -> _Probe | None:
        if (home := self._get_home(url)) is None:
            return None
        return await self._get_probe(get_directory_url(home.url) + _PLACEHOLDER)

    async def _get_probe(self, pattern: str) -> _Probe | None:
        probes = self._probes[get_origin(pattern)]
        if pattern not in probes:
            if len(probes) >= _MAX_PROBES_PER_ORIGIN:
                return await next(iter(probes.values()))
            probes[pattern] = asyncio.create_task(
                self._send_probe(pattern.replace(_PLACEHOLDER, f"{secrets.token_hex(8)}-no-page"))
            )
        return await probes[pattern]

    async def _send_probe(self, probe_url: str) -> _Probe | None:
        if (result := await self._loader.probe_url(probe_url)) is None:
            return None
        probe = _Probe(*result, redirected=result[0].rstrip("/") != probe_url)
        probe.is_error_page = _is_possible_error_page(probe) and not await self._matches_home_page(probe)
        if (home := self._get_home(probe_url)) and not _NOT_FOUND.search(unpack_text(home.document.text)):
            words = _NOT_FOUND.search(unpack_text(probe.document.text))
            probe.not_found_phrase = words[0] if words else ""
        return probe

    async def _matches_home_page(self, probe: _Probe) -> bool:
        """Return whether `probe` shows the home page. Its aliases would then be mistaken for soft 404s."""
        if self._is_home(probe.url) and probe.redirected:
            return True
        if (home := self._get_home(probe.url)) and is_same_page(home, probe):
            return True
        root_url = get_origin(probe.url) + "/"
        if _has_not_found_headline(probe.document) or (home and home.url == root_url):
            return False
        result = await self._loader.probe_url(root_url)
        return result is not None and is_same_page(PageSample(*result), probe)


def _is_possible_error_page(probe: _Probe) -> bool:
    """Return whether `probe` may be an error page.

    Without a "not found" phrase, a page with scripts or a redirect target does not count. A login page counts only with
    such a headline.
    """
    document = probe.document
    if _has_not_found_headline(document):
        return True
    if document.has_password_input or _SIGN_IN.search(f"{document.title} {document.heading}"):
        return False
    if document.missing_notice or _NOT_FOUND.search(unpack_text(document.text)):
        return True
    return not probe.redirected and not document.technologies & Technology.JAVASCRIPT


def _has_not_found_headline(document: Document) -> bool:
    return _NOT_FOUND.search(f"{document.title}\n{document.heading}") is not None


def _build_probe_patterns(url: str) -> list[str]:
    """Return probe patterns for `url`: one in its directory, and one that replaces an item id in its query."""
    directory_url = (
        get_directory_url(url)
        if get_directory_url(url) == get_origin(url) + "/"
        else get_directory_url(_strip_query(url).removesuffix("/"))
    )
    item = _ITEM_ID.search(url, len(_strip_query(url)))
    return [directory_url + _PLACEHOLDER, *([url[: item.start(1)] + _PLACEHOLDER] if item else [])]


def _strip_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]
