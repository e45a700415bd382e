"""Aggregate each crawler's scores over several analyses."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sentinel.bots import formatting
from sentinel.bots.models import Analysis, Score
from sentinel.bots.scoring.metrics import compute_effective_score
from sentinel.reports.definition import Row

_SUMMED_FIELDS = ("content", "crawled", "forbidden", "size", "rules", "rules_broken")


def aggregate_scores(analyses: Sequence[Analysis]) -> list[Row]:
    """Return one row per crawler in `analyses`, worst scores first."""
    # An engine's referrals count even on a site that its crawler did not request.
    referred = sum((Counter(analysis.referred) for analysis in analyses), Counter[str]())
    by_agent = defaultdict(list)
    fields = {"id", "analysis", "agent", "kind", "access", *_SUMMED_FIELDS, *formatting.SUMMARY_FIELDS}
    for score in Score.objects.filter(analysis__in=analyses).order_by("pk").values(*fields):
        by_agent[score["agent"].lower()].append(score)
    names = {analysis.pk: analysis.label for analysis in analyses}
    rows = [_sum_scores(scores, referred[scores[0]["engine"]], names) for scores in by_agent.values()]
    return sorted(rows, key=lambda row: (-row["content"], not formatting.is_below_crawl_delay(row), -row["crawled"]))


def _sum_scores(scores: list[Row], referred: int, names: dict[int, str]) -> Row:
    """Sum one crawler's `scores`. The interval and delay are those of the site with the worst access score."""
    access_scores = [score["access"] for score in scores if score["access"] is not None]
    fastest_score = max(scores, key=lambda score: (formatting.is_below_crawl_delay(score), score["access"] or 0))
    total = fastest_score | {name: sum(score[name] for score in scores) for name in _SUMMED_FIELDS}
    return total | {
        "access": sum(access_scores) if access_scores else None,
        "referred": referred,
        "effective": compute_effective_score(referred, total["crawled"]),
        "logs": len(scores),
        "seen_in": [(score["analysis"], score["id"], names[score["analysis"]]) for score in scores],
    }
