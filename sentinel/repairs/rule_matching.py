"""Models of how each server matches a request against exported rules. The tests compare them with the real matchers.

Paths are compared without percent-encoding. That matches more spellings than any server does, so no capture is missed.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from crawler.urls import get_path_and_query

GONE_TARGET = "410 Gone"  # the target of a rule that answers with this status, and does not redirect


@dataclass(frozen=True)
class ServerRule:
    path: str
    query: str
    target: str
    any_query: bool  # whether the path is broken with any query


def split_request(url: str) -> tuple[str, str]:
    """Return the path and query of `url`."""
    path, _, query = get_path_and_query(url.partition("#")[0]).partition("?")
    return path, query


def get_path_key(path: str) -> str:
    """Return a key that `path` shares with every rule path that any matcher could match it with."""
    return _strip_html_extension(unquote(path, "latin-1").rstrip("/")).rstrip("/")


def get_url_path_key(url: str) -> str:
    return get_path_key(split_request(url)[0])


def _strip_html_extension(path: str) -> str:
    return path.removesuffix("index.html" if path.endswith("/index.html") else ".html")


def _is_equivalent(first: str, second: str) -> bool:
    return first == second or unquote(first, "latin-1") == unquote(second, "latin-1")


class Matcher:
    """Matches the request line as it was sent, as the nginx and Apache rules do. Internal redirects never match."""

    host_name = ""  # for messages, where several hosts read one file format
    can_exclude_queries = True  # whether a rule can match a path only when it has no query

    def __init__(self, rules: Iterable[ServerRule]) -> None:
        """`rules` are in file order, and the first match applies."""
        self._rules_by_path: defaultdict[str, list[ServerRule]] = defaultdict(list)
        self._rules_by_parameter: defaultdict[tuple[str, tuple[str, str]], list[ServerRule]] = defaultdict(list)
        self._positions: dict[ServerRule, int] = {}
        for position, rule in enumerate(rules):
            self._positions[rule] = position
            # A CMS has thousands of rules for one path, such as /index.php?id=N, so each is indexed by the parameter
            # that has the fewest rules so far.
            path_key = get_path_key(rule.path)
            buckets = [self._rules_by_parameter[path_key, pair] for pair in parse_qsl(rule.query)]
            min(buckets or [self._rules_by_path[path_key]], key=len).append(rule)

    def find_rule(self, url: str) -> ServerRule | None:
        path, query = split_request(url)
        path_key = get_path_key(path)
        candidates = [rule for pair in parse_qsl(query) for rule in self._rules_by_parameter.get((path_key, pair), ())]
        candidates += self._rules_by_path.get(path_key, ())
        return self._select_rule(sorted(candidates, key=self._positions.__getitem__), path, query)

    def forwards_query(self, rule: ServerRule) -> bool:
        return should_forward_query(rule)

    def _select_rule(self, rules: list[ServerRule], path: str, query: str) -> ServerRule | None:
        same_path = (rule for rule in rules if _is_equivalent(rule.path, path))
        return next((rule for rule in same_path if rule.any_query or _is_equivalent(rule.query, query)), None)


class _RedirectsFileMatcher(Matcher):
    can_exclude_queries = False

    def forwards_query(self, rule: ServerRule) -> bool:
        return "?" not in rule.target.partition("#")[0]


class NetlifyMatcher(_RedirectsFileMatcher):
    """Ignores a trailing slash, and every query parameter that the rule does not name.

    An existing file would take precedence over a rule, but a crawl cannot tell a file from a function's response.
    """

    host_name = "Netlify"

    def _select_rule(self, rules: list[ServerRule], path: str, query: str) -> ServerRule | None:
        parameters = set(parse_qsl(query))
        same_path = (rule for rule in rules if _is_equivalent(rule.path.removesuffix("/"), path.removesuffix("/")))
        return next((rule for rule in same_path if parameters.issuperset(parse_qsl(rule.query))), None)


class CloudflarePagesMatcher(_RedirectsFileMatcher):
    """Ignores queries and rules with one. Redirects /a.html to /a and /a/index.html to /a/, where rules apply."""

    host_name = "Cloudflare Pages"

    def _select_rule(self, rules: list[ServerRule], path: str, query: str) -> ServerRule | None:
        paths = (path, _strip_html_extension(path))
        matches = (rule for served in paths for rule in rules if not rule.query and _is_equivalent(rule.path, served))
        return next(matches, None)


def should_forward_query(rule: ServerRule) -> bool:
    """Return whether the nginx and Apache rules append the request's query to the target."""
    return rule.any_query and "?" not in rule.target and "#" not in rule.target
