"""Request statistics of one crawler."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import sub
from typing import NamedTuple

from crawler.robots import RobotsRule
from sentinel.bots.scoring.aggregator import SiteStats
from sentinel.bots.scoring.metrics import (
    compute_access_score,
    compute_content_score,
    compute_effective_score,
    compute_median,
)
from sentinel.bots.scoring.registry import RegisteredBot
from sentinel.bots.scoring.robots_policies import RobotsEvaluator
from sentinel.bots.scoring.temporary_store import Fetch

MAX_STORED_VIOLATIONS = 2_000  # for each crawler
_MIN_VIOLATIONS_PER_RULE = 20  # stored even beyond MAX_STORED_VIOLATIONS
_STEPS = (1, 10, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400)  # seconds
_MAX_STEPS = 100


class ViolationRecord(NamedTuple):
    timestamp: int
    site: str
    target: str
    status: int
    rule: RobotsRule


@dataclass(frozen=True)
class Period:
    """The time range of the logs, in equal steps of milliseconds."""

    start: int
    step: int
    steps: int

    @classmethod
    def create_for_range(cls, first: int, last: int) -> "Period":
        min_step = (last - first) / 1000 / _MAX_STEPS
        step = 1000 * next(
            (seconds for seconds in _STEPS if seconds > min_step), _STEPS[-1] * (int(min_step) // _STEPS[-1] + 1)
        )
        return cls(first - first % step, step, last // step - first // step + 1)


@dataclass
class BotSiteStats:
    site: SiteStats
    evaluator: RobotsEvaluator
    crawled: int = 0
    violation_counts: Counter[RobotsRule] = field(default_factory=Counter)
    gaps: Counter[int] = field(default_factory=Counter)  # The number of distinct gap lengths stays small.
    _last: list[int] = field(default_factory=list)  # the time up to which gaps are counted
    _pending: Counter[int] = field(default_factory=Counter)

    def count_gaps(self, times: Sequence[int], complete_before: float) -> None:
        self._pending.update(times)
        distinct = sorted(self._pending)
        complete_times = distinct[: bisect_left(distinct, complete_before)]
        self.gaps[0] += sum(map(self._pending.pop, complete_times)) - len(complete_times)
        timestamps = self._last + complete_times
        self.gaps.update(map(sub, timestamps[1:], timestamps))
        self._last = timestamps[-1:]

    @property
    def content(self) -> float:
        return compute_content_score(len(self.violation_counts), len(self.evaluator.disallows))

    @property
    def interval(self) -> float | None:
        return None if (gap := compute_median(self.gaps)) is None else gap / 1000

    @property
    def access(self) -> float | None:
        return compute_access_score(self.interval, self.evaluator.policy.delay)


@dataclass
class BotStats:
    bot: RegisteredBot
    period: Period
    referred: int
    sites: list[BotSiteStats] = field(default_factory=list)
    size: int = 0
    timeline: Counter[int] = field(default_factory=Counter)  # requests by step of the period
    violations: list[ViolationRecord] = field(default_factory=list)

    def add_fetches(
        self, site: SiteStats, evaluator: RobotsEvaluator, fetches: list[Fetch], complete_before: float
    ) -> tuple[str, ...]:
        """Add the next batch from TemporaryStore.iter_sorted_fetches, and return its targets."""
        if not self.sites or self.sites[-1].site is not site:
            self.sites.append(BotSiteStats(site, evaluator))
        site_stats = self.sites[-1]
        times, targets, statuses, sizes = zip(*fetches, strict=True)
        site_stats.count_gaps(times, complete_before)
        site_stats.crawled += len(fetches)
        self.size += sum(sizes)
        start, step = self.period.start, self.period.step
        self.timeline.update([(timestamp - start) // step for timestamp in times])
        if violated_rules := evaluator.find_violated_rules(set(targets)):
            for timestamp, target, status in zip(times, targets, statuses, strict=True):
                if rule := violated_rules.get(target):
                    site_stats.violation_counts[rule] = count = site_stats.violation_counts[rule] + 1
                    if len(self.violations) < MAX_STORED_VIOLATIONS or count <= _MIN_VIOLATIONS_PER_RULE:
                        self.violations.append(ViolationRecord(timestamp, site.name, target, status, rule))
        return targets

    @property
    def crawled(self) -> int:
        return sum(site.crawled for site in self.sites)

    @property
    def content(self) -> float:
        return sum(site.content for site in self.sites)

    @property
    def access(self) -> float | None:
        scores = [score for site in self.sites if (score := site.access) is not None]
        return sum(scores) if scores else None

    @property
    def effective(self) -> float:
        return compute_effective_score(self.referred, self.crawled)
