"""Detects files that are copies of one log, taken at different times."""

from dataclasses import dataclass
from itertools import takewhile

_HEAD_LINE_COUNT = 200  # Files that share this many leading lines are copies.


@dataclass
class SeenFile:
    name: str
    head: list[str]
    line_count: int = 0


class OverlapDetector:
    def __init__(self) -> None:
        self._files: list[SeenFile] = []

    def add_file(self, name: str, lines: list[str]) -> tuple[SeenFile, str, int]:
        """Register a file by its first `lines`. Return its entry, and the name and shared line count of a copy."""
        head = lines[:_HEAD_LINE_COUNT]
        while head and not head[-1].strip():
            head.pop()
        overlaps = [(_count_shared_lines(file, head), file.name) for file in self._files]
        shared_count, original = max(overlaps, key=lambda overlap: overlap[0], default=(0, ""))
        self._files.append(SeenFile(name, head))
        return self._files[-1], original, shared_count


def _count_shared_lines(file: SeenFile, head: list[str]) -> int:
    shorter, longer = sorted((file.head, head), key=len)
    shared = [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(shorter, longer, strict=False))]
    if len(shared) == _HEAD_LINE_COUNT:
        return file.line_count
    # A copy of a log in use may end within a line.
    is_prefix = len(shared) == len(shorter) or (
        len(shared) == len(shorter) - 1 and longer[len(shared)].startswith(shorter[-1])
    )
    return len(shared) if is_prefix and any(line[:1] != "#" for line in shared) else 0
