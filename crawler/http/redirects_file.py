"""Reads the `_redirects` file of Netlify and Cloudflare Pages."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

_RULE = re.compile(r"\s*(/\S*)\s+(/\S*|https?://\S+)(?:\s+(\d{3})(!?))?\s*(?:#.*)?")
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")


@dataclass(frozen=True)
class RedirectRule:
    segments: tuple[str, ...]  # without the final splat
    splat_prefix: str | None  # what precedes `*` in the last segment
    target: str
    status: int
    is_forced: bool  # whether it applies although a file exists

    def match_path(self, segments: list[str]) -> str | None:
        """Return the target for the path `segments`, or None if they do not match."""
        fixed, rest = segments[: len(self.segments)], "/".join(segments[len(self.segments) :])
        if len(fixed) < len(self.segments) or (rest and self.splat_prefix is None):
            return None
        if not rest.startswith(self.splat_prefix or ""):
            return None
        values = {"splat": rest.removeprefix(self.splat_prefix or "")}
        for expected, segment in zip(self.segments, fixed, strict=True):
            if expected.startswith(":") and segment:
                values[expected[1:]] = segment
            elif expected != unquote(segment):
                return None
        return _PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), self.target)


class RedirectsFile:
    """Rules with a condition, such as a country or a query parameter, are skipped: they apply to some visitors only."""

    def __init__(self, text: str) -> None:
        self._exact_rules: dict[tuple[str, ...], tuple[int, RedirectRule]] = {}
        self._pattern_rules: list[tuple[int, RedirectRule]] = []
        for line_index, line in enumerate(text.splitlines()):
            if match := _RULE.fullmatch(line):
                path, splat, _ = unquote(match[1]).partition("*")
                *segments, last = (path if splat else path.rstrip("/") + "/").split("/")[1:]
                rule = RedirectRule(
                    tuple(segments), last if splat else None, match[2], int(match[3] or 301), bool(match[4])
                )
                if splat or "/:" in path:
                    self._pattern_rules.append((line_index, rule))
                else:
                    self._exact_rules.setdefault(rule.segments, (line_index, rule))

    def find_rule(self, url_path: str) -> tuple[RedirectRule, str] | None:
        """Return the first rule that matches `url_path`, and its target."""
        exact = self._exact_rules.get(tuple(unquote(url_path).rstrip("/").split("/")[1:]))
        segments = url_path.split("/")[1:]
        for line_index, rule in self._pattern_rules:
            if exact and exact[0] < line_index:
                break
            if target := rule.match_path(segments):
                return rule, target
        return (exact[1], exact[1].target) if exact else None
