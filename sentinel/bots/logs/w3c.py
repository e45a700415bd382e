"""The W3C extended format of IIS and CloudFront. Its `#Fields` line can change within a file, and its times are UTC."""

import re
from functools import lru_cache
from operator import itemgetter
from urllib.parse import unquote

from sentinel.bots.logs.records import LogRecord, convert_to_origin_form, parse_integer
from sentinel.bots.logs.timestamps import parse_timestamp

_FIELDS = (
    ("c-ip",),
    ("x-host-header", "cs-host", "cs(host)"),  # CloudFront's cs(Host) is its own name for the site.
    ("date",),
    ("time",),
    ("cs-uri-stem", "cs-uri"),
    ("cs-uri-query",),
    ("sc-status",),
    ("sc-bytes", "bytes"),
    ("cs(referer)", "cs(referrer)"),
    ("cs(user-agent)",),
)
_VALUE = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|(\S+)')


class W3cReader:
    def __init__(self) -> None:
        self.field_count = 0
        self._date = ""

    def apply_directive(self, directive: str) -> None:
        name, _, value = directive.lower().partition(":")
        if name == "#date":
            self._date = value.strip()[:10]
        elif name == "#fields":
            names = value.split()
            self.field_count = len(names)
            self._has_agent = "cs(user-agent)" in names
            self._escaped = any(name.startswith("x-edge-") for name in names)
            indexes = (next((names.index(name) for name in field if name in names), -1) for field in _FIELDS)
            self._select_fields = itemgetter(*indexes)

    def parse_line(self, line: str) -> LogRecord:
        """Parse `line` by the current #Fields directive. Raise ValueError if it is malformed."""
        values = line.split("\t") if "\t" in line else line.split()
        if '"' in line and (len(values) != self.field_count or "\t" in line or ' "' in line):
            values = [quoted.replace('""', '"') or bare for quoted, bare in _VALUE.findall(line)]
        if len(values) != self.field_count:
            raise ValueError("The field count does not match #Fields.")
        values.append("-")  # the value of each field that the file lacks
        address, host, date, time, target, query, status, size, referrer, agent = self._select_fields(values)
        if query != "-" and query:
            target += "?" + query
        if self._escaped:  # CloudFront escapes each field once more.
            target = target.replace("%25", "%")
        timestamp = parse_timestamp(f"{self._date if date == '-' else date}T{time}Z")
        agent = decode_user_agent(agent) if self._has_agent else None
        return LogRecord(
            address,
            host,
            timestamp,
            convert_to_origin_form(target),
            parse_integer(status),
            parse_integer(size),
            referrer,
            agent,
        )


@lru_cache(maxsize=1 << 12)
def decode_user_agent(agent: str) -> str:
    """Decode `agent`. IIS encodes a space as a plus, and CloudFront as %20 or %2520."""
    agent = unquote(unquote(agent))
    return agent if " " in agent else agent.replace("+", " ").replace("  http", " +http")
