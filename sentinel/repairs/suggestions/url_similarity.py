"""Find working URLs similar to a broken one: another spelling, extension or directory, or a typo."""

from collections.abc import Iterator
from urllib.parse import unquote

from rapidfuzz.distance import Indel

from crawler.records import ResourceType
from crawler.urls import get_origin, get_path_and_query
from sentinel.repairs.suggestions.records import HIGH_CONFIDENCE, Suggestion
from sentinel.repairs.suggestions.typos import Typo, normalize_alphanumeric
from sentinel.repairs.suggestions.url_index import WorkingUrl, WorkingUrlIndex
from sentinel.repairs.suggestions.url_normalization import NormalizedUrl, get_extension, parse_normalized_url

_INTERCHANGEABLE_TYPES = (
    ResourceType.PAGE,
    ResourceType.IMAGE,
    ResourceType.AUDIO,
    ResourceType.VIDEO,
)  # where the format hardly matters to a link
_MAX_SAME_NAME_URLS = 50
_MIN_DISTINCTIVE_NAME_LENGTH = 5
_MARKDOWN_EXTENSIONS = ("md", "markdown")


def find_url_variants(url: str, url_index: WorkingUrlIndex) -> Iterator[Suggestion]:
    normalized = parse_normalized_url(url)
    for entry in _sort_by_distance(url, url_index.by_normalized_url.get(normalized, [])):
        if normalized.kind is ResourceType.PAGE or get_extension(entry.url) == get_extension(url):
            yield Suggestion(entry.url, f"The same URL {_describe_difference(url, entry.url)} works.", 0.96)
        else:
            confidence = HIGH_CONFIDENCE if normalized.kind in _INTERCHANGEABLE_TYPES else 0.6
            yield Suggestion(entry.url, "A file of the same name is there in another format.", confidence)
    if normalized.kind is ResourceType.PAGE and normalized.name and not get_extension(url):
        files = [
            entry
            for entry in url_index.by_name.get(normalized.name, [])
            if entry.normalized._replace(kind=ResourceType.PAGE) == normalized
        ]
        if len(files) == 1:
            yield Suggestion(files[0].url, "The same URL with an extension works.", 0.8)
    # A query often says which page is meant, unless it only tracks or defeats a cache.
    if normalized.query and (normalized.kind is not ResourceType.PAGE or normalized.query.startswith("utm_")):
        for entry in url_index.by_normalized_url.get(normalized._replace(query=""), []):
            if normalized.kind is ResourceType.PAGE or get_extension(entry.url) == get_extension(url):
                yield Suggestion(entry.url, "The same URL without its query works.", 0.85)


def find_similar_urls(url: str, text: str, url_index: WorkingUrlIndex) -> Iterator[Suggestion]:
    """Yield suggestions for `url`. `text` is the link text, which can raise or lower the confidence."""
    normalized = parse_normalized_url(url)
    if not url_index.is_not_found(url) or not any(map(str.isalpha, normalized.name)):
        return
    yield from _suggest_typo_corrections(url, normalized, text, url_index)
    if get_extension(url) in _MARKDOWN_EXTENSIONS:
        # A generator publishes `a/b.md` at `a/b/`, and copies a link that it cannot resolve unchanged.
        for directory in _iter_source_directories(normalized.directory):
            candidate = normalized._replace(directory=directory)
            if corrections := list(_suggest_typo_corrections(url, candidate, text, url_index)):
                yield from corrections
                break
    if len(same_name_urls := url_index.by_name.get(normalized.name, [])) <= _MAX_SAME_NAME_URLS:
        yield from _suggest_other_directory(
            url,
            normalized,
            text,
            [entry for entry in same_name_urls if _has_same_name(url, normalized, entry)],
            url_index,
        )


def _iter_source_directories(directory: str) -> Iterator[str]:
    """Yield `directory` without each one of its segments, the last first."""
    segments = _split_directory(directory)
    for index in reversed(range(len(segments))):
        yield "/".join(segments[:index] + segments[index + 1 :])


