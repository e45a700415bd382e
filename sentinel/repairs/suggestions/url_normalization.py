"""Normalize the parts of a URL that are often wrong: scheme, letter case, slashes, separators and extension."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crawler.records import ResourceType
from crawler.resource_types import detect_kind_from_url
from crawler.urls import get_origin, get_site_key

_PAGE_EXTENSION = re.compile(r"(?:\.(?:[sx]?html?|htlm|hmtl|htmll|hml|php\d?|aspx?|jsp|cfm|md|markdown|rst)){1,2}$")
_INDEX_NAMES = ("index", "default")
_TRAILING_PUNCTUATION = " .,;:!)]>\"'\u00a0\u200b"  # often copied from the text around a link
_SLASHES = re.compile("/+")
_site_of = lru_cache(maxsize=4096)(get_site_key)


class NormalizedUrl(NamedTuple):
    site: str
    directory: str  # with no slash at either end
    name: str
    kind: ResourceType  # inferred from the extension
    query: str

    @property
    def top_directory(self) -> str:
        return self.directory.partition("/")[0]


def parse_normalized_url(url: str) -> NormalizedUrl:
    head = get_origin(url)
    path, _, query = url[len(head) :].partition("?")
    path = normalize_path(path)
    if "//" in path:
        path = _SLASHES.sub("/", path)
    directory, _, name = path.strip("/").rpartition("/")
    stem, dot, extension = name.rpartition(".")
    kind, is_known = _classify_extension(extension) if dot else (None, False)
    if is_known:
        name = stem if kind or "." not in stem else _PAGE_EXTENSION.sub("", name)
    if not kind and name in _INDEX_NAMES:
        directory, _, name = directory.rpartition("/")
    return NormalizedUrl(_site_of(head), directory, name, kind or ResourceType.PAGE, query)


@lru_cache(maxsize=4096)
def _classify_extension(extension: str) -> tuple[ResourceType | None, bool]:
    """Return the type of a non-page file with `extension`, and whether the extension is known."""
    kind = detect_kind_from_url("." + extension)
    return kind, bool(kind or _PAGE_EXTENSION.match("." + extension))


def normalize_path(path: str) -> str:
    normalized = (unquote(path) if "%" in path else path).casefold().rstrip(_TRAILING_PUNCTUATION)
    return normalized.replace("_", "-").replace(" ", "-").replace("+", "-")


def get_extension(url: str) -> str:
    name = normalize_path(url[len(get_origin(url)) :].partition("?")[0]).rpartition("/")[2]
    extension = name.rpartition(".")[2] if "." in name else ""
    return {"jpeg": "jpg", "tiff": "tif"}.get(extension, extension)
