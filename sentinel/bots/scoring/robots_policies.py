"""The robots.txt files that crawlers are evaluated against."""

import re
from collections.abc import Iterable, Mapping

from crawler import limits
from crawler.robots import RobotsFile, RobotsPolicy, RobotsRule
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.scoring.engines import get_fallback_token

ALL_SITES = ""
_STATEMENT = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)
_NON_LITERAL = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9/._~?=&-]")


def decode_robots(content: bytes, name: str = "robots.txt") -> str:
    """Decode `content`.

    Raise InvalidLogInputError for input that would parse as no rules, and so hide all violations.
    """
    if len(content) > limits.ROBOTS_BYTES:
        raise InvalidLogInputError(
            f"{name} exceeds {limits.ROBOTS_BYTES // 1024} KB, the size limit that crawlers apply."
        )
    if b"\0" in content:
        raise InvalidLogInputError(f"{name} is not UTF-8 text, the only encoding that crawlers read. Save it as UTF-8.")
    text, robots = content.decode("utf-8-sig", "replace"), RobotsFile.parse(content)
    if not robots.groups and not robots.sitemaps and _STATEMENT.search(text):
        raise InvalidLogInputError(f"{name} has no User-agent line, so it applies to no crawler.")
    return text


def select_group(robots: RobotsFile, token: str) -> str:
    """Return the User-agent value of the group in `robots` that applies to `token`."""
    named = {agent for group in robots.groups for agent in group.agents}
    return next((name for name in (token, get_fallback_token(token)) if name and name in named), "*")


def get_policy(robots: RobotsFile, token: str) -> RobotsPolicy:
    return robots.get_policy(select_group(robots, token))


class RobotsEvaluator:
    """Finds the Disallow rule that each request violated."""

    def __init__(self, policy: RobotsPolicy) -> None:
        self.policy = policy
        self.disallows = [rule for rule in policy.rules if not rule.allow]
        # Most targets contain no rule's longest literal substring, and so need no matching.
        literals = {max(_NON_LITERAL.split(rule.pattern), key=len) for rule in self.disallows}
        self._prefilter = re.compile("|".join(["%", *map(re.escape, literals)])).search

    def find_violated_rules(self, targets: Iterable[str]) -> dict[str, RobotsRule]:
        matched_rules = (
            (target, self.policy.find_matching_rule(target)) for target in filter(self._prefilter, targets) if target
        )
        return {target: rule for target, rule in matched_rules if rule and not rule.allow}


class RobotsPolicySet:
    def __init__(self, texts: Mapping[str, str]) -> None:
        """`texts` maps a site name, or ALL_SITES, to its robots.txt."""
        self._robots = {site: RobotsFile.parse(text.encode()) for site, text in texts.items()}
        self._evaluators: dict[tuple[str, str], RobotsEvaluator] = {}

    def is_empty(self) -> bool:
        return not any(group.rules or group.delays for robots in self._robots.values() for group in robots.groups)

    def has_site(self, site: str) -> bool:
        return site in self._robots or ALL_SITES in self._robots

    def get_evaluator(self, site: str, token: str) -> RobotsEvaluator:
        key = site if site in self._robots else ALL_SITES
        robots = self._robots[key]
        group = select_group(robots, token)
        if (key, group) not in self._evaluators:
            self._evaluators[key, group] = RobotsEvaluator(robots.get_policy(group))
        return self._evaluators[key, group]
