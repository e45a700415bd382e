"""Detects web bugs: third-party images that report a visit."""

import re

from selectolax.lexbor import LexborNode

from crawler.domains import get_registrable_domain
from crawler.urls import HTTP_SCHEMES, get_hostname

_PIXELS = re.compile(r"\s*(\d{1,6}(?:\.\d+)?)\s*(?:px)?\s*")
_HIDING_STYLES = {"display": "none", "visibility": "hidden"}
_TRANSPARENT = re.compile(r"(0+\.?0*|\.0+)%?")
_SNIPPET_TAGS = ("img", "script", "noscript", "-comment")  # the elements of tracking snippets
_MAX_ANCESTORS = 3


def classify_beacon(page_url: str, image_url: str, image: LexborNode) -> str | None:
    if not image_url.startswith(HTTP_SCHEMES):
        return None
    if _is_same_site(get_hostname(page_url), get_hostname(image_url)):
        return None
    has_query = bool(image_url.partition("?")[2])
    if _is_tiny(image) or _is_hidden(image):
        return "pixel-query" if has_query else "pixel"
    return "image-query" if has_query else None


def _is_same_site(host: str, other_host: str) -> bool:
    # The Public Suffix List is slow to load, and only needed if the last two labels are equal.
    has_same_suffix = host.rstrip(".").split(".")[-2:] == other_host.rstrip(".").split(".")[-2:]
    return host == other_host or (
        has_same_suffix and get_registrable_domain(host) == get_registrable_domain(other_host)
    )


def _parse_style(node: LexborNode) -> dict[str, str]:
    declarations = (part.partition(":") for part in node.attrs.sget("style").lower().split(";"))
    return {name.strip(): value.replace("!important", "").strip() for name, _, value in declarations}


def _is_tiny(image: LexborNode) -> bool:
    style = _parse_style(image)
    lengths = (_PIXELS.fullmatch((style.get(side) or image.attrs.sget(side))[:40]) for side in ("width", "height"))
    sizes = [float(length[1]) for length in lengths if length]
    return 0 in sizes or (len(sizes) == 2 and max(sizes) <= 1)


def _is_hidden(image: LexborNode) -> bool:
    """Return whether `image` is hidden, or is the only content of a hidden wrapper.

    A closed menu or dialog hides ordinary images, so a wrapper with other content does not count.
    """
    node: LexborNode | None = image
    for _ in range(_MAX_ANCESTORS):
        if node is None or not node.is_element_node:
            break
        style = _parse_style(node)
        if "hidden" in node.attrs or style.items() & _HIDING_STYLES.items() or _is_transparent(style):
            return True
        node = None if _has_content_sibling(node) else node.parent
    return False


def _is_transparent(style: dict[str, str]) -> bool:
    return _TRANSPARENT.fullmatch(style.get("opacity", "")[:40]) is not None


def _has_content_sibling(node: LexborNode) -> bool:
    for side in ("prev", "next"):
        sibling = getattr(node, side)
        if sibling is not None and sibling.is_empty_text_node:
            sibling = getattr(sibling, side)
        if sibling is not None and sibling.tag not in _SNIPPET_TAGS:
            return True
    return False
