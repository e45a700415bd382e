"""The record that every log format is parsed into."""

import re
from functools import lru_cache

from msgspec import Struct

_MAX_SIZE = 1 << 42
_ABSOLUTE_FORM = re.compile(r"https?://[^/?]*/?", re.IGNORECASE)
_BYTE_ESCAPE = re.compile(r"\\x([0-9A-Fa-f]{2})")
_SITE = re.compile(r"(?:www\.)?((?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]*)\.?(?::\d+)?")


class LogRecord(Struct, gc=False):
    address: str  # in memory only
    host: str
    timestamp: int  # milliseconds since 1970
    target: str  # path and query; empty if the request was malformed
    status: int
    size: int
    referrer: str
    agent: str | None  # None where the format has no such field


def parse_request_target(request_line: str) -> str:
    """Return the target of `request_line`: `/a?b` for `GET /a?b HTTP/1.1`."""
    tokens = request_line.split(" ")
    if len(tokens) == 3 and tokens[1][:1] == "/" and "\\" not in request_line:
        return tokens[1]
    rest = request_line.partition(" ")[2]
    return convert_to_origin_form(rest.rpartition(" HTTP/")[0] or rest)


def convert_to_origin_form(target: str) -> str:
    if "\\x" in target:
        target = _BYTE_ESCAPE.sub(r"%\1", target)
    if target[:1] == "/":
        return target
    absolute = _ABSOLUTE_FORM.match(target)
    return "/" + target[absolute.end() :] if absolute else ""


def parse_integer(raw_value: str | float) -> int:
    """Parse `raw_value` as a status or size. Raise ValueError if it is invalid or out of range."""
    if raw_value == "-" or raw_value == "":
        return 0
    number = int(raw_value)
    if not 0 <= number < _MAX_SIZE:
        raise ValueError(raw_value)
    return number


@lru_cache(maxsize=1024)
def normalize_site_name(host: str) -> str:
    """Return `example.com` for the `host` `www.Example.com:443`, or "" for an IP address or placeholder."""
    site = _SITE.fullmatch(host.lower()) if len(host) < 260 else None
    return site[1] if site else ""
