"""Saves and deletes a site's role overrides."""

from contextlib import suppress

from django.db import transaction

from crawler.exceptions import InvalidOptionsError
from crawler.records import PageRole, ResourceType, Verdict
from crawler.urls import resolve_url
from sentinel.core.exceptions import InvalidInputError
from sentinel.crawls.history import get_absolute_url, get_relative_url
from sentinel.crawls.models import Crawl, RoleOverride, Url, make_url_id
from sentinel.crawls.roles.refresh import refresh_outdated_roles
from sentinel.crawls.roles.sampling import list_sampled_patterns, request_patterns
from sentinel.crawls.store.role_overrides import MERGED_ROLES, iter_matching_urls

MAX_PATTERN_LENGTH = 2000
ROLE_CHOICES = [
    (PageRole.CONTENT.value, "Content: a page that a person wrote"),
    (PageRole.LISTING.value, "Listing: a category, a tag or an index"),
    (PageRole.PAGINATION.value, "Pagination: a later page of a list"),
    (PageRole.DUPLICATE.value, "Duplicate: another URL of a page"),
    (PageRole.UTILITY.value, "Utility: a login, an editor or a search"),
    (PageRole.MACHINE.value, "Machine: a feed or an API response"),
]


def save_override(crawl: Crawl, pattern: str, role: str, page: str = "") -> RoleOverride:
    """Give the URLs that match `pattern` the `role`, in every crawl of the site of `crawl`.

    If `role` is that of a page, `crawl` requests the matching URLs that it skipped, where it can. Raise
    InvalidOptionsError with messages keyed by parameter name.
    """
    override = RoleOverride(pattern=_parse_pattern(crawl, pattern), role=role, page=_parse_page(crawl, page, role))
    matches = {index: generated for index, _, generated, _ in iter_matching_urls(crawl, [override])}
    if not matches:
        raise InvalidOptionsError({"pattern": f"No URL of this crawl matches {override.pattern!r}."})
    is_page = PageRole(role).is_page
    if not is_page and matches.keys() == {crawl.root}:
        raise InvalidOptionsError({"role": "The start page must be content or a listing."})
    if "*" not in override.pattern and len(matches) == 1:
        _validate_single_url(Url.objects.get(pk=make_url_id(crawl.pk, next(iter(matches)))), override)
    opened_patterns = sorted(set(matches.values()) - {""}) if is_page else []
    with transaction.atomic():
        _mark_roles_stale(crawl)  # First, as its row locks serialize concurrent changes.
        override, _ = RoleOverride.objects.update_or_create(
            {"role": role, "page": override.page, "opened_patterns": opened_patterns},
            owner=crawl.owner,
            site=crawl.site,
            pattern=override.pattern,
        )
    if skipped_patterns := list_sampled_patterns(crawl).intersection(opened_patterns) if crawl.has_ended else None:
        with suppress(InvalidInputError, InvalidOptionsError):  # The next crawl then requests them.
            request_patterns(crawl, skipped_patterns)
    refresh_outdated_roles(crawl)
    return override


def delete_override(crawl: Crawl, override: RoleOverride) -> None:
    with transaction.atomic():
        _mark_roles_stale(crawl)
        override.delete()
    refresh_outdated_roles(crawl)


def _mark_roles_stale(crawl: Crawl) -> None:
    Crawl.objects.filter(owner=crawl.owner_id, site=crawl.site).update(has_stale_roles=True)
    crawl.has_stale_roles = True


def _parse_pattern(crawl: Crawl, text: str) -> str:
    """Return `text` if it is a generated pattern, which is stored decoded, and otherwise its relative URL."""
    text = text.strip()
    return text if Url.objects.of(crawl).filter(pattern=text).exists() else _parse_relative_url(crawl, text)


def _parse_relative_url(crawl: Crawl, text: str) -> str:
    """Return `text` without the site's origin, and percent-encoded as stored URLs are."""
    if text.startswith("*"):
        return _parse_relative_url(crawl, "/" + text)[1:]
    if text.startswith(("/", "http:", "https:")):
        with suppress(ValueError):
            return get_relative_url(crawl, resolve_url(crawl.url, text).partition("#")[0])
    return text


def _parse_page(crawl: Crawl, text: str, role: str) -> str:
    if not text.strip():
        return ""
    if role not in MERGED_ROLES:
        raise InvalidOptionsError(
            {"page": f"Only duplicate and pagination URLs merge into a page, but role is {role}."}
        )
    page = _parse_relative_url(crawl, text.strip())
    working_pages = Url.objects.of(crawl).filter(internal=True, verdict=Verdict.OK, kind=ResourceType.PAGE)
    if not working_pages.filter(url=get_absolute_url(crawl, page)).exists():
        raise InvalidOptionsError({"page": f"{page!r} is not a working page of this crawl."})
    return page


def _validate_single_url(url: Url, override: RoleOverride) -> None:
    if url.verdict not in (Verdict.OK, Verdict.SKIPPED, Verdict.PENDING) or url.kind != ResourceType.PAGE:
        message = f"Only a working HTML page takes a role. {url.url} has kind {url.kind} and verdict {url.verdict}."
        raise InvalidOptionsError({"pattern": message})
    if override.page == override.pattern:
        raise InvalidOptionsError({"page": "A URL cannot be merged into itself."})
