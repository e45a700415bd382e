"""User actions on a census."""

import random
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from crawler.exceptions import InvalidOptionsError
from sentinel.crawls.store import bulk
from sentinel.crawls.store.purge import delete_in_batches
from sentinel.privacy.browser import get_browser_error
from sentinel.privacy.census.storage import hash_to_int64
from sentinel.privacy.models import (
    Census,
    Contact,
    Cookie,
    Fingerprint,
    FlashEmbed,
    JobState,
    PartyStats,
    Site,
    StoredKey,
)
from sentinel.privacy.options import CENSUS, parse_study_options


def create_study(owner: User, values: Mapping[str, Any]) -> Census:
    """Create a census from `values`. Raise InvalidOptionsError if they are invalid or Chromium is missing."""
    study_options = parse_study_options(CENSUS, owner, values)
    if browser_error := get_browser_error():
        raise InvalidOptionsError({"chromium": browser_error})
    if study_options.options["seed"] is None:
        study_options.options["seed"] = random.randrange(1_000_000)
    census = Census(owner=owner, name=study_options.name, options=study_options.options, trusted=owner.is_staff)
    census.listed, census.failed = (
        len(study_options.entries),
        sum(bool(entry.error_message) for entry in study_options.entries),
    )
    sites = [
        (
            list_index,
            entry.input_url,
            entry.url,
            hash_to_int64(entry.identity),
            JobState.FAILED if entry.error_message else JobState.QUEUED,
            entry.error_message,
        )
        for list_index, entry in enumerate(study_options.entries, 1)
    ]
    with transaction.atomic():
        census.save()
        columns = (
            "census_id",
            "lease_token",
            "attempts",
            "consent",
            "list_index",
            "input_url",
            "url",
            "key",
            "state",
            "error_message",
        )
        bulk.insert_rows(Site, columns, ((census.pk, 0, 0, "", *site) for site in sites))
    return census


def repeat_study(owner: User, census: Census) -> Census:
    """Create a census with the sites, options and seed of `census`, so that the two are comparable.

    Raise InvalidOptionsError if it cannot be created.
    """
    input_urls = census.sites.order_by("list_index").values_list("input_url", flat=True)
    quoted = "\n".join('"' + input_url.replace('"', '""') + '"' for input_url in input_urls)
    return create_study(owner, {**census.options, "name": census.name, "sites": quoted})


def stop_study(census: Census) -> None:
    Census.objects.filter(pk=census.pk, state=JobState.RUNNING).update(state=JobState.STOPPED)


def resume_study(census: Census) -> None:
    """Resume `census`. Running sites are requeued too, because their worker may have been killed."""
    with transaction.atomic():
        census.sites.filter(state=JobState.RUNNING).update(state=JobState.QUEUED)
        Census.objects.filter(pk=census.pk, state=JobState.STOPPED, deleted=False).update(
            state=JobState.RUNNING, error_message=""
        )


def delete_study(census: Census) -> None:
    Census.objects.filter(pk=census.pk).update(deleted=True, state=JobState.STOPPED)


def purge_census(census_id: int) -> None:
    if census := Census.objects.filter(pk=census_id, deleted=True).first():
        for model in (Contact, Cookie, Fingerprint, FlashEmbed, StoredKey, PartyStats, Site):
            delete_in_batches(model.objects.filter(census=census))
        census.delete()
