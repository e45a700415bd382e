"""Apache's and nginx's common and combined formats, with or without a virtual host in front."""

from sentinel.bots.logs.quoted_fields import QuotedFieldSelector
from sentinel.bots.logs.records import LogRecord, parse_integer, parse_request_target
from sentinel.bots.logs.timestamps import parse_common_log_time


def parse_combined_line(line: str, selector: QuotedFieldSelector) -> LogRecord:
    """Parse `line` in the common or combined format. Raise ValueError if it is malformed."""
    if "\\" in line:  # Apache's escapes become nginx's, so that every quote left is a delimiter.
        line = line.replace("\\\\", "\\x5C").replace('\\"', "\\x22")
    head, _, tail = line.partition('] "')
    client, _, timestamp = head.rpartition("[")
    parts = tail.split('"')
    if client[:1] == '"' and len(parts) % 2:  # LiteSpeed quotes the whole line.
        client, parts = client[1:], parts[:-1]
    if not parts or (len(parts) < 6 and len(parts) % 2):
        raise ValueError("The line is truncated.")
    referrer, agent = selector.select_referrer_and_agent(parts[2:-1:2])
    status, size = parts[1].split()[:2]
    address, _, rest = client.partition(" ")
    address, host = (address, "") if rest == "- - " else _parse_address_and_host(client.split())
    return LogRecord(
        address,
        host,
        parse_common_log_time(timestamp),
        parse_request_target(parts[0]),
        parse_integer(status),
        parse_integer(size),
        referrer,
        agent,
    )


def _parse_address_and_host(tokens: list[str]) -> tuple[str, str]:
    """Return the client address and virtual host, the `tokens` before the identity field.

    That field is a dash. The user name after it may contain spaces.
    """
    identity = tokens.index("-", 1) if "-" in tokens[1:-1] else max(len(tokens) - 2, 1)
    while identity > 1 and tokens[identity - 2].endswith(","):  # The client is the first in X-Forwarded-For.
        identity -= 1
    host, address = ["", "", *tokens[:identity]][-2:]
    return address.rstrip(","), host
