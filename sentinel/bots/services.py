"""Creates, joins and deletes log analyses, for forms, the API and the command."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from crawler.text import sanitize_text
from crawler.urls import get_hostname, parse_start_urls
from sentinel.accounts.principal import Principal
from sentinel.bots import tasks
from sentinel.bots.crawl_join import attach_analysis
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.logs.records import normalize_site_name
from sentinel.bots.models import Analysis, AnalysisState, Hits
from sentinel.bots.scoring.robots_policies import ALL_SITES
from sentinel.bots.uploads import read_in_background
from sentinel.crawls.models import Crawl


def parse_site_name(raw_value: str) -> str:
    """Return `example.com` for `raw_value`, a host or any URL on it. Raise InvalidLogInputError if invalid."""
    try:
        site = normalize_site_name(get_hostname(parse_start_urls(raw_value)[0]))
    except ValueError:
        site = ""
    if not site:
        raise InvalidLogInputError(f"{sanitize_text(raw_value[:100])!r} is not a host name, such as example.com.")
    return site


def create_analysis(
    owner: User, files: Sequence[str], robots: Mapping[str, str], crawl: Crawl | None, site: str, verify: bool
) -> Analysis:
    name_suffix = f" and {len(files) - 1} more" if len(files) > 1 else ""
    return Analysis.objects.create(
        owner=owner,
        name=sanitize_text(PurePath(files[0]).name)[:150] + name_suffix,
        robots=dict(robots),
        crawl=crawl,
        only_site=site,
        verify=verify,
        heartbeat_at=timezone.now(),
    )


def start_analysis(
    principal: Principal, logs: list[UploadedFile], robots: str | None, crawl: Crawl | None, site: str, verify: bool
) -> Analysis:
    """Create an analysis and read `logs` in the background. If `robots` is None, it is fetched for `crawl`."""
    robots_by_site = {} if robots is None else {ALL_SITES: robots}
    names = [log.name or "" for log in logs]
    analysis = create_analysis(principal.require_user(), names, robots_by_site, crawl, site, verify)
    read_in_background(analysis, logs)
    return analysis


def enqueue_join(analysis: Analysis, crawl: Crawl) -> list[str]:
    """Enqueue the join of `analysis` to `crawl`, and return notes for the user. Raise InvalidLogInputError."""
    if analysis.state != AnalysisState.FINISHED:
        raise InvalidLogInputError("Only a finished analysis can be joined to a crawl.")
    traffic, notes = attach_analysis(analysis, crawl)
    tasks.JOIN_TRAFFIC.enqueue(traffic.pk)
    return notes


def delete_analysis(analysis: Analysis) -> None:
    """Delete `analysis` and its hits. A running reader stops at its next progress report."""
    with transaction.atomic():
        for traffic in analysis.joins.select_related("crawl"):
            Hits.objects.of(traffic.crawl).delete()
        analysis.delete()
