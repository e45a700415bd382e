"""Map color schemes for a comparison."""

from collections.abc import Iterator, Sequence
from functools import partial

from sentinel.accounts.principal import Principal
from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.models import UNKNOWN_KIND, ChangeKind
from sentinel.crawls.history import get_previous_crawls
from sentinel.crawls.models import Crawl, get_url_index, make_url_id
from sentinel.crawls.permissions import get_visible_crawls
from sentinel.crawls.store import bulk
from sentinel.maps import hookspecs as map_hooks
from sentinel.maps import palette
from sentinel.maps.hookspecs import ColorScheme

_CHANGE_COLORS = {
    ChangeKind.NEWLY_BROKEN: palette.RED,
    ChangeKind.STILL_BROKEN: palette.PINK,
    ChangeKind.FIXED: palette.TEAL,
    ChangeKind.NEWLY_EXPOSED: palette.AMBER,
    ChangeKind.ADDED: palette.GREEN,
    ChangeKind.CHANGED: palette.BLUE,
}
_REMOVAL_COLORS = {ChangeKind.REMOVED: palette.AMBER, ChangeKind.FIXED: palette.TEAL}


@map_hooks.get_color_schemes.register
def get_color_schemes(principal: Principal, crawl: Crawl, selected_key: str) -> Iterator[ColorScheme]:
    """Yield the color schemes.

    `compare-ID` shows changes since that crawl; `removed-ID` shows removals on the older map.
    """
    mode, _, raw_id = selected_key.partition("-")
    visible = get_visible_crawls(principal)
    other = visible.filter(pk=raw_id).first() if raw_id.isdecimal() and len(raw_id) < 16 else None
    old_crawls = {(get_previous_crawls(crawl) & visible).first(), other if mode == "compare" else None}
    for old in filter(None, old_crawls):
        classify = partial(_classify_urls, old, crawl, crawl)
        yield ColorScheme(
            f"compare-{old.pk}", f"Changes since crawl {old.pk}", _build_legend(_CHANGE_COLORS), classify, "Unchanged"
        )
    if other and mode == "removed":
        classify = partial(_classify_urls, crawl, other, crawl)
        yield ColorScheme(f"removed-{other.pk}", f"Gone by crawl {other.pk}", _build_legend(_REMOVAL_COLORS), classify)


def _build_legend(colors: dict[ChangeKind, str]) -> dict[str, str]:
    return {kind.label: color for kind, color in colors.items()}


def _classify_urls(old: Crawl, new: Crawl, displayed: Crawl, indexes: Sequence[int]) -> dict[int, str]:
    changes, classes = CHANGES.get_rows(new, old).exclude(kind=UNKNOWN_KIND).order_by(), dict[int, str]()
    for ids in bulk.iter_batches((make_url_id(displayed.pk, index) for index in indexes), 500):
        for _, node, kind in sorted(changes.filter(node__in=ids).values_list("pk", "node", "kind")):
            classes.setdefault(get_url_index(node), ChangeKind(kind).label)
    return classes
