"""Run an analysis in this process, from reading its log files to saving its scores."""

import io
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from typing import Any, NamedTuple

from django.db.models.functions import Now

from crawler.urls import get_hostname
from sentinel.bots.crawl_join import attach_analysis, join_if_due
from sentinel.bots.exceptions import AnalysisDeletedError, InvalidLogInputError
from sentinel.bots.logs.reader import LogReader
from sentinel.bots.logs.records import normalize_site_name
from sentinel.bots.models import Analysis, AnalysisState
from sentinel.bots.scoring.aggregator import RequestAggregator
from sentinel.bots.scoring.reverse_dns import Resolver
from sentinel.bots.scoring.robots_policies import ALL_SITES, RobotsPolicySet
from sentinel.bots.scoring.scores import BotScorer
from sentinel.bots.scoring.temporary_store import TemporaryStore
from sentinel.bots.storage import convert_to_datetime, save_bot_stats

_READ_PHASE_PERCENT = 75  # per cent
_PROGRESS_INTERVAL = 0.4


class LogFile(NamedTuple):
    name: str
    file: io.BufferedReader
    size_fraction: float  # fraction of the total size of all files
    size: int


class _ProgressReporter:
    def __init__(self, analysis: Analysis, on_progress: Callable[[Analysis], None]) -> None:
        self._analysis, self._on_progress, self._last_saved_at = analysis, on_progress, 0.0

    def report_progress(self, step: str, percent: float, lines: int) -> None:
        if step != self._analysis.step or time.monotonic() - self._last_saved_at > _PROGRESS_INTERVAL:
            self.save_fields(step=step, percent=int(percent), lines=lines)

    def save_fields(self, **changes: Any) -> None:
        if not Analysis.objects.filter(pk=self._analysis.pk, state=AnalysisState.READING).update(
            heartbeat_at=Now(), **changes
        ):
            raise AnalysisDeletedError
        vars(self._analysis).update(changes)
        self._last_saved_at = time.monotonic()
        self._on_progress(self._analysis)


def analyze_logs(
    analysis: Analysis,
    logs: Iterable[LogFile],
    on_progress: Callable[[Analysis], None] = lambda analysis: None,
    resolver: Resolver | None = None,
) -> None:
    """Score `logs` and save the results in `analysis`.

    Raise InvalidLogInputError, or AnalysisDeletedError if `analysis` is deleted meanwhile.
    """
    reporter, reader = _ProgressReporter(analysis, on_progress), LogReader()
    if analysis.crawl and not analysis.robots:
        from sentinel.bots.robots_download import download_robots  # The HTTP client is slow to import.

        reporter.report_progress("Fetching robots.txt", 0, 0)
        reporter.save_fields(robots={ALL_SITES: download_robots(analysis.crawl)})
    with closing(TemporaryStore()) as store:
        aggregator = RequestAggregator(store, record_claims=analysis.verify)
        _read_logs(logs, reader, aggregator, reporter)
        if analysis.verify:
            reporter.report_progress("Verifying search engines by reverse DNS", _READ_PHASE_PERCENT, reader.line_count)
        scores = BotScorer(
            aggregator,
            RobotsPolicySet(analysis.robots),
            analysis.only_site or _get_crawled_site(analysis, aggregator),
            (resolver or Resolver()) if analysis.verify else None,
        )
        by_bots, sites = 0, scores.sites
        requests, by_people = sum(site.requests for site in sites), sum(site.people for site in sites)
        for bot_stats in scores.iter_bot_stats():
            by_bots += bot_stats.crawled
            percent = _READ_PHASE_PERCENT + (95 - _READ_PHASE_PERCENT) * by_bots / (requests - by_people)
            reporter.report_progress("Scoring the crawlers", percent, reader.line_count)
            save_bot_stats(analysis, bot_stats)
        for site, visitor_type, packed in scores.iter_packed_paths():
            reporter.report_progress("Saving the hits on each page", 95, reader.line_count)
            analysis.path_batches.create(site=site, visitor_type=visitor_type, packed=packed)
    analysis.sites, notes = [site.name for site in sites], [*reader.notes, *scores.get_notes()]
    if analysis.crawl:
        reporter.report_progress("Joining the crawl", 98, reader.line_count)
        try:
            traffic, join_notes = attach_analysis(analysis, analysis.crawl)
            notes += join_notes
            join_if_due(traffic.pk)
        except InvalidLogInputError as error:
            notes.append(str(error))
    reporter.save_fields(
        state=AnalysisState.FINISHED,
        step="",
        percent=100,
        lines=reader.line_count,
        unreadable=reader.unreadable,
        samples=reader.samples,
        notes=notes,
        sites=analysis.sites,
        first_at=convert_to_datetime(min(site.first_at for site in sites)),
        last_at=convert_to_datetime(max(site.last_at for site in sites)),
        period=asdict(scores.period),
        requests=requests,
        by_people=by_people,
        by_bots=by_bots,
        referred=dict(scores.referred.most_common()),
    )


def _read_logs(
    logs: Iterable[LogFile], reader: LogReader, aggregator: RequestAggregator, reporter: _ProgressReporter
) -> None:
    completed_fraction = 0.0
    for log in logs:
        for requests in reader.read_requests(log.name, log.file):
            aggregator.add_requests(requests)
            file_fraction = min(log.file.tell() / log.size, 1) if log.size and log.file.seekable() else 0
            reporter.report_progress(
                "Reading the logs",
                _READ_PHASE_PERCENT * (completed_fraction + file_fraction * log.size_fraction),
                reader.line_count,
            )
        completed_fraction += log.size_fraction
    reader.require_requests()


def _get_crawled_site(analysis: Analysis, aggregator: RequestAggregator) -> str:
    """Return the site of `analysis.crawl`, which selects one site if the logs cover several."""
    site = normalize_site_name(get_hostname(analysis.crawl.url)) if analysis.crawl else ""
    return site if site in aggregator.sites and list(analysis.robots) == [ALL_SITES] else ""
