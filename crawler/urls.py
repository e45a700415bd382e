"""WHATWG URL helpers. Except for `resolve_url` and those that take `raw_url`, they expect normalized URLs."""

import ipaddress
import re
from functools import lru_cache
from string import ascii_letters, digits
from urllib.parse import unquote

from ada_url import URL, join_url

from crawler import limits

HTTP_SCHEMES = ("http://", "https://")
MALFORMED = "invalid:"  # the prefix of a link that is not a valid URL
_INPUT_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_INPUT_PARTS = re.compile(
    r"""[\s\u200b\ufeff<"']*+(https?:[/\\]+|[a-z][\w+-]*://|//)?([^/\\?#]*)(.*)""", re.IGNORECASE | re.DOTALL
)
_LOCAL_AUTHORITY = re.compile(r"(localhost|\d+(\.\d+){3}|\[[0-9a-f:.]+\])(:\d+)?", re.IGNORECASE)
_HANDLE_SEGMENT = re.compile(r"/@[\w-]+(?=[/?#]|$)")  # such as /@alice
_PERCENT_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = {f"%{ord(character):02X}": character for character in ascii_letters + digits + "-._~"}
_HOST_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:]+\]")


def parse_start_urls(raw_url: str) -> list[str]:
    """Return the candidate URLs for `raw_url`, most likely first. Raise ValueError with a message for the user."""
    text = raw_url.strip(" \t\r\n\u00a0\u200b\ufeff<>\"'")
    if not text:
        raise ValueError("Enter the URL of a site, such as example.com.")
    if len(text) > limits.URL_LENGTH:
        raise ValueError(f"The URL is longer than {limits.URL_LENGTH:,} characters.")
    scheme = _INPUT_SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise ValueError("Only http and https URLs can be crawled.")
    try:
        url = URL(text if scheme else "http://" + text.removeprefix("//"))
    except ValueError:
        raise ValueError("That is not a valid URL. Enter one such as example.com.") from None
    if not scheme and text.startswith(("/", "./", "../", "~/")) and not text.startswith("//"):
        raise ValueError("That is a path, not a URL. `sentinel crawl DIRECTORY` crawls an existing directory.")
    if not _HOST_NAME.fullmatch(url.hostname):
        raise ValueError("That is not a valid URL. Enter one such as example.com.")
    if url.username or url.password:
        raise ValueError("Leave the user name and password out of the URL, and enter them as Basic auth.")
    parsed_url = url.href.partition("#")[0]
    if scheme:
        return [parsed_url]
    https_url = join_url("https" + parsed_url.removeprefix("http"), "")
    probably_local = (url.port and url.port != "443") or is_bare_host(url.hostname)
    return [parsed_url, https_url] if probably_local else [https_url, parsed_url]


def split_login(raw_url: str) -> tuple[str, str]:
    """Return `raw_url` without its `user:password@`, and that part decoded. Raise ValueError if it is ambiguous."""
    reject_ambiguous_login(raw_url)
    scheme, authority, remainder = _split_raw_url(raw_url)
    login, _, host = authority.rpartition("@")
    if ":" not in login or login.lower().startswith("mailto:"):
        return raw_url, ""
    return scheme + host + remainder, unquote(login)


def reject_ambiguous_login(raw_url: str) -> None:
    """Raise ValueError if a password with an unescaped `/`, `?` or `#` could be parsed as a port and a path."""
    if _has_ambiguous_login(raw_url):
        raise ValueError(
            "The @ in this URL may end a password. Enter a login as Basic auth, and write any other @ as %40."
        )


def redact_login(raw_url: str) -> str:
    """Return `raw_url`, which may be invalid, without any text that could be a user name or password."""
    scheme, authority, remainder = _split_raw_url(raw_url)
    if _has_ambiguous_login(raw_url):
        return scheme + remainder.rpartition("@")[2]
    return scheme + authority.rpartition("@")[2] + remainder if "@" in authority else raw_url


def _split_raw_url(raw_url: str) -> tuple[str, str, str]:
    """Return the scheme with its slashes, the authority, and the remainder."""
    parts = _INPUT_PARTS.fullmatch(raw_url)
    assert parts is not None
    return parts[1] or "", parts[2], parts[3]


def _has_ambiguous_login(raw_url: str) -> bool:
    _, authority, remainder = _split_raw_url(raw_url)
    if ":" not in authority or _LOCAL_AUTHORITY.fullmatch(authority):
        return False
    has_port = authority.rpartition(":")[2].isdecimal()
    return "@" in (_HANDLE_SEGMENT.sub("", remainder) if has_port or "@" in authority else remainder)


def resolve_url(base: str, reference: str) -> str:
    """Resolve `reference` against `base`, keeping the fragment and removing credentials.

    Raise ValueError if invalid.
    """
    url = join_url(base, reference)
    if "@" in url and url.startswith(HTTP_SCHEMES) and "@" in (url_origin := get_origin(url)):
        return url[: url.index("//") + 2] + url_origin.rpartition("@")[2] + url[len(url_origin) :]
    return url


def normalize_percent_encoding(url: str) -> str:
    """Return the key that equivalent spellings of `url` share (RFC 3986, 6.2.2). Requests keep the link's spelling."""
    return _normalize_escapes(url) if "%" in url else url


@lru_cache(maxsize=4096)
def _normalize_escapes(url: str) -> str:
    return _PERCENT_ESCAPE.sub(lambda match: _UNRESERVED.get(escape := match[0].upper(), escape), url)


def is_http_url(url: str) -> bool:
    """Return whether `url` is a normalized http or https URL. A crawl also records malformed links verbatim."""
    try:
        return url.startswith(HTTP_SCHEMES) and join_url(url, "") == url
    except ValueError:
        return False


def get_origin(url: str) -> str:
    end = url.find("/", 8)
    return url[:end] if end > 0 else url


def get_path_and_query(url: str) -> str:
    return url[len(get_origin(url)) :]


def get_directory_url(url: str) -> str:
    """Return `url` up to the last slash of its path."""
    base_url = url.partition("?")[0]
    return base_url[: base_url.rfind("/") + 1]


def get_host_and_port(url: str) -> tuple[str, int]:
    return _split_origin(get_origin(url))


def get_hostname(url: str) -> str:
    return _split_origin(get_origin(url))[0]


def get_site_key(url: str) -> str:
    """Return the key shared by the http, https and www variants of `url`: `example.com`, or `localhost:3000`."""
    return get_origin(url).partition("://")[2].removeprefix("www.").removesuffix(".")


@lru_cache(maxsize=4096)
def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def is_bare_host(host: str) -> bool:
    """Return whether `host` is an IP address or a single-label name such as localhost."""
    return "." not in host or is_ip_address(host)


@lru_cache(maxsize=4096)
def _split_origin(url_origin: str) -> tuple[str, int]:
    scheme, _, authority = url_origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if colon and port.isdecimal():
        return host.strip("[]"), int(port)
    return authority.strip("[]"), 443 if scheme == "https" else 80
