"""Links that still work, through a permanent redirect."""

from collections import defaultdict
from typing import Any

from crawler import limits
from crawler.records import LinkFlags, Verdict
from crawler.urls import get_path_and_query
from sentinel.crawls.models import Crawl, Url, get_url_index
from sentinel.crawls.store.links import iter_outlinks
from sentinel.repairs.suggestions.records import Suggestion
from sentinel.repairs.suggestions.redirect_risks import RISKY_CONFIDENCE, RedirectChain, find_redirect_risk
from sentinel.repairs.suggestions.url_normalization import parse_normalized_url

_PERMANENT_STATUSES = (301, 308)
_MIN_CATCH_ALL_SOURCES = 3


def suggest_redirect_targets(crawl: Crawl) -> dict[str, Suggestion]:
    """Return a suggestion by redirected URL. A temporary redirect may change, so the suggestion stops before it."""
    rows = Url.objects.of(crawl).filter(verdict=Verdict.REDIRECT, final__verdict=Verdict.OK)
    columns = ("pk", "url", "status", "internal", "final__url", "final__title", "final__kind")
    redirects = {get_url_index(row.pk): row for row in rows.values_list(*columns, named=True)}
    hops = {link.source: link for link in iter_outlinks(crawl, redirects)}
    moves = {}
    for index, row in redirects.items():
        if row.status not in _PERMANENT_STATUSES:
            continue
        chain: list[Any] = []
        roles = 0
        while index in hops and len(chain) <= limits.REDIRECTS:
            chain.append(redirects[index])
            index, roles = hops[index].target, roles | hops[index].role
        if temporary_url := next((hop.url for hop in chain if hop.status not in _PERMANENT_STATUSES), None):
            reason = "It has moved here, but this URL redirects again, temporarily."
            moves[row.url] = Suggestion(temporary_url, reason, RISKY_CONFIDENCE)
            continue
        urls = [*(hop.url for hop in chain), row.final__url]
        is_authenticated = crawl.signed_in and row.internal
        evidence = RedirectChain(urls, row.final__title, row.final__kind, row.internal, is_authenticated)
        moves[row.url] = _build_suggestion(evidence, bool(roles & LinkFlags.NEW_FRAGMENT))
    return moves | _demote_catch_alls(moves)


def _build_suggestion(chain: RedirectChain, adds_fragment: bool) -> Suggestion:
    start, end = chain.urls[0], chain.urls[-1]
    if get_path_and_query(end) == "/" and get_path_and_query(start).partition(".")[0] not in ("/", "/index"):
        return Suggestion(end, "It redirects permanently to a home page, so the page itself may be gone.", 0.5)
    if risk := find_redirect_risk(chain):
        return Suggestion(end, risk, RISKY_CONFIDENCE)
    if adds_fragment:
        return Suggestion(end, "It redirects permanently to a part of this page.", 0.7)
    return Suggestion(end, "It redirects here permanently.", 0.95)


def _demote_catch_alls(moves: dict[str, Suggestion]) -> dict[str, Suggestion]:
    """Return lower-confidence suggestions for differently named URLs that all redirect to one target.

    This detects a login wall or fallback page whatever its name and language.
    """
    names_by_target: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for url, move in moves.items():
        # A short link such as /?p=12 has no name, and is one more spelling of its target.
        if (
            move.is_high_confidence
            and get_path_and_query(url)[:2] != "/?"
            and (name := parse_normalized_url(url).name) != parse_normalized_url(move.url).name
        ):
            names_by_target[move.url][url] = name
    reason = "Several unrelated URLs redirect here, so it may be a login or fallback page."
    return {
        url: Suggestion(target, reason, RISKY_CONFIDENCE)
        for target, names in names_by_target.items()
        if len(set(names.values())) >= _MIN_CATCH_ALL_SOURCES
        for url in names
    }
