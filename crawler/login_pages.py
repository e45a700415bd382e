"""Recognizes a login page that is served in place of the requested page."""

import re
from urllib.parse import unquote

from crawler.records import Document, LinkFlags
from crawler.urls import get_origin, get_path_and_query, is_http_url

_LOGIN_NAMES = (
    r"log[-_ ]?(?:in|on)|sign[-_ ]?(?:in|on)|anmeld(?:en|ung)|einloggen|connexion|se[-_ ]connecter|"
    r"iniciar[-_ ]sesi[oó]n|iniciar[-_ ]sess[aã]o|accedi|inloggen|aanmelden|logowanie|zaloguj|logga[-_ ]in"
)
# A whole path segment or query value: `/login-tips` is an article.
_LOGIN_URL = re.compile(
    rf"(?:[/=:]|/wp-|:user)(?:{_LOGIN_NAMES}|sso|authorize|sessions?/new|openid-connect/auth)"
    r"(?:\.\w{2,6})?(?:$|[/?&;])",
    re.IGNORECASE,
)
_LOGIN_HEADLINE = re.compile(rf"\b(?:{_LOGIN_NAMES}|password|passwort|authentication)\b", re.IGNORECASE)
_ACCOUNT_PATH = re.compile(r"passw|forgot|reset|regist|sign[-_]?up", re.IGNORECASE)


def is_login_url(url: str) -> bool:
    return _LOGIN_URL.search(unquote(get_path_and_query(url))) is not None


def is_login_title(title: str) -> bool:
    return _LOGIN_HEADLINE.search(title) is not None


def is_login_page(url: str, document: Document) -> bool:
    """Return whether logging in is the purpose of the page at `url`. A home page with a login box is not one."""
    if not document.has_password_input:
        return False
    if is_login_url(url) or is_login_title(document.title) or is_login_title(document.heading):
        return True
    return not any(
        is_http_url(link) and get_origin(link) == get_origin(url) and link != url and not _is_account_url(link)
        for link, flags in zip(document.links, document.link_flags, strict=True)
        if not flags & LinkFlags.EMBED
    )


def _is_account_url(url: str) -> bool:
    return is_login_url(url) or _ACCOUNT_PATH.search(get_path_and_query(url)) is not None
