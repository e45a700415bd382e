"""Write scores to the database, one crawler at a time."""

from datetime import UTC, datetime
from typing import Any

from django.db import connection, transaction

from crawler.text import sanitize_text
from sentinel.bots.models import Analysis, RobotsViolation, Score
from sentinel.bots.scoring.bot_stats import BotSiteStats, BotStats
from sentinel.crawls.store import bulk


def convert_to_datetime(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def save_bot_stats(analysis: Analysis, stats: BotStats) -> None:
    bot, crawler = stats.bot, stats.bot.crawler
    fastest_site = max(stats.sites, key=lambda site: (site.access or 0, site.crawled))
    adapt_datetime = connection.ops.adapt_datetimefield_value
    with transaction.atomic():
        score = Score.objects.create(
            analysis=analysis,
            agent=bot.name,
            token=crawler.token,
            kind=crawler.kind,
            engine=bot.engine,
            impostor=bot.impostor,
            genuine=bot.genuine,
            content=stats.content,
            access=stats.access,
            effective=stats.effective,
            crawled=stats.crawled,
            referred=stats.referred,
            size=min(stats.size, 2**62),
            forbidden=sum(site.violation_counts.total() for site in stats.sites),
            rules=sum(len(site.evaluator.disallows) for site in stats.sites),
            rules_broken=sum(len(site.violation_counts) for site in stats.sites),
            interval=fastest_site.interval,
            delay=fastest_site.evaluator.policy.delay,
            url=crawler.url,
            description=crawler.description,
            timeline=[stats.timeline[step] for step in range(stats.period.steps)],
            sites=[_serialize_site_stats(site) for site in stats.sites],
        )
        rows = (
            (
                score.pk,
                adapt_datetime(convert_to_datetime(timestamp)),
                min(status, 999),
                rule.line,
                site,
                sanitize_text(target),
                sanitize_text(str(rule)),
            )
            for timestamp, site, target, status, rule in stats.violations
        )
        bulk.insert_rows(RobotsViolation, ("score_id", "at", "status", "line", "site", "target", "rule"), rows)


def _serialize_site_stats(stats: BotSiteStats) -> dict[str, Any]:
    return {
        "site": stats.site.name,
        "crawled": stats.crawled,
        "content": stats.content,
        "access": stats.access,
        "interval": stats.interval,
        "delay": stats.evaluator.policy.delay,
        "broken": [
            {"rule": sanitize_text(str(rule)), "requests": count}
            for rule, count in stats.violation_counts.most_common()
        ],
    }
