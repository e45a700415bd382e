"""Extension points of reports. `sentinel export` imports every app's `reports.py`, so keep those quick to import."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from sentinel.core.hooks import Hook, Registry
from sentinel.crawls.models import Crawl
from sentinel.reports.definition import Export, Report, ReportExtension, Row, Subject

if TYPE_CHECKING:
    from sentinel.reports.derived import DerivedTable

REPORTS = Registry[Report]("reports")
EXPORTS = Registry[Export]("reports")
SUBJECTS = Registry[Subject]("reports")
REPORT_EXTENSIONS = Registry[ReportExtension]("reports")
DERIVED_TABLES: "Registry[DerivedTable]" = Registry("derived")

# Returns the broken URLs that the overview does not count.
get_ignored_url_ids = Hook[Callable[[Crawl], Iterable[int]]]()
# Returns how much of each report's `count` the owner has ignored, by report name.
get_ignored_counts = Hook[Callable[[Crawl], Mapping[str, int]]]()
# Returns the `url` and `title` of pages that an app has found and the crawl has not.
get_orphan_urls = Hook[Callable[[Crawl], Iterable[Row]]]()
# Takes URL indexes, and returns the name of the map's section for each one that is in a section.
get_section_names = Hook[Callable[[Crawl, Sequence[int]], Mapping[int, str]]]()
