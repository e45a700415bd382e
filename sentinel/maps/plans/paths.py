"""How a page's URL relates to the URLs of the pages below it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from django.utils.text import slugify

from crawler.urls import get_directory_url, get_origin
from sentinel.maps.structure.directories import is_index_url, normalize_location

_EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|cfm)$", re.IGNORECASE)
_MAX_SLUG_LENGTH = 80


@lru_cache(maxsize=4096)  # Each page of a moved branch asks for those of all its ancestors.
def get_child_directory(url: str) -> str:
    """Return the directory of the pages nested in `url`: `/a/` for `/a`, `/a/`, `/a.html` and `/a/index.html`.

    A URL with a query has none, and gives an empty string.
    """
    if "?" in url:
        return ""
    return get_directory_url(url) if is_index_url(url) else _EXTENSION.sub("", url) + "/"


def get_containing_directory(url: str) -> str:
    """Return the directory that contains the page at `url`: `/` for `/a/` and for `/a.html`."""
    directory = get_child_directory(url)
    return get_directory_url(directory[:-1] if directory and directory != get_origin(url) + "/" else url)


def is_nested(url: str, parent_url: str) -> bool:
    directory = get_child_directory(parent_url)
    return bool(directory) and url.startswith(directory)


def rebase_url(url: str, old_parent_url: str, new_parent_url: str) -> str:
    """Return `url`, which is nested in `old_parent_url`, at the same position in `new_parent_url`."""
    directory = get_child_directory(new_parent_url)
    return directory + url.removeprefix(get_child_directory(old_parent_url)) if directory else url


def build_page_name(label: str, example_urls: Iterable[str]) -> str:
    """Return a slug for `label`, with the ending that most of `example_urls` have: a slash, an extension or none."""
    endings = Counter(
        "/" if is_index_url(url) else match[0] if (match := _EXTENSION.search(url)) else "" for url in example_urls
    )
    # Latin letters lose their accents. Other scripts have no ASCII form, and are kept.
    words = (slugify(word) or slugify(word, allow_unicode=True) for word in label.replace("/", " ").split())
    slug = "-".join(filter(None, words))[:_MAX_SLUG_LENGTH].strip("-") or "page"
    return quote(slug) + endings.most_common(1)[0][0]


def get_collision_key(url: str) -> str:
    """Return a key that is equal for URLs that most servers treat as one page, such as `/a`, `/a/` and `/%61`."""
    return unquote(normalize_location(url))


def list_spellings(url: str) -> set[str]:
    """Return the common URLs that have the collision key of `url`."""
    stem = (get_directory_url(url) if is_index_url(url) else url).rstrip("/")
    urls = [url] if "?" in url else [url, stem, f"{stem}/", f"{stem}/index.html", f"{stem}/index.php"]
    if "%" in url:
        urls += [re.sub("%..", lambda match: match[0].lower(), spelling) for spelling in urls]
        urls += [re.sub("%..", lambda match: match[0].upper(), spelling) for spelling in urls]
    return set(urls)
