"""Computes a large site's what-if and click depths while the user looks at its map, as each is a pass over all links.

The results are cached in this process, on the edited graph, so this is a thread and not a job.
"""

from concurrent.futures import Future, ThreadPoolExecutor

from django.db import connection

from sentinel.maps.edited_site import EditedSite
from sentinel.maps.view_state import ViewState
from sentinel.maps.what_if import run_what_if

_MIN_URL_COUNT = 5000

_executor = ThreadPoolExecutor(1, "what-if")
_latest: Future[None] = Future()


def prepare_what_if(site: EditedSite) -> Future[None] | None:
    """Start the computation for `site` unless it is small, in place of any that has not started yet."""
    global _latest
    if site.structure.url_count < _MIN_URL_COUNT:
        return None
    _latest.cancel()
    _latest = _executor.submit(_compute_metrics, site)
    return _latest


def _compute_metrics(site: EditedSite) -> None:
    import scipy.sparse.csgraph  # noqa: F401  # The first edit would otherwise wait for this import.

    try:
        _ = site.graph.depths  # A node's details need only these, so they are ready first.
        run_what_if(site)
        site.get_view_tree(ViewState(view="depth"))
        _ = site.graph.unedited.ranks
    finally:
        connection.close()
