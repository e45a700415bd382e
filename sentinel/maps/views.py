from typing import get_args

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sentinel.crawls import permissions
from sentinel.maps import hookspecs, palette
from sentinel.maps.color_schemes import get_color_schemes
from sentinel.maps.edited_site import load_edited_site
from sentinel.maps.edits.schema import Shape
from sentinel.maps.exports.scenes import build_site_scene
from sentinel.maps.exports.svg import write_preview_svg
from sentinel.maps.mapping import get_map_metrics
from sentinel.maps.plans.services import list_switchable_plans
from sentinel.maps.tree import MAX_VISIBLE_NODES
from sentinel.maps.view_state import LAYERS, ROLE_FILTERS, SIZES, VIEWS
from sentinel.reports.segments.membership import MAX_SEGMENT_CHOICES, list_segments

_COLLAPSED_PREVIEW_NODES = 800  # of a site that is too large to draw whole
_DOWNLOADS = {
    "pdf": "PDF poster",
    "pdf-sections": "PDF, a page per section",
    "drawio": "draw.io",
    "xlsx": "Outline (Excel)",
    "csv": "Outline (CSV)",
    "png": "PNG",
    "svg": "SVG",
    "graphml": "GraphML",
    "yed": "GraphML for yEd",
    "json": "Cytoscape JSON",
}


@require_safe
def show_map(request: HttpRequest, crawl_id: int) -> HttpResponse:
    principal = permissions.get_principal(request)
    crawl = permissions.get_readable_crawl(principal, crawl_id)
    context = {
        "crawl": crawl,
        "can_edit": permissions.can_edit_crawl(principal, crawl),
        "plans": list_switchable_plans(principal, crawl),
        "views": VIEWS,
        "sizes": SIZES | {key: metric.label for key, metric in get_map_metrics(principal, crawl).items()},
        "segments": list_segments(crawl, wait=False)[:MAX_SEGMENT_CHOICES],
        "role_filters": ROLE_FILTERS,
        "layers": {name: label for name, (_, label) in LAYERS.items()},
        "colourings": get_color_schemes(principal, crawl, request.GET.get("colour", "")).values(),
        "has_pictures": any(hookspecs.get_node_images),
        "shapes": get_args(Shape),
        "max_file_bytes": settings.MAX_UPLOAD_BYTES,
        "downloads": _DOWNLOADS,
        "swatches": [*palette.CATEGORIES, palette.RED, palette.SLATE],
    }
    return render(request, "maps/map.html", context)


@require_safe
def show_preview(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl = permissions.get_readable_crawl(permissions.get_principal(request), crawl_id)
    site = load_edited_site(crawl, wait=True)
    is_large = site is not None and site.tree.is_visible.sum() > MAX_VISIBLE_NODES
    scene = build_site_scene(site, "structure", _COLLAPSED_PREVIEW_NODES if is_large else MAX_VISIBLE_NODES)
    return HttpResponse("".join(write_preview_svg(scene)), "image/svg+xml")
