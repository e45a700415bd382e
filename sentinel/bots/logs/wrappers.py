"""Removes what Docker, Kubernetes and syslog put before a log line."""

import re

_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)"
_SYSLOG_TAG = r"(?:\S+ )?[\w./-]+(?:\[\d+\])?: "
_PREFIXES = (
    r"[\w.-]+ +\| ",  # Docker Compose
    r"<\d+>1 (?:\S+ ){5}(?:-|(?:\[[^\]]*\])+) \ufeff?",  # RFC 5424
    rf"(?:<\d+>)?[A-Z][a-z]{{2}} [ \d]?\d [\d:]{{8}} {_SYSLOG_TAG}",  # RFC 3164
    rf"{_TIME} (?:std(?:out|err) [FP] |{_SYSLOG_TAG})?",  # `docker logs -t`, CRI and rsyslog
)
_WRAPPERS = re.compile(f"(?:{'|'.join(_PREFIXES)}){{1,3}}")
_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")


def unwrap_line(line: str) -> str:
    """Return `line` without color codes and wrapper prefixes."""
    if "\x1b" in line:
        line = _COLOR_CODE.sub("", line)
    return line[wrapper.end() :] if (wrapper := _WRAPPERS.match(line)) else line
