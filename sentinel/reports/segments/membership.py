"""Which URLs are in a section or a user-defined segment."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from sentinel.crawls.models import Crawl
from sentinel.reports.derived import URL_SEGMENTS
from sentinel.reports.models import PageFields, UrlSegments
from sentinel.reports.query_params import InvalidQueryError

MAX_SEGMENT_CHOICES = 100  # in a menu
_MAX_NAMES_IN_MESSAGE = 30


@dataclass(frozen=True)
class Segment:
    crawl: Crawl
    name: str
    page_count: int
    bit: int = 0  # in UrlSegments.segment_bits; 0 for a section
    error_message: str = ""  # why the definition cannot be evaluated on this crawl

    @property
    def group(self) -> str:
        return "Segments" if self.bit else "Sections"

    def build_condition(self, url_id_path: str) -> Q:
        """Return the filter for rows whose Url id, at the lookup `url_id_path`, is in this segment."""
        return Q(Exists(self._filter_members(UrlSegments.objects.filter(pk=OuterRef(url_id_path)))))

    def filter_rows(self, rows: QuerySet[Any], url_id_path: str) -> QuerySet[Any]:
        """Filter `rows` as `build_condition` does, through a join if they are those of the page table."""
        if rows.model is PageFields:
            return self._filter_members(rows, "segments_row__")
        return rows.filter(self.build_condition(url_id_path))

    def load_url_ids(self) -> set[int]:
        return set(self._filter_members(UrlSegments.objects.of(self.crawl)).values_list("pk", flat=True))

    def _filter_members(self, rows: QuerySet[Any], prefix: str = "") -> QuerySet[Any]:
        """`prefix` starts the lookups of UrlSegments."""
        if not self.bit:
            return rows.filter(**{f"{prefix}section": self.name})
        members: QuerySet[Any] = rows.alias(member_bit=F(f"{prefix}segment_bits").bitand(self.bit))
        return members.filter(member_bit__gt=0)


def list_segments(crawl: Crawl, *, wait: bool = True) -> list[Segment]:
    """Return the site's own segments, and then its sections from the largest. A segment hides a section of its name.

    The list is empty while `crawl` is active, or without `wait` while a job assigns the URLs.
    """
    if (derivation := URL_SEGMENTS.derive_or_enqueue(crawl, wait=wait)) is None:
        return []
    segments = [Segment(crawl, **values) for values in derivation.counts["segments"]]
    names = {segment.name.casefold() for segment in segments}
    sections = derivation.counts["sections"]
    return segments + [Segment(crawl, name, count) for name, count in sections if name.casefold() not in names]


def find_segment(crawl: Crawl, name: str) -> Segment:
    """Return the segment or section `name`, in any letter case. Raise InvalidQueryError if there is none."""
    if crawl.is_active:
        raise InvalidQueryError("segment: Segments are available when the crawl has ended or is paused.")
    segments = list_segments(crawl)
    matches = [segment for segment in segments if segment.name.casefold() == name.strip().casefold()]
    if not matches:
        names = ", ".join(segment.name for segment in segments[:_MAX_NAMES_IN_MESSAGE]) or "none"
        raise InvalidQueryError(f"segment: There is no section or segment {name[:100]!r}. This crawl has: {names}.")
    segment = next((segment for segment in matches if segment.name == name), matches[0])
    if segment.error_message:
        raise InvalidQueryError(f"segment: {segment.name!r} cannot be evaluated. {segment.error_message}")
    return segment
