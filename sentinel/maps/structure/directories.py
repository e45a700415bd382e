"""Structure from URLs alone: directories, namespaces, their index pages, and paginated lists."""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np

from sentinel.crawls.store.graph import IndexArray, Mask

MAX_FLAT_SIBLINGS = 30  # pages under one parent
_MIN_GROUP_SIZE = 4
_INDEX = re.compile(r"/(?:index|default)\.\w+$", re.IGNORECASE)
_PAGINATION_SUFFIX = re.compile(r"(?:/page[/-]?\d+/?|/?\?(?:paged?|start|offset)=\d+)$", re.IGNORECASE)
# The last separator in a hierarchical name: `a:b` in a file name, and `a:b`, `a/b` or `A.B` in a query's last value.
_PATH_NAMESPACE = re.compile(r"(.*/[^\W\d][^/:]*+(?::[^/:]++)*):(?=[^_:/%+][^/:]*$)")
_QUERY_NAMESPACE = re.compile(
    r"([^?]*\?(?:.*&)?[^&=]*=(?!https?:)/?[^\W\d][^&=]*)(?:[:/](?!_)|\.(?=[A-Z]))(?=[^&=:/]+$)"
)
_ENCODED_SEPARATOR = re.compile("%3A|%2F", re.IGNORECASE)
_NAMESPACE_INDEX_NAMES = ["start", "index", "home", "homepage"]
_GROUP_LABELS = {"tag": "Tags", "tags": "Tags", "author": "Authors", "authors": "Authors"}
_PREFIX = re.compile(r"[^\W\d_]{2,}(?=[-_.\d].*\.|[-_\d])")


@dataclass
class GroupNode:
    """A node without a URL. Group indexes follow the URL indexes."""

    key: str
    label: str
    parent: int


class DirectoryIndex:
    def __init__(self, urls: list[str], pages: list[int], root: int) -> None:
        """Of several `pages` with the same location, the first is the original."""
        self.groups: list[GroupNode] = []
        self._size, self._root = len(urls), root
        self._locations = {page: normalize_location(urls[page]) for page in (root, *pages)}
        self._owners: dict[str, int] = {}
        for page, location in self._locations.items():
            self._owners.setdefault(location, page)
        pages_by_location = self._owners.copy()
        self.is_namespaced: Mask = np.zeros(len(urls), bool)
        directories = {page: _get_directory(location) for page, location in self._locations.items()}
        self._add_namespace_indexes(directories)
        ancestor = self._locations[root]
        while ancestor := _get_directory(ancestor):
            self._owners.setdefault(ancestor, root)

        parents, originals = [root] * len(urls), list(range(len(urls)))
        for page, location in self._locations.items():
            original = pages_by_location[location]
            if original == page != root and location[-1:].isdigit():
                original = pages_by_location.get(_PAGINATION_SUFFIX.sub("", location), page)
            originals[page] = original
            parents[page] = original if original != page else self._find_owner(directories[page])
        parents[root] = root
        self.parents: IndexArray = np.array(parents + [group.parent for group in self.groups], np.int32)
        # Maps a duplicate URL or a later page of a list to the first one, and any other URL to itself.
        self.originals: IndexArray = np.array(originals, np.int32)[originals]

    def group_by_prefix(self, parents: IndexArray, pages: list[int]) -> IndexArray:
        """Group those of `pages` whose file names share a prefix, and return `parents` extended by the new groups."""
        pages_by_prefix: defaultdict[tuple[int, str, str], list[int]] = defaultdict(list)
        for page, parent in zip(pages, parents[pages].tolist(), strict=True):
            directory, _, name = self._locations[page].rpartition("/")
            if prefix := _PREFIX.match(name):
                pages_by_prefix[parent, directory, prefix[0]].append(page)
        siblings, parents = np.bincount(parents), parents.copy()
        for (parent, directory, name), members in pages_by_prefix.items():
            if _MIN_GROUP_SIZE <= len(members) < 0.8 * siblings[parent]:
                parents[members] = self._add_group(GroupNode(f"prefix:{directory}/{name}", f"{name}…", parent))
        added = [group.parent for group in self.groups[len(parents) - self._size :]]
        return np.append(parents, np.array(added, np.int32))

    def _add_namespace_indexes(self, directories: dict[int, str]) -> None:
        """Make `a:b:start` or else `a:b:b` the owner of `a:b`, and move it up to `a` in `directories`."""
        indexes: dict[str, tuple[int, int]] = {}  # priority and page
        for page, location in self._locations.items():
            directory = directories[page]
            if _get_namespace(location):
                self.is_namespaced[page] = True
                names = [*_NAMESPACE_INDEX_NAMES, re.split("[=:/]", directory)[-1].lower()]
            elif location.endswith("/start") and directory not in self._owners:
                names = _NAMESPACE_INDEX_NAMES
            else:
                continue
            if (name := location[len(directory) + 1 :].lower()) in names:
                indexes[directory] = min((names.index(name), page), indexes.get(directory, (len(names), page)))
        for directory, (_, page) in indexes.items():
            if self._owners.get(directory) != self._root:
                self._owners[directory], directories[page] = page, _get_directory(directory)

    def _find_owner(self, directory: str) -> int:
        """Return the node for `directory`: its index page, a sibling page with its name, or a new group."""
        missing = []
        while directory and (owner := self._owners.get(directory, self._owners.get(directory + ".html"))) is None:
            missing.append(directory)
            directory = _get_directory(directory)
        node_index = owner if directory and owner is not None else self._root
        for directory in reversed(missing):
            *_, parent_name, name = ["", *directory.split("/")]
            name = (re.split("[=:]", name)[-1] or name) if parent_name else name  # A host keeps its port.
            label = unquote(f"{parent_name}/{name}/" if name.isdigit() and parent_name.isdigit() else f"{name}/")
            node_index = self._owners[directory] = self._add_group(
                GroupNode(f"folder:{directory}", _GROUP_LABELS.get(name, label), node_index)
            )
        return node_index

    def _add_group(self, group: GroupNode) -> int:
        self.groups.append(group)
        return self._size + len(self.groups) - 1


def is_index_url(url: str) -> bool:
    return url.endswith("/") or bool(_INDEX.search(url))


def get_last_segment(url: str) -> str:
    """Return the file name of `url`, or the directory name if it is an index page."""
    return unquote(normalize_location(url).rpartition("/")[2])


def normalize_location(url: str) -> str:
    """Return a form of `url` that is equal for its common spellings."""
    path, separator, query = url.partition("://")[2].removeprefix("www.").partition("?")
    if "%" in query:
        query = _ENCODED_SEPARATOR.sub(lambda match: unquote(match[0]), query)
    return _INDEX.sub("", path).rstrip("/") + separator + query


def _get_namespace(location: str) -> str:
    """Return `location` without the last part of its hierarchical name, or an empty string if it has none."""
    if "?" in location:
        match = _QUERY_NAMESPACE.match(location)
    else:
        match = _PATH_NAMESPACE.match(location) if ":" in location.rpartition("/")[2] else None
    return match[1] if match else ""


def _get_directory(location: str) -> str:
    path, separator, _ = location.partition("?")
    return _get_namespace(location) or (path if separator else path.rpartition("/")[0])
