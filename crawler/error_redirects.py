"""Detects a redirect to a "Page not found" page that responds with a success status."""

import re

from crawler.records import Document
from crawler.urls import get_path_and_query, normalize_percent_encoding

ERROR_TARGET_REASON = "The status is a success, but a redirect leads here and the page says “not found” (a soft 404)."
ERROR_SOURCE_REASON = "The URL redirects to a page that says “not found” (a soft 404)."

# The whole headline, so that an article about the error does not match.
_ERROR_HEADLINE = re.compile(
    r"(?:(?:oops|whoops|sorry|error|erreur|fehler|errore|erro|http|404)\W*)*"
    r"(?:404(?: error)?|(?:(?:the|this|that) )?(?:requested )?"
    r"(?:(?:page|file|product|item|article|content|post|document|resource|url) )?"
    r"(?:you(?: are|['’]re| were)? (?:looking for|requested) )?"
    r"(?:(?:was |is )?not found|(?:can ?not|can['’]t|could not|couldn['’]t) be found|(?:does not|doesn['’]t) exist|"
    r"no longer exists)|nothing found|"
    r"we (?:can ?not|can['’]t|could not|couldn['’]t) find (?:that|this|the) page[\w '’]*|"
    r"(?:seite )?nicht gefunden|page (?:introuvable|non trouvée)|página (?:no|não) encontrada|pagina non trovata|"
    r"pagina niet gevonden|nie znaleziono strony|страница не найдена|"
    r"ページが見つかりません\w*|页面(?:不存在|未找到)|找不到页面)"
    r"\W*(?:(?:error )?404\W*)?",
    re.IGNORECASE,
)
_TITLE_SEPARATOR = re.compile(r" [-|–—·•»:]+ ")
_MAX_WORDS = 600  # with menus and footer
_MAX_HEADLINE_LENGTH = 100


class ErrorRedirectDetector:
    """Reports the target of such a redirect, or its source if the target was accepted before the redirect was seen."""

    def __init__(self) -> None:
        self._targets: set[str] = set()
        self._accepted_pages: set[str] = set()

    def record_redirect(self, url: str, location: str) -> bool:
        """Return whether the redirect from `url` leads to an error page that already has a result."""
        target = normalize_percent_encoding(location.partition("#")[0])
        if _get_page_name(url) == _get_page_name(target):
            return False  # Only the scheme, the directory or a suffix differs, so the link names this page.
        self._targets.add(target)
        return target in self._accepted_pages

    def is_error_target(self, url: str, document: Document) -> bool:
        if document.word_count > _MAX_WORDS or not _has_error_headline(document):
            return False
        if (key := normalize_percent_encoding(url)) not in self._targets:
            self._accepted_pages.add(key)
        return key in self._targets


def _has_error_headline(document: Document) -> bool:
    return any(map(_is_error_headline, (document.heading, *_TITLE_SEPARATOR.split(document.title))))


def _is_error_headline(text: str) -> bool:
    return len(text) <= _MAX_HEADLINE_LENGTH and _ERROR_HEADLINE.fullmatch(text) is not None


def _get_page_name(url: str) -> str:
    path, _, query = get_path_and_query(url).lower().partition("?")
    return f"{path.rstrip('/').rpartition('/')[2].partition('.')[0]}?{query}"
