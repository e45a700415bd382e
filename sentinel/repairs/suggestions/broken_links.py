"""Rank the candidates of all suggestion rules for a broken URL."""

from collections.abc import Iterable, Iterator, Mapping

from crawler.urls import is_http_url
from sentinel.crawls.history import MAX_PREVIOUS_CRAWLS, get_previous_crawls
from sentinel.crawls.models import Crawl
from sentinel.repairs.suggestions.history import UrlHistory, load_url_histories
from sentinel.repairs.suggestions.records import Suggestion, rank_suggestions
from sentinel.repairs.suggestions.redirect_risks import RISKY_CONFIDENCE, has_new_transient_parameter
from sentinel.repairs.suggestions.schemes import suggest_corrected_scheme, suggest_https_url, suggest_missing_scheme
from sentinel.repairs.suggestions.titles import TitleIndex
from sentinel.repairs.suggestions.url_index import WorkingUrlIndex
from sentinel.repairs.suggestions.url_similarity import find_similar_urls, find_url_variants

_ARCHIVE_URL = "https://web.archive.org/web/"
_MAX_CONFIDENCE_WITHOUT_CONTENT_MATCH = 0.6


def suggest_replacements(
    crawl: Crawl,
    urls: Iterable[str],
    *,
    texts: Mapping[str, str] | None = None,
    earlier: Iterable[Crawl] | None = None,
    url_index: WorkingUrlIndex | None = None,
) -> dict[str, list[Suggestion]]:
    """Return up to three replacements, best first, for each of `urls`, without sending a request.

    The crawl need not have seen the URLs. `texts` are link texts by URL. `earlier` are the crawls to compare with, by
    default those of the same site.
    """
    if not (urls := list(urls)):
        return {}
    url_index = url_index or WorkingUrlIndex(crawl)
    earlier = get_previous_crawls(crawl)[:MAX_PREVIOUS_CRAWLS] if earlier is None else earlier
    histories = load_url_histories(crawl, filter(url_index.is_internal, urls), url_index, earlier)
    titles = TitleIndex(crawl, url_index)
    return {
        url: rank_suggestions(
            _demote_transient_target(url, candidate._replace(url=page_url))
            for candidate in _iter_candidates(url, (texts or {}).get(url, ""), histories.get(url), url_index, titles)
            if (page_url := url_index.get_page_url(candidate.url)) and page_url != url
        )
        for url in urls
    }


def _demote_transient_target(url: str, suggestion: Suggestion) -> Suggestion:
    target = suggestion.url
    if (
        suggestion.is_high_confidence
        and "?" in target
        and is_http_url(url)
        and is_http_url(target)
        and has_new_transient_parameter(url, target)
    ):
        reason = f"{suggestion.why} Its query has a signature, session or tracking parameter, so it may expire."
        return Suggestion(target, reason, RISKY_CONFIDENCE)
    return suggestion


def _find_similar_pages(url: str, text: str, url_index: WorkingUrlIndex, titles: TitleIndex) -> list[Suggestion]:
    if not url_index.is_not_found(url):
        return []
    by_name = [*find_similar_urls(url, text, url_index), *titles.suggest_by_query_name(url)]
    if any(suggestion.is_high_confidence for suggestion in by_name):
        return by_name
    return [*by_name, *titles.suggest_by_link_text(url, text)]


def _iter_candidates(
    url: str, text: str, history: UrlHistory | None, url_index: WorkingUrlIndex, titles: TitleIndex
) -> Iterator[Suggestion]:
    yield from (scheme_fixes := list(suggest_corrected_scheme(url, url_index)))
    if scheme_fixes or not is_http_url(url):
        return
    yield from history.suggestions if history else ()
    yield from suggest_https_url(url, url_index)
    yield from (variants := list(find_url_variants(url, url_index)))
    if not url_index.is_internal(url):
        yield Suggestion(_ARCHIVE_URL + url, "The Internet Archive may have kept a copy. It was not requested.", 0.3)
    elif history is None:
        yield from suggest_missing_scheme(url, url_index)
        yield from () if variants else _find_similar_pages(url, text, url_index, titles)
    elif not history.suggestions and not variants:
        # The page existed, and no URL has its content now. A similar name is weak evidence, and none if that URL
        # existed at the same time.
        for candidate in _find_similar_pages(url, text, url_index, titles):
            if not history.existed_before(candidate.url):
                yield candidate._replace(confidence=min(candidate.confidence, _MAX_CONFIDENCE_WITHOUT_CONTENT_MATCH))
