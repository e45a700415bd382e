"""Attributes each browser cookie to the response or script that set it."""

import time
from dataclasses import dataclass
from http.cookiejar import http2time  # type: ignore[attr-defined]

from playwright.async_api import Cookie as JarCookie

from crawler.browser.records import Cookie
from crawler.domains import get_registrable_domain, is_within_domains
from crawler.urls import HTTP_SCHEMES, get_hostname

_MAX_VALUE_LENGTH = 200


@dataclass
class _CookieWrite:
    value: str
    attributes: dict[str, str]
    via: str
    set_by: str


class CookieLog:
    def __init__(self) -> None:
        self._writes: dict[tuple[str, str], _CookieWrite] = {}  # the latest, by name and domain
        self._known_values: set[tuple[str, str, str]] = set()  # name, domain and value

    def record_write(self, text: str, url: str, via: str, set_by: str) -> None:
        """Record `text`: a Set-Cookie header from `url`, or a script's assignment to `document.cookie` there."""
        if not url.startswith(HTTP_SCHEMES):
            return
        pair, *rest = text.split(";")
        name, _, value = pair.partition("=") if "=" in pair else ("", "", pair)
        attributes = {
            key.strip().lower(): raw_value.strip()
            for key, _, raw_value in (attribute.partition("=") for attribute in rest)
        }
        domain = attributes.get("domain", "").lstrip(".").lower() or get_hostname(url)
        if is_within_domains(get_hostname(url), frozenset([domain])):
            self._writes[name.strip(), domain] = _CookieWrite(value.strip(), attributes, via, set_by)

    def pop_cookies(self, jar: list[JarCookie], page_url: str) -> list[Cookie]:
        """Return the cookies that were written or rejected since the last call."""
        stored_cookies = [self._build_stored_cookie(cookie) for cookie in jar]
        present = {(cookie.name, cookie.domain) for cookie in stored_cookies}
        site_domain = get_registrable_domain(get_hostname(page_url))
        absent = (key for key in self._writes if key not in present and get_registrable_domain(key[1]) != site_domain)
        # A worker's writes are not observed, so a new value counts too.
        cookies = [
            cookie
            for cookie in stored_cookies
            if (cookie.name, cookie.domain) in self._writes
            or (cookie.name, cookie.domain, cookie.value) not in self._known_values
        ]
        cookies += [cookie for key in absent if (cookie := self._build_rejected_cookie(*key))]
        self._known_values = {(cookie.name, cookie.domain, cookie.value) for cookie in stored_cookies}
        self._writes = {}
        return cookies

    def _build_stored_cookie(self, cookie: JarCookie) -> Cookie:
        domain = cookie["domain"].lstrip(".").strip("[]")
        write = self._writes.get((cookie["name"], domain))
        return Cookie(
            cookie["name"],
            domain,
            cookie["path"],
            cookie["value"][:_MAX_VALUE_LENGTH],
            None if cookie["expires"] < 0 else _round_lifetime(cookie["expires"] - time.time()),
            cookie["secure"],
            cookie["httpOnly"],
            cookie["sameSite"] if not write or "samesite" in write.attributes else "",
            write.via if write else "",
            write.set_by if write else "",
        )

    def _build_rejected_cookie(self, name: str, domain: str) -> Cookie | None:
        write = self._writes[name, domain]
        attributes, lifetime = write.attributes, _get_lifetime(write.attributes)
        if "samesite" in attributes or (lifetime is not None and lifetime <= 0):
            return None
        flags = ("secure" in attributes, "httponly" in attributes, "")
        path, value = attributes.get("path", "/"), write.value[:_MAX_VALUE_LENGTH]
        return Cookie(name, domain, path, value, lifetime, *flags, write.via, write.set_by, refused=True)


def _get_lifetime(attributes: dict[str, str]) -> int | None:
    max_lifetime = 400 * 24 * 3600  # the cap that browsers apply
    if (age := attributes.get("max-age", "")[:18]).removeprefix("-").isdecimal():
        return min(int(age), max_lifetime)
    expires = http2time(attributes.get("expires", ""))
    return None if expires is None else _round_lifetime(min(expires - time.time(), max_lifetime))


def _round_lifetime(seconds: float) -> int:
    """Round `seconds` to compensate for the time that elapsed during the visit."""
    unit = 3600 if seconds > 20 * 3600 else 60 if seconds > 600 else 1
    return round(seconds / unit) * unit
