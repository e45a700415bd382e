"""Selects the parser for each line of one file, whose formats may be mixed."""

from typing import Any

from sentinel.bots.logs.combined import parse_combined_line
from sentinel.bots.logs.json_lines import decode_json_line, get_wrapped_line, parse_json_record
from sentinel.bots.logs.line_patterns import parse_patterned_line
from sentinel.bots.logs.quoted_fields import QuotedFieldSelector
from sentinel.bots.logs.records import LogRecord
from sentinel.bots.logs.w3c import W3cReader
from sentinel.bots.logs.wrappers import unwrap_line

_CONSOLE_LEVELS = frozenset({"DEBUG", "INFO", "WARN", "ERROR"})


class LineParser:
    def __init__(self) -> None:
        self._w3c, self._quoted_fields = W3cReader(), QuotedFieldSelector()

    def parse_line(self, line: str, *, is_wrapped: bool = False) -> LogRecord | None:
        """Return the request in `line`, or None for a directive or a server's message. Raise ValueError."""
        if line[:1] != "{":
            line = unwrap_line(line)
        if line[:1] == "{":
            record = decode_json_line(line)
            if not is_wrapped and (inner_line := get_wrapped_line(record)):
                return self.parse_line(inner_line, is_wrapped=True)
            return parse_json_record(record)
        if line[:1] == "#":
            self._w3c.apply_directive(line)
            return None
        if "\t" in line and (record := _decode_console_line(line)):
            return parse_json_record(record)
        if '] "' in line and line[0] != "[":
            return parse_combined_line(line, self._quoted_fields)
        if request := parse_patterned_line(line):
            return request
        return self._w3c.parse_line(line) if self._w3c.field_count else parse_combined_line(line, self._quoted_fields)


def _decode_console_line(line: str) -> dict[str, Any]:
    """Return the record of a line in Caddy's console format: time, level, logger, message and JSON. Else return {}."""
    time, level, *rest = line.split("\t")
    if level.upper() not in _CONSOLE_LEVELS or not rest:
        return {}
    fields = decode_json_line(rest[-1]) if rest[-1].startswith("{") else {}
    return {"ts": time, "level": level, "logger": rest[0], "msg": ""} | fields
