"""The redirect rules of a restructuring plan, evaluated against the site as the plan leaves it."""

from collections.abc import Iterator

from sentinel.core.exceptions import InvalidInputError
from sentinel.core.formatting import format_count
from sentinel.crawls.models import Crawl
from sentinel.maps.plans.services import count_changes, load_planned_site
from sentinel.maps.plans.site_plan import Action, get_site_plan
from sentinel.maps.plans.url_changes import list_url_changes
from sentinel.repairs.redirect_rules import build_rule_set, format_rule_set
from sentinel.repairs.rule_evaluation import DroppedRule
from sentinel.repairs.rule_matching import GONE_TARGET
from sentinel.repairs.site_responses import SiteResponses, normalize_url
from sentinel.reports.query_params import InvalidQueryError


def export_plan_rules(crawl: Crawl, server: str) -> Iterator[str]:
    """Yield the lines of the file for `server`. Raise InvalidQueryError if `crawl` has no map."""
    try:
        site = load_planned_site(crawl)
    except InvalidInputError as error:
        raise InvalidQueryError(str(error)) from None
    plan, changes = get_site_plan(site.structure, site.edits), list_url_changes(site).values()
    new_urls = [page.new_url for page in plan.changed_pages.values() if page.action is not Action.DELETE]
    responses = SiteResponses.from_crawl(crawl, (change.new_url for change in changes))
    responses.remove_urls(change.url for change in changes)
    # A URL such as /a?print=1 goes with /a, and must not keep the rule for /a from matching queries.
    vacated_urls = {change.url for change in changes}
    same_path_responses = responses.list_same_path_responses(vacated_urls)
    variants = [row.url for row in same_path_responses if "?" in row.url and row.url.partition("?")[0] in vacated_urls]
    variant_indexes = site.tree.names.resolve_keys(variants)
    responses.remove_urls(url for url, index in variant_indexes.items() if not plan.is_page[index])
    responses.add_urls(new_urls)

    # A URL that another page takes over gets no rule. So pages can swap URLs without a loop or a chain.
    reused_keys = set(map(normalize_url, new_urls))
    moves = {change.url: change.new_url or GONE_TARGET for change in changes if change.needs_rule}
    reused_urls = {url for url in moves if normalize_url(url) in reused_keys}
    rule_set = build_rule_set(responses, (move for move in moves.items() if move[0] not in reused_urls), server)
    rule_set.dropped += [
        DroppedRule(url, moves[url], "A page of the plan has this URL.")
        for url in sorted(reused_urls)
        if url != moves[url]
    ]
    if collision_count := count_changes(site)["collisions"]:
        yield f"# WARNING: The planned URL of {format_count(collision_count, 'page')} collides with another.\n"
    yield from format_rule_set(rule_set, server)
