"""Text formats other than combined and W3C. Group names are keys that `parse_flat_record` knows."""

import re

from sentinel.bots.logs.flat_records import parse_flat_record
from sentinel.bots.logs.records import LogRecord

_PATTERNS = {
    "AWS application and classic load balancers": re.compile(
        r"(?:[a-z0-9]+ )?(?P<time>\d{4}-\S+) \S+ (?P<ip>\S+):\d+ (?:\S+ ){4}(?P<status>\d+|-) \S+ \d+ (?P<size>\d+) "
        r'"(?P<request>\S+ (?:\w+://(?P<host>[^/ "]*+))?[^"]*+)" "(?P<agent>[^"]*+)"'
    ),
    "Nginx Proxy Manager": re.compile(
        r"\[(?P<time>[^\]]++)\] [^\"\[]{0,100}?(?P<status>\d{3}) - \S+ \w+ (?P<host>\S+) \"(?P<uri>[^\"]*+)\" "
        r"\[Client (?P<ip>[^\]]++)\] \[Length (?P<size>\d+)\] [^\"]*+\"(?P<agent>[^\"]*+)\" \"(?P<referrer>[^\"]*+)\""
    ),
}


def parse_patterned_line(line: str) -> LogRecord | None:
    """Return the record of `line`, or None if no pattern matches. Raise ValueError if a field is malformed."""
    for pattern in _PATTERNS.values():
        if match := pattern.match(line):
            return parse_flat_record(match.groupdict())
    return None
