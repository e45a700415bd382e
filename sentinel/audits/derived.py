from zlib import crc32

from sentinel.audits.models import AuditIssue, RuleSetting, get_site_lookup
from sentinel.crawls.models import Crawl
from sentinel.reports.derived import DerivedTable
from sentinel.reports.hookspecs import DERIVED_TABLES

_RULES_VERSION = 1  # Increment it when a rule changes, so that stored audits run again.


def _hash_tuning(crawl: Crawl) -> int:
    """Switching a rule off and ignoring a finding only filter the rows, so they are not part of the hash."""
    tuned = RuleSetting.objects.filter(**get_site_lookup(crawl)).exclude(severity="", threshold=None)
    return crc32(repr([_RULES_VERSION, *sorted(tuned.values_list("rule", "severity", "threshold"))]).encode())


AUDIT_ISSUES = DerivedTable(
    "faults", AuditIssue, "sentinel.audits.runner.run_audit", get_input_revision=_hash_tuning, is_slow=True
)
DERIVED_TABLES.register(AUDIT_ISSUES)
