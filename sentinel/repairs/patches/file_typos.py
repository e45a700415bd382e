"""Correct typos against a directory's files. A page whose only link is mistyped is not in the crawl."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from sentinel.crawls.models import Crawl
from sentinel.repairs.models import IssueKind
from sentinel.repairs.patches.file_urls import FileUrlMap, get_published_urls
from sentinel.repairs.suggestions.records import Suggestion
from sentinel.repairs.suggestions.typos import Typo, TypoIndex
from sentinel.repairs.suggestions.url_normalization import get_extension, parse_normalized_url
from sentinel.repairs.triage.queries import OPEN, Fix, build_state_filter, filter_unfixed


def iter_file_typo_fixes(crawl: Crawl, url_map: FileUrlMap) -> Iterator[Fix]:
    """Yield a fix for each undecided 404 without a high-confidence suggestion that is a typo for a sibling file."""
    file_urls: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # by site and directory, then name
    for file_url in map(url_map.get_file_url, url_map.files):
        normalized = parse_normalized_url(file_url)
        file_urls[normalized.site, normalized.directory][normalized.name] = file_url
    get_typo_index = cache(lambda directory: TypoIndex(file_urls[directory]))
    issues = filter_unfixed(crawl).filter(
        build_state_filter(crawl, OPEN), kind=IssueKind.BROKEN, is_high_confidence=False, node__status=404
    )
    for issue in issues:
        normalized = parse_normalized_url(issue.url)
        directory = (normalized.site, normalized.directory)
        correction = None if normalized.query else get_typo_index(directory).find_correction(normalized.name)
        if correction is None or correction[1] is not Typo.LIKELY:
            continue
        for url in get_published_urls(file_urls[directory][correction[0]]):
            if (get_extension(url), url.endswith("/")) == (get_extension(issue.url), issue.url.endswith("/")):
                yield Fix(issue, Suggestion(url, "It looks like a typo for this file.", Typo.LIKELY.value), False)
                break
