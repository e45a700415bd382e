"""Parses robots.txt by RFC 9309, with Crawl-delay and Sitemap. It exposes the matching rule for messages and scores."""

import re
import string
from dataclasses import dataclass, field
from urllib.parse import quote

from crawler import limits
from crawler.wildcards import Wildcard

_LINE_END = re.compile(r"\r\n?|\n")
_TOKEN = re.compile(r"[A-Za-z0-9_-]*")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_SECONDS = re.compile(r"\d{1,9}([.,]\d*)?|\.\d+", re.ASCII)
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_RESERVED = ":/?#[]@!&()+,;=%"


@dataclass(frozen=True)
class RobotsRule:
    allow: bool
    pattern: str
    line: int = field(compare=False)

    def __str__(self) -> str:
        return f"{'Allow' if self.allow else 'Disallow'}: {self.pattern}"


class RobotsPolicy:
    """The rules and crawl delay that apply to one user agent."""

    def __init__(self, rules: list[RobotsRule], delay: float | None = None) -> None:
        self.rules = list(dict.fromkeys(rules))
        self.delay = delay
        patterns = [(_normalize_pattern(rule.pattern), rule) for rule in self.rules]
        patterns.sort(key=lambda pair: (-len(pair[0]), not pair[1].allow))
        self._by_precedence = [(Wildcard(pattern), rule) for pattern, rule in patterns]

    def find_matching_rule(self, path_and_query: str) -> RobotsRule | None:
        """Return the longest rule that matches `path_and_query`. Allow takes precedence at equal length."""
        if not self.rules or path_and_query == "/robots.txt":
            return None
        path = _normalize_path(path_and_query, _RESERVED)
        return next((rule for pattern, rule in self._by_precedence if pattern.matches(path)), None)

    def is_allowed(self, path_and_query: str) -> bool:
        rule = self.find_matching_rule(path_and_query)
        return rule is None or rule.allow


@dataclass
class RobotsGroup:
    agents: list[str] = field(default_factory=list)
    rules: list[RobotsRule] = field(default_factory=list)
    delays: dict[str, float] = field(default_factory=dict)  # by agent


@dataclass
class RobotsFile:
    groups: list[RobotsGroup] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, content: bytes) -> "RobotsFile":
        if len(content) > limits.ROBOTS_BYTES:
            content = content[: limits.ROBOTS_BYTES].rpartition(b"\n")[0]
        robots = cls()
        group = RobotsGroup()  # Rules before the first User-agent line apply to no agent.
        in_agent_lines = False
        for line_number, line in enumerate(_LINE_END.split(content.decode("utf-8-sig", "replace")), 1):
            key, _, value = line.replace("\0", "%00").partition("#")[0].partition(":")
            key, value = key.strip().lower(), value.strip()
            if key == "user-agent":
                if not in_agent_lines:
                    robots.groups.append(group := RobotsGroup())
                in_agent_lines = True
                group.agents.append("*" if value.split()[:1] == ["*"] else get_product_token(value))
            elif key in ("allow", "disallow"):
                in_agent_lines = False
                if value:
                    group.rules.append(RobotsRule(key == "allow", value, line_number))
            elif key == "crawl-delay" and (seconds := _SECONDS.match(value)):
                # Crawl-delay does not end a group, but applies only to the agents listed before it.
                group.delays = dict.fromkeys(group.agents, float(seconds[0].replace(",", "."))) | group.delays
            elif key == "sitemap" and value:
                robots.sitemaps.append(value)
        return robots

    def get_policy(self, user_agent: str) -> RobotsPolicy:
        token = get_product_token(user_agent)
        name = token if token and any(token in group.agents for group in self.groups) else "*"
        groups = [group for group in self.groups if name in group.agents]
        delays = [group.delays[name] for group in groups if name in group.delays]
        return RobotsPolicy([rule for group in groups for rule in group.rules], max(delays, default=None))


def get_product_token(user_agent: str) -> str:
    """Return `examplebot` for the `user_agent` `ExampleBot/2.1` or `Mozilla/5.0 (compatible; ExampleBot/2.1)`."""
    name = user_agent.partition("compatible;")[2] or user_agent
    token = _TOKEN.match(name.strip())
    return token[0].lower() if token else ""


def _normalize_pattern(pattern: str) -> str:
    end = "$" if pattern.endswith("$") else ""
    return _normalize_path(pattern.removesuffix("$"), _RESERVED + "*") + end


def _normalize_path(path: str, safe_characters: str) -> str:
    return _ESCAPE.sub(_normalize_escape, quote(path, safe=safe_characters, errors="replace"))


def _normalize_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character in _UNRESERVED else escape[0].upper()
