"""Count hits per path with bounded memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from sentinel.bots.scoring.temporary_store import TemporaryStore, VisitorType

_MAX_BUFFERED_PATHS = 100_000
_CAMPAIGN_TAG = re.compile(r"(?<=[?&])(?:utm_\w+|gclid|gbraid|wbraid|fbclid|msclkid|yclid|srsltid|mc_[ce]id)=[^&]*&?")


def strip_campaign_parameters(target: str) -> str:
    """Return `target` without campaign parameters, which select no other page and can identify a visitor."""
    if "utm_" not in target and "id=" not in target:
        return target
    stripped, removed = _CAMPAIGN_TAG.subn("", target)
    return stripped.rstrip("?&") if removed else target


class PathCounter:
    def __init__(self, store: TemporaryStore) -> None:
        self._store = store
        self._hits: defaultdict[tuple[int, VisitorType], Counter[str]] = defaultdict(Counter)
        self._buffered_count = 0

    def count_hits(self, site: int, visitor_type: VisitorType, targets: Sequence[str]) -> None:
        hits = self._hits[site, visitor_type]
        self._buffered_count -= len(hits)
        hits.update(targets)
        self._buffered_count += len(hits)
        if self._buffered_count > _MAX_BUFFERED_PATHS:
            self.flush()

    def flush(self) -> None:
        for (site, visitor_type), hits in self._hits.items():
            self._store.add_paths(site, visitor_type, hits)
        self._hits.clear()
        self._buffered_count = 0
