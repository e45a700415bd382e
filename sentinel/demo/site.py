"""The responses of the demo site and the external hosts that it links to."""

import posixpath
import re
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponsePermanentRedirect
from django.template.loader import render_to_string

from sentinel.demo import blog, media
from sentinel.demo.content import load_content
from sentinel.demo.hosts import FORECAST, GARDEN, LIBRARY, START_URL, TRACKER

_ROBOTS = f"User-agent: *\nDisallow: /members/\n\nSitemap: {START_URL}sitemap.xml\n"
_NOT_FOUND_PAGE = {"title": "Page not found", "about": "Nothing grows at this address."}
_SOFT_404_DIRECTORY = "/shop/"
_ROOTED_LINK = re.compile(r'(?<=href=")/|(?<=src=")/|(?<=action=")/')


def build_response(host: str, path: str, query: str = "") -> HttpResponse:
    if host == GARDEN:
        return _build_garden_response(path, query)
    if host == TRACKER and path.endswith(".gif"):
        return HttpResponse(media.PIXEL, content_type="image/gif")
    if host == LIBRARY and path == "/":
        return HttpResponse("<!doctype html><title>Seed library</title>")
    return HttpResponse(status=403 if host == FORECAST and path != "/robots.txt" else 404)


def _build_garden_response(path: str, query: str) -> HttpResponse:
    pages, redirects = _load_pages(), load_content()["redirects"]
    if target := blog.find_shortlink_target(path, query) or redirects.get(path):
        return HttpResponsePermanentRedirect(_get_relative_root(path) + target[1:])
    if path in pages:
        return HttpResponse(_render_page(path, pages[path]))
    if feed := blog.render_feed(path):
        return HttpResponse(feed, content_type="application/rss+xml")
    if path in _build_files():
        return HttpResponse(*_build_files()[path])
    return HttpResponse(
        _render_page(path, _NOT_FOUND_PAGE), status=200 if path.startswith(_SOFT_404_DIRECTORY) else 404
    )


def _render_page(path: str, page: dict[str, Any]) -> str:
    pages = _load_pages()
    listed = {
        page_path: page_data
        for page_path, page_data in pages.items()
        if page_path != "/" and not page_data.get("unlisted")
    }
    context = {
        "page": page,
        "path": path,
        "blog_path": blog.BLOG_PATH,
        "image_name": next((part for part in reversed(path.split("/")) if part in media.IMAGE_COLORS), "home"),
        "sections": [
            (page_path, page_data) for page_path, page_data in listed.items() if _get_parent_path(page_path) == "/"
        ],
        "children": [
            (page_path, page_data) for page_path, page_data in listed.items() if _get_parent_path(page_path) == path
        ],
        "breadcrumbs": [
            (page_path, page_data)
            for page_path, page_data in pages.items()
            if (path.startswith(page_path) and page_path != path) or page_path == page.get("category", {}).get("path")
        ],
    }
    # Relative links let the same pages be viewed under the web app's own URL.
    return _ROOTED_LINK.sub(_get_relative_root(path), render_to_string("demo/garden.html", context))


def _get_parent_path(path: str) -> str:
    return posixpath.dirname(path.removesuffix("/")).removesuffix("/") + "/"


def _get_relative_root(path: str) -> str:
    return "../" * (path.count("/") - 1) or "./"


def _list_sitemap_paths() -> list[str]:
    return [
        *(path for path, page in _load_pages().items() if not page.get("previous_path")),
        *load_content()["only_in_sitemap"],
    ]


@cache
def _load_pages() -> dict[str, dict[str, Any]]:
    return {**load_content()["pages"], **blog.build_blog_pages()}


@cache
def _build_files() -> dict[str, tuple[str | bytes, str]]:
    entries = "".join(f"<url><loc>{START_URL}{path[1:]}</loc></url>" for path in _list_sitemap_paths())
    return {
        "/robots.txt": (_ROBOTS, "text/plain"),
        "/sitemap.xml": (f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>', "text/xml"),
        "/garden.css": ((settings.ASSETS / "static/css/demo.css").read_bytes(), "text/css"),
        "/files/garden-map.pdf": (media.build_pdf("Trees to the north, herbs by the gate."), "application/pdf"),
        "/files/dawn-chorus.wav": (media.build_wav(), "audio/wav"),
        **{f"/images/{name}.svg": (media.render_image(name), "image/svg+xml") for name in media.IMAGE_COLORS},
    }
