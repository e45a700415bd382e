"""The data structures of meta-search results."""

from enum import StrEnum

from msgspec import Struct, field


class ResultLink(Struct, frozen=True):
    """A link on a result page."""

    url: str
    text: str
    in_menu: bool = False


class SourceResponse(Struct):
    """The outcome of querying one source."""

    source: str
    queries: list[str] = []
    pages: int = 0
    results: int = 0
    error_message: str = field(default="", name="problem")


class CheckStatus(StrEnum):
    MATCH = "match"
    NO_MATCH = "no-match"
    UNREAD = "unread"  # Not requested, blocked for robots, or not HTML.
    FAILED = "failed"


class MetaSearchResult(Struct):
    url: str
    title: str
    sources: list[str]
    score: float
    check: CheckStatus = CheckStatus.UNREAD
    snippet: str = ""
    marks: list[tuple[int, int]] = []
    reason: str = ""  # Why the page was not fetched.
