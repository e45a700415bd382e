from sentinel.repairs.models.decisions import Decision, DecisionChoice, LinkLocations, UrlCheck
from sentinel.repairs.models.issues import IssueKind, LinkIssue, PathHashes
from sentinel.repairs.models.write_back import BatchState, ChangeState, Cms, CmsConnection, DocumentChange, FixBatch

__all__ = [
    "BatchState",
    "ChangeState",
    "Cms",
    "CmsConnection",
    "Decision",
    "DecisionChoice",
    "DocumentChange",
    "FixBatch",
    "IssueKind",
    "LinkIssue",
    "LinkLocations",
    "PathHashes",
    "UrlCheck",
]
