"""Redact an unreadable line for display and storage. Its fields are unknown, so anything like an address is removed."""

import re

from crawler.text import sanitize_text

REDACTED_ADDRESS = "[address]"
_MAX_SAMPLE_LENGTH = 240
_ADDRESSES = re.compile(
    r"""
    \d{1,3}(?:(?:[._-]|%2e)\d{1,3}){3}                                # IPv4, also as part of a name
    | (?<![0-9a-f])(?!(?<=/)\d{4}(?::\d\d){3}\b)                      # not the time of the common format
      (?:[0-9a-f]*(?::|%3a)){3,}[0-9a-f.]* | [0-9a-f:]*::[0-9a-f:.]*  # IPv6
    | (?<![/\w.-])[\w-]+(?:\.[\w-]+)+                                 # a host name, or what is left of an address
    """,
    re.VERBOSE | re.IGNORECASE,
)


def redact_line(line: str) -> str:
    # Truncate after redacting, so that no partial address remains.
    text = _ADDRESSES.sub(REDACTED_ADDRESS, sanitize_text(line[: 20 * _MAX_SAMPLE_LENGTH]))
    return text if len(text) <= _MAX_SAMPLE_LENGTH else text[:_MAX_SAMPLE_LENGTH] + "…"
