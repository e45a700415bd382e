"""Read log files of any supported format, and count the unreadable lines."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawler.text import sanitize_text
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.logs.decompression import iter_line_blocks
from sentinel.bots.logs.line_parser import LineParser
from sentinel.bots.logs.overlaps import OverlapDetector, SeenFile
from sentinel.bots.logs.quoted_fields import is_user_agent
from sentinel.bots.logs.records import LogRecord
from sentinel.bots.logs.redaction import redact_line

MAX_SAMPLES = 5
_MAX_LEADING_INVALID_LINES = 100_000  # unreadable lines before a file's first readable one
_STRIPPED_CHARACTERS = " \t\ufeff\ufffd"  # Concatenated files keep their byte order marks.
_NO_AGENT_MESSAGE = (
    "{} has no user agent field, so crawlers cannot be distinguished from people. "
    "Log in the combined format, or add the User-Agent header to your format."
)
_UNKNOWN_FORMAT_MESSAGE = (
    "{} is not an access log in a known format: combined, JSON lines, W3C extended, AWS or a proxy's."
)


@dataclass
class LogReader:
    line_count: int = 0
    unreadable: int = 0
    samples: list[dict[str, str | int]] = field(default_factory=list)  # file, line and text
    notes: list[str] = field(default_factory=list)
    _usable_count: int = 0
    _overlaps: OverlapDetector = field(default_factory=OverlapDetector)

    def read_requests(self, name: str, file: io.BufferedReader) -> Iterator[list[LogRecord]]:
        """Yield blocks of the records in `file` that have a user agent field. Raise InvalidLogInputError."""
        name, parser = sanitize_text(name), LineParser()
        line_number = usable_count = no_agent_count = seen_line_count = 0
        unreadable_before, original, entry, has_agent = self.unreadable, name, SeenFile(name, []), False
        for lines in iter_line_blocks(name, file):
            if not line_number:
                entry, original, seen_line_count = self._overlaps.add_file(name, lines)
            if (repeated := seen_line_count - line_number) > 0:
                lines[:repeated] = [line if line[:1] == "#" else "" for line in lines[:repeated]]
            requests = self._parse_lines(name, line_number, lines, parser)
            line_number += len(lines)
            with_agent = [request for request in requests if request.agent is not None]
            usable_count, no_agent_count = (
                usable_count + len(with_agent),
                no_agent_count + len(requests) - len(with_agent),
            )
            has_agent = has_agent or any(is_user_agent(request.agent or "") for request in with_agent)
            yield with_agent
            if not usable_count and self.unreadable - unreadable_before > _MAX_LEADING_INVALID_LINES:
                break
        self._usable_count += usable_count
        entry.line_count = line_number
        if seen_line_count:
            self.notes.append(f"{name} repeats {original}. The lines that they share were counted once.")
        elif no_agent_count and not usable_count:
            self.notes.append(_NO_AGENT_MESSAGE.format(name))
        elif no_agent_count:
            self.notes.append(f"Lines of {name} with no user agent field were skipped: {no_agent_count:,}.")
        elif not usable_count and self.unreadable > unreadable_before:
            self.notes.append(_UNKNOWN_FORMAT_MESSAGE.format(name))
        elif usable_count and not has_agent:
            self.notes.append(
                f"No line of {name} has a recognizable user agent. Check that the server logs that header."
            )

    def require_requests(self) -> None:
        """Raise InvalidLogInputError if no file contained a usable request."""
        if not self._usable_count:
            sample_texts = [
                f"Line {sample['line']} of {sample['file']}: {sample['text']}" for sample in self.samples[:1]
            ]
            raise InvalidLogInputError(" ".join([*self.notes[:3], *sample_texts]) or "The logs contain no requests.")

    def _parse_lines(self, name: str, line_offset: int, lines: list[str], parser: LineParser) -> list[LogRecord]:
        requests, unreadable_before = [], self.unreadable
        for line_number, line in enumerate(lines, line_offset + 1):
            if not (line := line.strip(_STRIPPED_CHARACTERS)):
                continue
            try:
                if request := parser.parse_line(line):
                    requests.append(request)
            except ValueError:
                self.unreadable += 1
                if len(self.samples) < MAX_SAMPLES:
                    self.samples.append({"file": name, "line": line_number, "text": redact_line(line)})
        self.line_count += len(requests) + self.unreadable - unreadable_before
        return requests