def _suggest_typo_corrections(
    url: str, normalized: NormalizedUrl, text: str, url_index: WorkingUrlIndex
) -> Iterator[Suggestion]:
    candidates = []
    if match := url_index.get_name_index(normalized.site, normalized.directory).find_correction(normalized.name):
        candidates.append((normalized._replace(name=match[0]), match[1]))
    if match := url_index.get_directory_index(normalized.site).find_correction(normalized.directory):
        candidates.append(
            (normalized._replace(directory=match[0]), Typo.LIKELY)
        )  # The matching name is sufficient evidence.
    link_text = "" if "/" in text else normalize_alphanumeric(text)
    for candidate, typo in candidates:
        for entry in _sort_by_distance(url, url_index.by_normalized_url.get(candidate, []))[:1]:
            if normalized.kind not in _INTERCHANGEABLE_TYPES and get_extension(entry.url) != get_extension(url):
                continue
            matches_broken, matches_candidate = (
                _matches_name(link_text, normalized.name),
                _matches_name(link_text, candidate.name),
            )
            if matches_candidate and (not matches_broken or normalized.name in candidate.name):
                confidence = 0.94
            elif matches_broken and not matches_candidate and typo is Typo.AMBIGUOUS:
                continue  # The link text repeats the word, so it is intentional.
            else:
                confidence = typo.value
            yield Suggestion(entry.url, "It looks like a typo for this URL.", confidence)


def _suggest_other_directory(
    url: str, normalized: NormalizedUrl, text: str, same_name_urls: list[WorkingUrl], url_index: WorkingUrlIndex
) -> Iterator[Suggestion]:
    segments = _split_directory(normalized.directory)
    by_directory = {entry.normalized.directory: entry for entry in reversed(_sort_by_distance(url, same_name_urls))}
    distances = {directory: Indel.distance(segments, _split_directory(directory)) for directory in by_directory}
    nearest = [directory for directory, distance in distances.items() if distance == min(distances.values())]
    if len(nearest) != 1:
        return
    match = by_directory[nearest[0]]
    if url_index.are_parallel(normalized.site, normalized.directory, match.normalized.directory):
        return
    shared, _ = url_index.count_shared_names(normalized.site, normalized.directory, match.normalized.directory)
    # Directories are only added or removed, as by a wrong count of `../`.
    miscounted = distances[nearest[0]] == abs(len(segments) - len(_split_directory(nearest[0])))
    if len(by_directory) == 1:
        matches_title = bool(text) and normalize_alphanumeric(text) in normalize_alphanumeric(match.title)
        is_distinctive = miscounted or matches_title or len(normalized.name) >= _MIN_DISTINCTIVE_NAME_LENGTH
        is_high_confidence = (
            is_distinctive
            and (matches_title or not shared)
            and normalized.top_directory not in url_index.missing_directories
        )
        yield Suggestion(
            match.url,
            "This is the only one of that name, in another directory.",
            HIGH_CONFIDENCE if is_high_confidence else 0.6,
        )
    elif miscounted and distances[nearest[0]] == 1:
        yield Suggestion(match.url, "The same name is in the nearest directory.", 0.7)


def _has_same_name(url: str, normalized: NormalizedUrl, other: WorkingUrl) -> bool:
    same_format = normalized.kind is ResourceType.PAGE or get_extension(other.url) == get_extension(url)
    return (
        same_format
        and other.normalized.directory != normalized.directory
        and other.normalized._replace(directory=normalized.directory) == normalized
    )


def _matches_name(link_text: str, name: str) -> bool:
    """Return whether `link_text` contains `name`, or is the end of a name such as `sql-createrole`."""
    name = normalize_alphanumeric(name)
    return bool(link_text) and (name in link_text or (2 * len(link_text) > len(name) and name.endswith(link_text)))


def _split_directory(directory: str) -> list[str]:
    return directory.split("/") if directory else []


def _sort_by_distance(url: str, entries: list[WorkingUrl]) -> list[WorkingUrl]:
    others = (entry for entry in entries if entry.url != url)
    return sorted(others, key=lambda entry: (Indel.distance(url, entry.url), entry.url))


def _describe_difference(broken_url: str, working_url: str) -> str:
    if get_origin(broken_url) != get_origin(working_url):
        return f"on {get_origin(working_url)}"
    before, after = unquote(get_path_and_query(broken_url)), unquote(get_path_and_query(working_url))
    if before.casefold() == after.casefold():
        return "in another letter case"
    if before.replace("/", "") == after.replace("/", ""):
        return "with an added slash" if len(after) > len(before) else "with a slash removed"
    return (
        "with another extension"
        if get_extension(broken_url) != get_extension(working_url)
        else "with other punctuation"
    )
