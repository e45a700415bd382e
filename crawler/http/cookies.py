"""Cookie storage (RFC 6265) with cheap forks, so that one link's cookies do not reach the next link."""

import re
import time
from math import inf
from typing import NamedTuple

from crawler.domains import get_public_suffix
from crawler.http.response import parse_http_date
from crawler.urls import get_directory_url, get_hostname, get_path_and_query, is_bare_host

_MAX_COOKIES = 3000
_MAX_COOKIE_BYTES = 4096
_MIN_SESSION_ID_LENGTH = 8
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ufffd]")
_MAX_AGE = re.compile(r"-?[0-9]{1,18}")
_SESSION_NAME = re.compile(r"sess|sid(?![a-z])|auth(?!or)|token|[cx]srf|jwt|logged|^cfid$|^dokuwiki$", re.IGNORECASE)
_PREFERENCE_NAME = re.compile(
    r"lang|locale|lng|i18n|culture|country|region|currenc|mobile|desktop|device|view|format|theme|skin|layout|pref|"
    r"sort|(?<![a-z])mode",
    re.IGNORECASE,
)


class _Key(NamedTuple):
    is_authenticated: bool  # Authenticated origins have their own cookies, which must not reach other ports and hosts.
    domain: str  # with a leading dot if subdomains are included
    path: str
    name: str


class _Cookie(NamedTuple):
    value: str
    is_secure: bool
    expires_at: float


class CookieJar:
    """A fork reads the cookies of `parent`, and writes only updates of a signed-in session to it.

    A fork omits the anonymous session cookies of `parent` unless `inherits_session` is set, because a server keeps
    choices such as the language in its session.
    """

    __slots__ = ("_cookies", "_inherits_session", "_parent")

    def __init__(self, parent: "CookieJar | None" = None, *, inherits_session: bool = False) -> None:
        self._cookies: dict[_Key, _Cookie] = {}
        self._parent, self._inherits_session = parent, inherits_session

    def has_own_cookies(self) -> bool:
        return bool(self._cookies)

    def get_session_values(self) -> list[str]:
        return [
            cookie.value
            for key, cookie in self._cookies.items()
            if len(cookie.value) >= _MIN_SESSION_ID_LENGTH and _SESSION_NAME.search(key.name)
        ]

    def get_header(self, url: str, is_authenticated: bool = False, configured_header: str = "") -> str:
        """Return the Cookie header for `url`. Stored cookies replace those of the same name in `configured_header`."""
        cookies = self._cookies
        if self._parent and self._parent._cookies:
            inherits_session = self._inherits_session or is_authenticated
            inherited = self._parent._cookies.items()
            cookies = {k: v for k, v in inherited if inherits_session or not _SESSION_NAME.search(k.name)} | cookies
        if not cookies:
            return configured_header
        host, path, now = get_hostname(url), get_path_and_query(url).partition("?")[0], time.time()
        is_secure = url.startswith("https:")
        keys = [
            key
            for key, cookie in cookies.items()
            if key.is_authenticated == is_authenticated
            and _matches_location(key, host, path)
            and cookie.expires_at > now
            and (is_secure or not cookie.is_secure)
        ]
        keys.sort(key=lambda key: -len(key.path))
        names = {key.name for key in keys}
        pairs = [pair for name, pair in _split_header(configured_header) if name not in names]
        return "; ".join(pairs + [f"{key.name}={cookies[key].value}" for key in keys])

    def store_cookie(self, url: str, field: str, is_authenticated: bool = False, configured_header: str = "") -> None:
        """Store the Set-Cookie value `field` of the response for `url`. An invalid cookie is ignored."""
        if (parsed := _parse_cookie(url, field, is_authenticated)) is None:
            return
        key, cookie = parsed
        cookies = self._cookies
        if is_authenticated and self._parent and self._parent._is_session_update(key, configured_header):
            cookies = self._parent._cookies
        cookies[key] = cookie  # An expired cookie is kept, because it hides the parent's.
        if len(cookies) > _MAX_COOKIES:
            del cookies[next(iter(cookies))]

    def _is_session_update(self, key: _Key, configured_header: str) -> bool:
        if _SESSION_NAME.search(key.name):
            return True
        is_known = key in self._cookies or key.name in dict(_split_header(configured_header))
        return is_known and not _PREFERENCE_NAME.search(key.name)


def _split_header(header: str) -> list[tuple[str, str]]:
    """Return the name and the `name=value` text of each cookie in the Cookie value `header`."""
    return [(pair.partition("=")[0].strip(), pair.strip()) for pair in header.split(";") if pair.strip()]


def _matches_location(key: _Key, host: str, path: str) -> bool:
    matches_host = f".{host}".endswith(key.domain) if key.domain.startswith(".") else host == key.domain
    return matches_host and (path == key.path or path.startswith(key.path.removesuffix("/") + "/"))


def _parse_cookie(url: str, field: str, is_authenticated: bool) -> tuple[_Key, _Cookie] | None:
    pair, *parts = field.split(";")
    name, separator, value = map(str.strip, pair.partition("="))
    if not name or not separator or len(pair) > _MAX_COOKIE_BYTES or _CONTROL.search(name + value):
        return None
    attributes = {part.partition("=")[0].strip().lower(): part.partition("=")[2].strip() for part in parts}
    host = get_hostname(url)
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and not is_bare_host(host) and f".{host}".endswith(f".{domain}") and domain != get_public_suffix(host):
        host = f".{domain}"
    elif domain not in ("", host):
        return None
    if not (path := attributes.get("path", "")).startswith("/"):
        path = get_path_and_query(get_directory_url(url))[:-1] or "/"
    if _MAX_AGE.fullmatch(max_age := attributes.get("max-age", "")):
        expires_at = time.time() + int(max_age)
    else:
        expires = parse_http_date(attributes.get("expires", ""))
        expires_at = inf if expires is None else expires
    return _Key(is_authenticated, host, path, name), _Cookie(value, "secure" in attributes, expires_at)
