"""Detects crawler traps: infinite URL spaces. Each type is skipped on evidence, never on similarity alone."""

from crawler.document_loader import DocumentLoader
from crawler.records import Document
from crawler.traps.filters import FilterTrapDetector
from crawler.traps.path_permutations import PathPermutationDetector
from crawler.traps.recursive_paths import RecursivePathDetector
from crawler.traps.sequences import SequenceTrapDetector
from crawler.traps.session_ids import SessionIdDetector


class TrapDetector:
    def __init__(self, loader: DocumentLoader) -> None:
        self._paths, self._sessions = RecursivePathDetector(loader), SessionIdDetector()
        self._sequences, self._filters = SequenceTrapDetector(loader), FilterTrapDetector()
        self._permutations = PathPermutationDetector()

    def get_skip_reason(self, url: str) -> str | None:
        """Return why `url` is part of a trap, or None. Call once per URL, directly before it would be fetched."""
        reason = (
            self._paths.get_skip_reason(url)
            or self._sequences.get_skip_reason(url)
            or self._permutations.get_skip_reason(url)
        )
        return reason or ("?" in url and self._filters.get_skip_reason(url)) or self._sessions.get_skip_reason(url)

    async def record_page(self, url: str, document: Document, new_links: list[str]) -> None:
        await self._paths.record_page(url, document)
        await self._sequences.record_page(url, document, new_links)
        if "?" in url:
            self._sessions.record_page(url, document)
            self._filters.record_page(url, document, new_links)
        else:
            self._permutations.record_page(url, document)
