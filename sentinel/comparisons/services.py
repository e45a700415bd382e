from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from sentinel.accounts.principal import Principal
from sentinel.comparisons.permissions import get_editable_pair
from sentinel.comparisons.redirect_plan import (
    CrawlPair,
    build_unsaved_issues,
    get_planned_redirects,
    iter_planned_moves,
)
from sentinel.comparisons.unknown import build_rules_warning, parse_probe_secrets
from sentinel.core.crypto import encrypt_secrets
from sentinel.core.exceptions import InvalidInputError
from sentinel.crawls.jobs import enqueue_job
from sentinel.crawls.models import Job, JobKind
from sentinel.repairs.rule_review import find_rule_warnings
from sentinel.repairs.services import DecisionAction, IssueSelection, apply_decision, export_rules
from sentinel.repairs.triage.queries import get_decisions, get_stored_moves


def export_migration_rules(pair: CrawlPair, server: str, *, accepted_only: bool = False) -> Iterator[str]:
    """Return the rule lines of `pair` for `server`.

    Redirects accepted earlier are included: once deployed, their URLs no longer count as removed.
    """
    suggested = [] if accepted_only else list(iter_planned_moves(pair))
    accepted = [(move.url, move.target) for move in get_stored_moves(pair.new)]
    lines = export_rules(pair.new, [*suggested, *accepted], server, send_requests=True)
    return chain(filter(None, [build_rules_warning(pair)]), lines)


def get_undecided_high_confidence_keys(pair: CrawlPair) -> list[str]:
    """Return the keys of a migration's high-confidence redirects that are not accepted, rejected or ignored."""
    return list(
        get_planned_redirects(pair).exclude(key__in=get_decisions(pair.new).values("key")).values_list("key", flat=True)
    )


def decide_redirects(
    principal: Principal,
    crawl_id: int,
    old_id: int,
    selection: IssueSelection,
    decision: DecisionAction,
    replacement: str = "",
    note: str = "",
) -> int:
    """Apply `decision` to the redirects in `selection`, and return their count."""
    pair = get_editable_pair(principal, crawl_id, old_id)
    if selection.among not in (None, "sure"):
        raise InvalidInputError('Provide either `keys` or `"among": "sure"`.')
    keys = get_undecided_high_confidence_keys(pair) if selection.keys is None else selection.keys
    return apply_decision(pair.new, build_unsaved_issues(pair, keys), decision, replacement, note)


def get_migration_rule_context(pair: CrawlPair) -> dict[str, Any]:
    """Return the context of comparisons/parts/migration_rules.html."""
    moves = [(move.url, move.target) for move in get_stored_moves(pair.new)]
    return {
        "rule_count": len(moves),
        "rule_warnings": find_rule_warnings(pair.new, moves),
        "undecided_high_confidence_count": len(get_undecided_high_confidence_keys(pair)),
    }


def enqueue_probe_job(pair: CrawlPair, values: Mapping[str, Any]) -> Job:
    """Enqueue direct requests. `values` holds `include_excluded` and the login options. Raise InvalidOptionsError."""
    secrets, include_excluded = encrypt_secrets(parse_probe_secrets(pair, values)), bool(values.get("include_excluded"))
    return enqueue_job(pair.new, JobKind.PROBE, old=pair.old.pk, include_excluded=include_excluded, secrets=secrets)
