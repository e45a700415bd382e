"""Formats HTTP/1.1 request heads, and parses response heads with the errors that browsers tolerate."""

import re
from typing import NamedTuple

from crawler import limits

Header = tuple[bytes, bytes]

_TOKEN = rb"[\w!#$%&'*+.^`|~-]++"
_REQUEST_HEAD = re.compile(rb"%s [^\0- ]++ HTTP/1\.1\r\n(?:%s: [^\0\r\n]*+\r\n)*+\r\n" % (_TOKEN, _TOKEN))
_STATUS_LINE = re.compile(rb"[\r\n]*+http/(\d\.\d) ++(\d{3})(?![^\s])[^\r\n]*+", re.IGNORECASE)
_HEAD_END = re.compile(rb"\n\r?\n")
# A line that does not match is ignored.
_FIELD = re.compile(rb"\n(%s)[ \t]*+:[ \t]*+([^\r\n\0]*[^\r\n\0 \t]|)" % _TOKEN)
_FOLDED_LINE = re.compile(rb"\r?\n[ \t]++")
_FRAMING_FIELD = re.compile(rb"\n(content-length|transfer-encoding|connection)[ \t]*+:([^\r\n\0]*+)")
_MAX_STATUS_PREFIX_BYTES = 16
_MAX_HEAD_BYTES = 2 * limits.HEADER_BYTES
_MAX_HEADER_COUNT = 1000
_MAX_LENGTH_DIGITS = 18


class InvalidHeadError(Exception):
    """The bytes are no response head, or exceed a limit."""


class ResponseHead(NamedTuple):
    status: int
    headers: list[Header]
    content_length: int | None
    is_chunked: bool
    is_persistent: bool  # whether the server keeps the connection open
    size: int  # in bytes, with the empty line


def format_request_head(method: str, target: str, headers: list[Header]) -> bytes:
    """Raise ValueError if a part has a character that would change the message's structure."""
    fields = b"".join([b"%s: %s\r\n" % header for header in headers])
    head = b"%s %s HTTP/1.1\r\n%s\r\n" % (method.encode(), target.encode(), fields)
    if head.count(b"\n") != len(headers) + 2 or not _REQUEST_HEAD.fullmatch(head):
        raise ValueError("The request's target or one of its headers has an invalid character.")
    return head


def parse_response_head(received: bytes | bytearray, search_offset: int = 0) -> ResponseHead | None:
    """Return the head at the start of `received`, or None while it is incomplete. Raise InvalidHeadError.

    The head is known not to end before `search_offset`.
    """
    start = _STATUS_LINE.match(received)
    end = start and _HEAD_END.search(received, max(search_offset, start.end()))
    if not start or not end:
        if len(received) < (_MAX_HEAD_BYTES if start else _MAX_STATUS_PREFIX_BYTES):
            return None
        raise InvalidHeadError
    lines = bytes(received[start.end() : end.start()])
    if b"\n " in lines or b"\n\t" in lines:
        lines = _FOLDED_LINE.sub(b" ", lines)
    headers: list[Header] = _FIELD.findall(lines)
    if len(headers) > _MAX_HEADER_COUNT or (
        len(lines) > limits.HEADER_BYTES and any(len(value) > limits.HEADER_BYTES for _, value in headers)
    ):
        raise InvalidHeadError
    return ResponseHead(int(start[2]), headers, *_parse_framing(lines.lower(), start[1] >= b"1.1"), end.end())


def _parse_framing(lines: bytes, is_persistent: bool) -> tuple[int | None, bool, bool]:
    """Return `content_length`, `is_chunked` and `is_persistent`, whose default is given, from lowercase `lines`."""
    lengths, is_chunked = set(), False
    for name, value in _FRAMING_FIELD.findall(lines):
        if name == b"content-length":
            for digits in map(bytes.strip, value.split(b",")):
                if digits.isdigit() and len(digits) <= _MAX_LENGTH_DIGITS:
                    lengths.add(int(digits))
        elif name == b"transfer-encoding":
            is_chunked = is_chunked or b"chunked" in value
        else:
            is_persistent = b"close" not in value and (is_persistent or b"keep-alive" in value)
    if is_chunked or not lengths:
        return None, is_chunked, is_persistent
    if len(lengths) > 1:  # Browsers also reject conflicting lengths.
        raise InvalidHeadError
    return lengths.pop(), False, is_persistent
