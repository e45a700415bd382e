"""Suggest robots.txt lines for crawlers with many requests and few referrals."""

import re

from crawler.robots import RobotsFile
from crawler.text import sanitize_text
from sentinel.bots.models import Analysis, Score
from sentinel.bots.scoring.robots_policies import ALL_SITES, get_policy, select_group
from sentinel.core.formatting import format_count

_MAX_GROUPS = 10
_MIN_REQUESTS, _MIN_REQUEST_FRACTION = 20, 0.01  # of all crawlers' requests
_MAX_EFFECTIVE_SCORE = 0.01
_SUGGESTED_DELAY = 10
# Monitors, previews and feed readers mostly act for a user, and scripts do not read robots.txt.
_RESTRICTABLE_KINDS = ("ai-crawler", "seo", "unlisted", "academic", "search-engine")


def get_main_robots(analysis: Analysis) -> str:
    """Return the robots.txt of the site with the most requests in `analysis`."""
    return next(
        (str(analysis.robots[site]) for site in (*analysis.sites[:1], ALL_SITES) if site in analysis.robots), ""
    )


def suggest_robots_lines(analysis: Analysis) -> str:
    """Return the suggested lines for `analysis`, or "" if no crawler qualifies."""
    robots = RobotsFile.parse(get_main_robots(analysis).encode())
    candidates = analysis.scores.filter(
        kind__in=_RESTRICTABLE_KINDS,
        impostor=False,
        effective__lt=_MAX_EFFECTIVE_SCORE,
        crawled__gte=max(_MIN_REQUESTS, _MIN_REQUEST_FRACTION * analysis.by_bots),
    ).exclude(token="")
    groups = [lines for score in candidates.order_by("-crawled") if (lines := _build_group_lines(score, robots))]
    return "\n".join("".join(f"{sanitize_text(line)}\n" for line in lines) for lines in groups[:_MAX_GROUPS])


def _build_group_lines(score: Score, robots: RobotsFile) -> list[str]:
    policy = get_policy(robots, score.token)
    stats_comment = (
        f"# {score.agent}: {format_count(score.crawled, 'request')}, {format_count(score.referred, 'visit')} sent."
    )
    name = re.sub(r"[^\w .!-].*", "", score.agent)
    has_group = select_group(robots, score.token) == score.token
    group = [*["# Replace its current group with this one."] * has_group, f"User-agent: {name}"]
    warning = ["# It violates rules, so only your server can reliably block it."] * bool(score.forbidden)
    if not policy.is_allowed("/"):
        return [stats_comment, "# It is already disallowed.", *warning] if warning else []
    if score.kind != "search-engine":
        return [stats_comment, *warning, *group, "Disallow: /"]
    # A search engine gets a delay, never a Disallow. Google ignores Crawl-delay.
    if (
        score.engine == "Google"
        or policy.delay is not None
        or score.interval is None
        or score.interval >= _SUGGESTED_DELAY
    ):
        return []
    # A dedicated group replaces the one that applied before, so those rules must be repeated.
    return [
        stats_comment,
        *group,
        f"Crawl-delay: {_SUGGESTED_DELAY}",
        *(map(str, policy.rules) if policy.rules else ["Disallow:"]),
    ]
