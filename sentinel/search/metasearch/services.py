"""Meta-search rules and actions, shared by the forms and the API."""

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from crawler import validators
from crawler.query import parse_query
from sentinel.accounts.principal import Principal
from sentinel.crawls.models import Crawl
from sentinel.search.metasearch.source_schema import SourceDefinition
from sentinel.search.metasearch.sources import get_definition, get_user_sources
from sentinel.search.models import MetaSearch
from sentinel.search.tasks import RUN_META_SEARCH

MAX_CONCURRENT_SEARCHES = 3
MAX_SOURCES_PER_SEARCH = 30
DEFAULT_RESULT_PAGES, MAX_RESULT_PAGES = 3, 20
DEFAULT_FETCH_COUNT, MAX_FETCH_COUNT = 20, 200
UNKNOWN_SELECTION_MESSAGE = "You have no such group or source."


def validate_query(text: str) -> None:
    try:
        parse_query(validators.parse_text(text))
    except ValueError as error:
        raise ValidationError(str(error)) from None


def get_meta_searches(principal: Principal) -> QuerySet[MetaSearch]:
    """Return the searches that `principal` owns. Other users' searches are excluded even for staff."""
    return MetaSearch.objects.filter(owner=principal.require_user())


def select_sources(principal: Principal, selection: str) -> list[SourceDefinition]:
    """Return the sources for `selection`: `all`, `group:NAME` or `source:NAME`. Raise ValidationError."""
    selected = [
        definition
        for definition in map(get_definition, get_user_sources(principal.require_user()))
        if selection in ("all", f"source:{definition.name}")
        or (definition.group and selection == f"group:{definition.group}")
    ]
    if not selected and selection != "all":
        raise ValidationError(UNKNOWN_SELECTION_MESSAGE)
    if not 1 <= len(selected) <= MAX_SOURCES_PER_SEARCH:
        raise ValidationError(f"Select 1 to {MAX_SOURCES_PER_SEARCH} sources, not {len(selected)}.")
    return selected


def validate_search_quota(principal: Principal) -> None:
    if get_meta_searches(principal).filter(finished=False).count() >= MAX_CONCURRENT_SEARCHES:
        message = f"{MAX_CONCURRENT_SEARCHES} of your searches are running. Wait for one to finish."
        raise ValidationError({"query": message})


def start_meta_search(
    principal: Principal,
    query: str,
    sources: list[SourceDefinition],
    crawl: Crawl | None,
    result_pages: int,
    fetch: int,
) -> MetaSearch:
    search = MetaSearch.objects.create(
        owner=principal.require_user(),
        query=query,
        definitions=[definition.to_dict() for definition in sources],
        crawl=crawl,
        result_pages=result_pages,
        fetch=fetch,
    )
    RUN_META_SEARCH.enqueue(search.pk)
    return search
