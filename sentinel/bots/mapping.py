from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial

from django.http import HttpRequest
from django.template.loader import render_to_string

from sentinel.accounts.principal import Principal
from sentinel.bots import queries
from sentinel.bots.models import Hits
from sentinel.crawls.models import Crawl, Url, get_url_index, make_url_id
from sentinel.crawls.store.bulk import iter_batches
from sentinel.maps import hookspecs as map_hooks
from sentinel.maps import palette
from sentinel.maps.hookspecs import ColorScheme, PanelSection

_BAND_MINIMUMS = (1, 10, 100, 1_000, 10_000)
_BAND_LABELS = ("1 to 9 hits", "10 to 99", "100 to 999", "1,000 to 9,999", "10,000 or more")


@map_hooks.get_color_schemes.register
def get_color_schemes(principal: Principal, crawl: Crawl, selected_key: str) -> Iterator[ColorScheme]:
    if queries.get_traffic(crawl):
        legend = dict(zip(_BAND_LABELS, palette.SCALE, strict=False))
        for visitor_type in ("people", "bots"):
            yield ColorScheme(
                f"hits-{visitor_type}",
                f"Hits by {visitor_type}",
                legend,
                partial(_classify_urls, crawl, visitor_type),
                default_label="No hits",
            )


@map_hooks.get_panel_sections.register
def get_panel_sections(request: HttpRequest, crawl: Crawl, url: Url) -> Iterator[PanelSection]:
    if hits := queries.get_url_hits(url):
        yield PanelSection("Hits in the logs", render_to_string("bots/hits.html", {"hits": hits}))


def _classify_urls(crawl: Crawl, visitor_type: str, indexes: Sequence[int]) -> dict[int, str]:
    return {
        get_url_index(pk): _BAND_LABELS[bisect_right(_BAND_MINIMUMS, hits) - 1]
        for ids in iter_batches((make_url_id(crawl.pk, index) for index in indexes), 1000)
        for pk, hits in Hits.objects.filter(pk__in=ids).values_list("pk", visitor_type)
        if hits
    }
