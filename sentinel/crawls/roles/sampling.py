"""Requests the generated URLs that a crawl's sampling skipped, by resuming that crawl."""

from collections.abc import Collection

from django.db import transaction

from crawler.records import SkipReason
from sentinel.core.exceptions import InvalidInputError
from sentinel.crawls import hookspecs
from sentinel.crawls.jobs import REWRITING_KINDS
from sentinel.crawls.models import Crawl, Job, RequestedAction, State, Url
from sentinel.crawls.services import enqueue_crawl


def get_resume_error(crawl: Crawl) -> str:
    """Return why `crawl` cannot request its skipped URLs, or an empty string if it can."""
    if crawl.is_active:
        return "The crawl is running. Wait until it has finished, or pause it."
    if crawl.state not in (State.FINISHED, State.PAUSED):
        reason = f"The crawl's state is {crawl.state}."
    elif crawl.started_at is None:
        reason = "The crawl was imported from a file."
    elif crawl.is_directory_crawl:
        reason = "The crawl read a local directory, which is no longer served."
    elif crawl.signed_in and not crawl.secrets:
        reason = "The crawl signed in, and its login has been erased."
    else:
        return ""
    return f"{reason} To request every generated URL, crawl again with the exhaustive option."


def list_sampled_patterns(crawl: Crawl) -> set[str]:
    """Return the patterns of `crawl` that have skipped URLs."""
    return set(Url.objects.of(crawl).filter(cause=SkipReason.SAMPLED).values_list("pattern", flat=True).distinct())


def request_patterns(crawl: Crawl, patterns: Collection[str] | None = None) -> None:
    """Queue `crawl` to request the skipped URLs of `patterns`, or of all patterns if that is None.

    Raise InvalidInputError if it cannot, and InvalidOptionsError if its owner's limits no longer allow it.
    """
    sampled_patterns = list_sampled_patterns(crawl)
    for pattern in patterns or ():
        if pattern not in sampled_patterns:
            raise InvalidInputError(f"patterns: The crawl skipped no URL of the pattern {pattern[:300]!r}.")
    if not sampled_patterns:
        raise InvalidInputError("The crawl skipped no generated URL.")
    for check in hookspecs.check_options:
        check(crawl.owner, crawl.url, crawl.public_options)
    with transaction.atomic():
        crawl.refresh_from_db(from_queryset=Crawl.objects.select_for_update())
        if error_message := get_resume_error(crawl):
            raise InvalidInputError(error_message)
        if Job.objects.filter(crawl=crawl, kind__in=REWRITING_KINDS, ended_at=None).exists():
            raise InvalidInputError("A recheck or a refresh of roles is changing the crawl. Try again when it ends.")
        opened_patterns = {*crawl.resume_state.get("opened_patterns", ()), *(patterns or sampled_patterns)}
        crawl.resume_state["opened_patterns"] = sorted(opened_patterns)
        crawl.state, crawl.requested_action, crawl.ended_at = State.QUEUED, RequestedAction.RUN, None
        crawl.save(update_fields=["resume_state", "state", "requested_action", "ended_at"])
        enqueue_crawl(crawl)
