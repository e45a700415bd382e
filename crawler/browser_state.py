"""Playwright's storage state: the cookies and the storage of a signed-in browser."""

import time
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from crawler.urls import get_hostname, get_site_key, is_http_url

MAX_STATE_BYTES = 1_000_000
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1")
_CookieText = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f;]*\Z", max_length=4096)]


class SavedCookie(Struct, rename="camel"):
    name: _CookieText
    value: _CookieText
    domain: Annotated[str, Meta(pattern=r"^(\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*|\[[0-9a-f:]+\])\Z")]
    path: _CookieText = "/"
    expires: Annotated[float, Meta(le=1e15)] = -1  # a Unix time, or -1 for a session cookie
    http_only: bool = False
    secure: bool = False

    @property
    def host(self) -> str:
        return self.domain.lower().removeprefix(".")

    def matches_host(self, host: str) -> bool:
        return host == self.host or (self.domain.startswith(".") and host.endswith(f".{self.host}"))

    def has_expired(self) -> bool:
        return 0 <= self.expires <= time.time()

    def format_header(self) -> str:
        """Return the Set-Cookie value that creates this cookie in a response from `host`."""
        parts = [f"{self.name}={self.value}", f"Path={self.path}"]
        if self.domain.startswith("."):
            parts.append(f"Domain={self.host}")
        if self.expires >= 0:
            parts.append(f"Max-Age={int(self.expires - time.time())}")
        if self.secure and self.host not in _LOOPBACK_HOSTS:  # Browsers treat loopback HTTP as secure.
            parts.append("Secure")
        return "; ".join(parts)


class StorageItem(Struct):
    name: str
    value: str


class SavedOrigin(Struct, omit_defaults=True):
    origin: str
    local_storage: list[StorageItem] = msgspec.field(name="localStorage")
    indexed_db: list[dict[str, Any]] = msgspec.field(default_factory=list, name="indexedDB")


class BrowserState(Struct):
    cookies: list[SavedCookie] = []
    origins: list[SavedOrigin] = []

    def has_site_data(self, url: str) -> bool:
        """Return whether an unexpired cookie or an origin belongs to the site of `url`, with or without www."""
        host = get_hostname(url).removeprefix("www.")
        return any(get_site_key(saved.origin) == get_site_key(url) for saved in self.origins) or any(
            (cookie.matches_host(host) or cookie.matches_host(f"www.{host}")) and not cookie.has_expired()
            for cookie in self.cookies
        )


def decode_browser_state(text: str) -> BrowserState:
    """Decode the value of the `browser_state` option, which is empty if the option is not set."""
    return msgspec.json.decode(text or "{}", type=BrowserState)


def parse_browser_state(value: Any) -> str:
    """Validate `value`, which is JSON text or its decoded object, and return it as compact JSON."""
    try:
        content = (
            value.strip().removeprefix("\ufeff").encode() if isinstance(value, str) else msgspec.json.encode(value)
        )
        if len(content) > MAX_STATE_BYTES:
            raise ValueError(f"The browser state is larger than {MAX_STATE_BYTES // 10**6} MB.")
        state = msgspec.json.decode(content, type=BrowserState)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"The content is not Playwright's storage state JSON: {error}.") from None
    if not state.cookies and not state.origins:
        raise ValueError('The browser state has no "cookies" and no "origins". Save it after signing in.')
    if not all(is_http_url(saved.origin + "/") for saved in state.origins):
        raise ValueError('Each "origin" of the browser state must be an http or https URL.')
    return msgspec.json.encode(state).decode()
