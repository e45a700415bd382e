"""Evaluates redirect rules against every known URL of a site, and drops those that would break one."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crawler import limits
from crawler.records import Verdict
from crawler.urls import HTTP_SCHEMES, get_origin, get_path_and_query, get_site_key, is_http_url
from sentinel.repairs.rule_matching import GONE_TARGET, Matcher, ServerRule, split_request
from sentinel.repairs.site_responses import SiteResponses, normalize_url

_EDITOR_QUERY = re.compile(r"[?&](?:action|do|mode|cmd)=(?:edit|create)(?:&|$)", re.IGNORECASE)


class DroppedRule(NamedTuple):
    url: str
    target: str
    reason: str


@dataclass
class RuleSet:
    rules: list[ServerRule] = field(default_factory=list)  # in file order
    dropped: list[DroppedRule] = field(default_factory=list)


class _Trace(NamedTuple):
    rules: list[ServerRule]  # those applied, in order; of a loop, only those inside it
    final_url: str
    is_loop: bool


class _Violation(NamedTuple):
    rule: ServerRule
    reason: str
    is_caused_by_query: bool = False


def evaluate_rules(
    site: SiteResponses,
    moves: Iterable[tuple[str, str]],
    matcher_types: Sequence[type[Matcher]],
    find_syntax_error: Callable[[ServerRule], str | None],
) -> RuleSet:
    """Return the rules for `moves` that are safe under all `matcher_types`, and the reason for dropping each other one.

    `moves` are pairs of an old URL and its target. The last pair for a URL applies. Other sites' URLs are ignored.
    """
    evaluator = _Evaluator(site, matcher_types, find_syntax_error)
    evaluator.add_moves(moves)
    evaluator.remove_violations()
    if evaluator.shorten_chains():  # Only now, as a chain may pass through a rule that has been dropped.
        evaluator.remove_violations()
    return RuleSet(evaluator.get_ordered_rules(), sorted(evaluator.dropped))


def _get_request_key(url: str) -> str:
    return get_path_and_query(normalize_url(url))


class _Evaluator:
    def __init__(
        self,
        site: SiteResponses,
        matcher_types: Sequence[type[Matcher]],
        find_syntax_error: Callable[[ServerRule], str | None],
    ) -> None:
        self.dropped: list[DroppedRule] = []
        self._site, self._matcher_types, self._find_syntax_error = site, matcher_types, find_syntax_error
        self._origin, self._site_name = get_origin(site.site_url), get_site_key(site.site_url)
        self._moves: dict[ServerRule, tuple[str, str]] = {}
        self._source_keys: set[str] = set()
        self._affected_urls: list[str] = []

    def add_moves(self, moves: Iterable[tuple[str, str]]) -> None:
        by_source = {
            _get_request_key(url): (url, target) for url, target in moves if is_http_url(url) and self._is_internal(url)
        }
        for url, target in by_source.values():
            if not target.startswith(HTTP_SCHEMES) and target != GONE_TARGET:
                self.dropped.append(DroppedRule(url, target, "The target is not an http or https URL."))
                continue
            if _EDITOR_QUERY.search(url):
                self.dropped.append(
                    DroppedRule(url, target, "The URL opens the site's editor. Change the link instead.")
                )
                continue
            path, query = split_request(url)
            targets_own_path = self._is_internal(target) and split_request(target)[0] == path
            self._moves[ServerRule(path, query, self._shorten_url(target), not query and not targets_own_path)] = (
                url,
                target,
            )
        self._source_keys = set(by_source)
        self._site.load_paths(target for _, target in self._moves.values())
        responses = self._site.list_same_path_responses(url for url, _ in self._moves.values())
        self._affected_urls = [response.url for response in responses if self._is_internal(response.url)]

    def get_ordered_rules(self) -> list[ServerRule]:
        """Return the rules for each path from the most specific query to none."""
        return sorted(
            self._moves,
            key=lambda rule: (rule.path.rstrip("/"), not rule.query, -rule.query.count("&"), *vars(rule).values()),
        )

    def remove_violations(self) -> None:
        """Repeat until no check fails, as dropping one rule changes where others lead."""
        while violations := self._find_first_violations():
            for matcher, (rule, reason, is_caused_by_query) in violations:
                if (move := self._moves.pop(rule, None)) is None:
                    continue
                if is_caused_by_query and rule.any_query and matcher.can_exclude_queries:
                    self._moves[replace(rule, any_query=False)] = move
                else:
                    self.dropped.append(DroppedRule(*move, reason))

    def shorten_chains(self) -> bool:
        """Point each rule whose target is another rule's source at the last target. Return whether any changed."""
        targets = {_get_request_key(url): target for url, target in self._moves.values()}
        shortened = {}
        for rule, (url, target) in self._moves.items():
            for _ in range(limits.REDIRECTS):
                if self._is_internal(target) and (next_target := targets.get(_get_request_key(target))):
                    target = next_target + "".join(target.partition("#")[1:]) * ("#" not in next_target)
            shortened[replace(rule, target=self._shorten_url(target))] = url, target
        has_changed, self._moves = shortened != self._moves, shortened
        return has_changed

    def _find_first_violations(self) -> list[tuple[Matcher, _Violation]]:
        """Return the violations of the first check that fails. Later checks could blame a rule for another's error."""
        rules = self.get_ordered_rules()
        matchers = [matcher_type(rules) for matcher_type in self._matcher_types]
        checks = (
            self._check_syntax,
            self._check_captures,
            self._check_loops,
            self._check_targets,
            self._check_redirects,
        )
        for check in checks:
            if violations := [(matcher, violation) for matcher in matchers for violation in check(matcher)]:
                return violations
        return []

    def _check_syntax(self, matcher: Matcher) -> Iterator[_Violation]:
        return (_Violation(rule, error) for rule in self._moves if (error := self._find_syntax_error(rule)))

    def _check_captures(self, matcher: Matcher) -> Iterator[_Violation]:
        """Find rules that match a URL which works or may work. Redirects are left to `_check_redirects`."""
        for url in self._affected_urls:
            response = self._site.get_response(url)
            if response.location or response.verdict == Verdict.BROKEN or not (rule := matcher.find_rule(url)):
                continue
            if not self._site.is_checked(url) and _get_request_key(url) in self._source_keys:
                continue
            if normalize_url(url) == normalize_url(self._moves[rule][1]):
                description = f"matches its own target {self._shorten_url(url)} and loops"
            else:
                state = "works" if response.verdict == Verdict.OK else "may work"
                description = f"captures {self._shorten_url(url)}, which {state}"
            yield _Violation(rule, _format_reason(matcher, description), bool(split_request(url)[1]))

    def _check_loops(self, matcher: Matcher) -> Iterator[_Violation]:
        for url in [*(url for url, _ in self._moves.values()), *self._affected_urls]:
            if (trace := self._trace_request(matcher, url)).is_loop:
                reason = _format_reason(matcher, f"loops through {self._shorten_url(trace.final_url)}")
                yield from (_Violation(rule, reason) for rule in trace.rules)

    def _check_targets(self, matcher: Matcher) -> Iterator[_Violation]:
        for rule, (_, target) in self._moves.items():
            if target == GONE_TARGET:
                continue
            trace = self._trace_request(matcher, target)
            if trace.is_loop or self._site.is_dead(trace.final_url):
                # Cloudflare Pages ignores rules for queries, so a chain can end differently on each host.
                yield _Violation(rule, f"The rule ends on {self._shorten_url(trace.final_url)}, which is broken.")

    def _check_redirects(self, matcher: Matcher) -> Iterator[_Violation]:
        """Find rules that change where a working redirect ends. A rule that is already deployed changes nothing."""
        for url in self._affected_urls:
            if not self._site.get_response(url).location or self._site.is_dead(url):
                continue
            current_url = self._site.follow_redirects(url)[-1].url
            if (rule := matcher.find_rule(url)) is None:
                continue
            if not self._is_same_page(self._trace_request(matcher, url).final_url, current_url, url):
                description = f"captures {self._shorten_url(url)}, which redirects to {self._shorten_url(current_url)}"
                yield _Violation(rule, _format_reason(matcher, description), bool(split_request(url)[1]))

    @staticmethod
    def _is_same_page(first_url: str, second_url: str, request_url: str) -> bool:
        """Compare two redirect targets. Servers differ in whether they forward the query of `request_url`."""
        suffix = "?" + normalize_url(split_request(request_url)[1])
        return normalize_url(first_url).removesuffix(suffix) == normalize_url(second_url).removesuffix(suffix)

    def _trace_request(self, matcher: Matcher, url: str) -> _Trace:
        """Follow `url` through the rules and the site's own redirects."""
        applied: dict[str, ServerRule | None] = {}
        while (key := normalize_url(url)) not in applied:
            rule = applied[key] = matcher.find_rule(url) if self._is_internal(url) else None
            if rule and rule.target == GONE_TARGET:
                return _Trace(list(filter(None, applied.values())), url, False)
            if rule:
                query = split_request(url)[1]
                target = get_origin(url) * rule.target.startswith("/") + rule.target.partition("#")[0]
                url = f"{target}?{query}" if query and matcher.forwards_query(rule) else target
            elif location := self._site.get_response(url).location:
                url = location
            else:
                return _Trace(list(filter(None, applied.values())), url, False)
        cycle = list(applied.values())[list(applied).index(key) :]
        return _Trace(list(filter(None, cycle)), url, True)

    def _is_internal(self, url: str) -> bool:
        return url.startswith(HTTP_SCHEMES) and get_site_key(url) == self._site_name

    def _shorten_url(self, url: str) -> str:
        is_local = get_origin(url) == self._origin and not get_path_and_query(url).startswith("//")
        return get_path_and_query(url) if is_local else url


def _format_reason(matcher: Matcher, description: str) -> str:
    return f"On {matcher.host_name}, the rule {description}." if matcher.host_name else f"The rule {description}."
