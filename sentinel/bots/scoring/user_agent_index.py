"""An index of the crawler-user-agents list. A linear scan of its 1,500 patterns takes 1 ms per user agent."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

Entry = dict[str, Any]  # pattern, tags, url and description

_KEY_LENGTH = 4
_NOT_LITERAL = re.compile(r"\\[a-zA-Z][*+?]?|\[[^\]]*\][*+?]?|\([^)]*\)[*+?]?|\\?.(?:[*?]|\{[^}]*\})|(?<!\\)[.^$+]")


def iter_matches(agent: str) -> Iterator[tuple[re.Match[str], Entry]]:
    index = _load_index()
    for key in {""}.union(*map(_get_index_keys, agent.split(" "))):
        for pattern, entry in index[key]:
            if match := pattern.search(agent):
                yield match, entry


@lru_cache(maxsize=1 << 14)
def _get_index_keys(word: str) -> tuple[str, ...]:
    return tuple({word[start : start + _KEY_LENGTH] for start in range(len(word))} & _load_index().keys())


@cache
def _load_index() -> dict[str, list[tuple[re.Pattern[str], Entry]]]:
    """Return the patterns keyed by a substring that every match contains, or by "" if there is none."""
    # Importing the package would read this file in the locale's encoding, and fail under an ASCII one.
    list_path = distribution("crawler-user-agents").locate_file("crawleruseragents/crawler-user-agents.json")
    index = defaultdict(list)
    for entry in json.loads(Path(str(list_path)).read_bytes()):
        literal = max(_NOT_LITERAL.sub(" ", entry["pattern"]).replace("\\", "").split(" "), key=len)
        usable = len(literal) >= _KEY_LENGTH and "|" not in entry["pattern"]
        index[literal[:_KEY_LENGTH] if usable else ""].append((re.compile(entry["pattern"]), entry))
    return dict(index)
