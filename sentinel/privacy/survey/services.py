"""User actions on a survey."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from crawler.exceptions import InvalidOptionsError
from crawler.survey.page_features import get_url_domain
from crawler.urls import is_bare_host
from sentinel.privacy.models import JobState, Survey, SurveyPage
from sentinel.privacy.models.jobs import ACTIVE_STATES
from sentinel.privacy.options import SURVEY, parse_study_options


def create_study(owner: User, values: Mapping[str, Any]) -> Survey:
    """Create a survey from `values`. Raise InvalidOptionsError if they are invalid."""
    from crawler.survey.traversal import PageQuota  # Lazy: it imports the HTTP client.

    study_options = parse_study_options(SURVEY, owner, values)
    if message := next((entry.error_message for entry in study_options.entries if entry.error_message), ""):
        raise InvalidOptionsError({"sites": message})
    per_domain = study_options.options.pop("per_domain")
    quota = PageQuota(per_domain, study_options.options["max_urls"])
    urls = [entry.url for entry in study_options.entries if quota.try_add(entry.url)]
    survey = Survey(owner=owner, name=study_options.name, options=study_options.options, trusted=owner.is_staff)
    survey.seeds, survey.per_domain, survey.listed = (
        [entry.input_url for entry in study_options.entries],
        per_domain,
        len(urls),
    )
    with transaction.atomic():
        survey.save()
        add_pages(survey, urls)
    return survey


def add_pages(survey: Survey, urls: list[str]) -> dict[str, int]:
    """Queue `urls` for `survey` and return the page ids by URL."""
    pages = [
        SurveyPage(survey=survey, url=url, domain=get_url_domain(url), tld=_get_tld(get_url_domain(url)))
        for url in urls
    ]
    return {page.url: page.pk for page in SurveyPage.objects.bulk_create(pages)}


def repeat_study(owner: User, survey: Survey) -> Survey:
    values = {"name": survey.name, "sites": "\n".join(survey.seeds), "per_domain": survey.per_domain}
    return create_study(owner, survey.options | values)


def stop_study(survey: Survey) -> None:
    Survey.objects.filter(pk=survey.pk, state__in=ACTIVE_STATES).update(state=JobState.STOPPED)


def resume_study(survey: Survey) -> None:
    """Requeue `survey` even if it is leased, because its worker may have been killed."""
    unfinished = Survey.objects.filter(pk=survey.pk).exclude(state=JobState.FINISHED)
    unfinished.update(state=JobState.QUEUED, attempts=0, error_message="")


def delete_study(survey: Survey) -> None:
    survey.delete()


def _get_tld(domain: str) -> str:
    return "(none)" if is_bare_host(domain) else "." + domain.rpartition(".")[2]
