from django.db.models import Max

from sentinel.comparisons.models import Change, FieldChange, Probe
from sentinel.crawls.models import Crawl
from sentinel.reports.derived import DerivedTable
from sentinel.reports.hookspecs import DERIVED_TABLES


def _get_last_probe_id(crawl: Crawl) -> int:
    return int(Probe.objects.filter(crawl=crawl).aggregate(last=Max("pk", default=0))["last"])


CHANGES = DerivedTable(
    "changes",
    Change,
    "sentinel.comparisons.diff.find_changes",
    compares_crawls=True,
    get_input_revision=_get_last_probe_id,
)
FIELD_CHANGES = DerivedTable(
    "fields", FieldChange, "sentinel.comparisons.fields.find_field_changes", compares_crawls=True, is_slow=True
)
DERIVED_TABLES.register(CHANGES, FIELD_CHANGES)
