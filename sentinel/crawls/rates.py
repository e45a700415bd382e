"""Lets the owner raise the request rate of a running crawl, and suggests that when the site is clearly fast."""

import math
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction

from crawler.exceptions import InvalidOptionsError
from crawler.options import CrawlOptions
from crawler.records import CrawlControl, ResourceType, Verdict
from sentinel.accounts.principal import Principal
from sentinel.crawls import hookspecs
from sentinel.crawls.models import Crawl, State, Url
from sentinel.crawls.permissions import get_editable_crawl

_MAX_OFFERED_RATE = 10
_SERVER_SHARE = 0.5  # The offered rate keeps one of the server's workers busy for at most this share of the time.
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 20, 100
_MIN_SECONDS_LEFT = 20  # A first crawl knows only a lower bound.


class RateOffer(NamedTuple):
    rate: int
    milliseconds: int  # Nine in ten pages took no longer.
    speedup: float


def find_rate_offer(crawl: Crawl, seconds_left: float | None) -> RateOffer | None:
    """Return a rate of at least twice the current one that the site and the operator's limits allow, or None."""
    rate = crawl.options["rate"]
    if crawl.state != State.RUNNING or not rate or (seconds_left or 0) < _MIN_SECONDS_LEFT:
        return None
    if crawl.progress.get("waiting") or crawl.progress.get("speed", 0) < 0.8 * rate:
        return None  # Crawl-delay, backoff or the operator holds the crawl below its rate.
    pages = Url.objects.of(crawl).filter(internal=True, kind=ResourceType.PAGE, checked_at=None)
    results = list(
        pages.exclude(verdict__in=(Verdict.PENDING, Verdict.SKIPPED))
        .order_by("-pk")
        .values_list("status", "response_time_ms")[:_MAX_SAMPLE_SIZE]
    )
    if len(results) < _MIN_SAMPLE_SIZE or any(not status or status == 429 or status >= 500 for status, _ in results):
        return None
    milliseconds = max(sorted(time or 0 for _, time in results)[len(results) * 9 // 10], 1)
    offered_rate = min(_MAX_OFFERED_RATE, math.floor(_SERVER_SHARE * 1000 / milliseconds))
    offered_rate = min(offered_rate, math.floor(_get_effective_rate(crawl, offered_rate or 1)))
    while offered_rate >= 2 * rate and _find_limit_error(crawl, offered_rate):
        offered_rate -= 1
    if offered_rate < 2 * rate:
        return None
    return RateOffer(offered_rate, milliseconds, offered_rate / rate)


def change_rate(principal: Principal, crawl_id: int, raw_rate: object) -> Crawl:
    """Set the rate of a crawl that has not ended. Raise InvalidOptionsError if it is invalid or above a limit."""
    with transaction.atomic():
        crawl = Crawl.objects.select_for_update().get(pk=get_editable_crawl(principal, crawl_id).pk)
        if crawl.has_ended:
            raise InvalidOptionsError({"rate": "The crawl has ended."})
        rate = CrawlOptions.parse({"rate": raw_rate}).rate
        if message := _find_limit_error(crawl, rate):
            raise InvalidOptionsError({"rate": message})
        crawl.options["rate"] = rate
        crawl.save(update_fields=["options"])
    return crawl


def _find_limit_error(crawl: Crawl, rate: float) -> str | None:
    try:
        for check_options in hookspecs.check_options:
            check_options(crawl.owner, crawl.url, replace(crawl.public_options, rate=rate))
    except InvalidOptionsError as error:
        # Other errors concern starting one more crawl.
        return error.option_errors.get("rate") or error.option_errors.get("concurrency")
    return None


def _get_effective_rate(crawl: Crawl, rate: float) -> float:
    """Return the rate that the operator's limits would leave `crawl` with, if its own were `rate`."""
    candidate = Crawl(pk=crawl.pk, trusted=crawl.trusted, options=crawl.options | {"rate": rate})
    control = CrawlControl(rate=rate)
    for update_control in hookspecs.update_crawl_control:
        update_control(candidate, control)
    return control.rate or rate
