from sentinel.repairs.models import LinkIssue, PathHashes
from sentinel.reports.derived import DerivedTable, get_traffic_revision
from sentinel.reports.hookspecs import DERIVED_TABLES

LINK_ISSUES = DerivedTable(
    "problems", LinkIssue, "sentinel.repairs.triage.issues.find_link_issues", get_input_revision=get_traffic_revision
)
PATH_HASHES = DerivedTable("paths", PathHashes, "sentinel.repairs.path_index.iter_hash_rows")
DERIVED_TABLES.register(LINK_ISSUES, PATH_HASHES)
