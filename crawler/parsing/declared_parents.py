"""Extracts what a page declares about its position in the site: breadcrumbs, categories and its parent menu item."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.parsing.links import LinkCollector
from crawler.parsing.source_scan import compile_search
from crawler.records import DeclaredParents, LinkFlags
from crawler.urls import HTTP_SCHEMES

_MAX_URLS = 12  # per declaration. A region with more links is a menu or a wrapper.
_BREADCRUMB_REGIONS = (
    ":is([class*=crumb i],[id*=crumb i],[aria-label*=crumb i],[itemtype*=crumb i],[typeof*=crumb i])"
    ":not(html,body,main,article,a)"
)
_BREADCRUMB_LINKS = "a[href]:not([rel~=prev],[rel~=next],.dropdown-menu a)"
_HISTORY_LINKS = ":is(.trace,#pagetrail,[class*=recent i],[class*=history i],[class*=visited i]) a,bdi>a.breadcrumbs"
_HISTORY_LABEL = re.compile(r"\s*(?:trace|recent(?:ly)?(?: \w+)?|(?:you|last) (?:visited|viewed)|history)\s*:", re.I)
_CATEGORY_LINKS = (
    "a[rel~=category],a[class*=categor i],li.active>a[href*=categor],"
    ":is(span,p,div,li,dd):is([class*=categor i],.cat-links,.posted_in)>a,[itemprop=articleSection] a"
)
_mentions_breadcrumbs, _mentions_categories = compile_search("rumb"), compile_search("ategor")


def extract_declared_parents(source: bytes, tree: LexborHTMLParser, links: LinkCollector, scripts: list[str]) -> str:
    """Return the page's DeclaredParents as JSON, or an empty string if it declares nothing."""
    declared = DeclaredParents(menu_parent=_find_menu_parent(tree, links))
    # A substring search costs a small fraction of a selector query, and most static pages fail it.
    if _mentions_breadcrumbs(source):
        trail, declared.has_history_trail = _find_markup_trail(tree)
        declared.breadcrumbs = max(
            _resolve_urls(links, _find_json_trail(scripts)), _resolve_urls(links, trail), key=len
        )
    if _mentions_categories(source):
        declared.categories = _resolve_urls(links, _get_hrefs(tree.css(_CATEGORY_LINKS)))
        if b"catlinks" in source:  # MediaWiki
            declared.wiki_categories = _resolve_urls(links, _get_hrefs(tree.css("#mw-normal-catlinks li a")))
            declared.base_pages = _resolve_urls(links, _get_hrefs(tree.css(".subpages a")))
    return "" if declared == _NOTHING_DECLARED else msgspec.json.encode(declared).decode()


_NOTHING_DECLARED = DeclaredParents()


def _get_hrefs(nodes: Iterable[LexborNode]) -> list[str]:
    return [node.attrs.get("href") or "" for node in nodes]


def _resolve_urls(links: LinkCollector, hrefs: list[str]) -> list[str]:
    references = (href.strip().partition("#")[0] for href in hrefs)
    urls = dict.fromkeys(links.resolve(reference) for reference in references if 0 < len(reference) < limits.URL_LENGTH)
    return [url for url in urls if url.startswith(HTTP_SCHEMES)][:_MAX_URLS]


def _find_markup_trail(tree: LexborHTMLParser) -> tuple[list[str], bool]:
    """Return the hrefs of the longest breadcrumb trail, and whether the page lists recently visited pages as one."""
    trails: list[dict[int, LexborNode]] = []
    history_ids: set[int] = set()
    for region in tree.css(_BREADCRUMB_REGIONS)[: 4 * _MAX_URLS]:
        anchors = {node.mem_id: node for node in region.css(_BREADCRUMB_LINKS)}
        if len(anchors) > 2 * _MAX_URLS:
            continue
        is_history = _HISTORY_LABEL.match(region.text())
        history_ids.update(anchors if is_history else (node.mem_id for node in region.css(_HISTORY_LINKS)))
        trails.append(anchors)
    trails = [{id: node for id, node in trail.items() if id not in history_ids} for trail in trails]
    # An element around a trail may also contain unrelated links, such as a search link.
    innermost = [
        trail for trail in trails if not any(len(other) > 1 and other.keys() < trail.keys() for other in trails)
    ]
    longest = max((trail for trail in innermost if len(trail) <= _MAX_URLS), key=len, default={})
    return _get_hrefs(longest.values()), bool(history_ids)


def _find_json_trail(scripts: list[str]) -> list[str]:
    """Return the URLs of the first BreadcrumbList in the JSON-LD among `scripts`, in order of position."""
    for script in scripts:
        if "BreadcrumbList" not in script:
            continue
        try:
            document = msgspec.json.decode(script)
        except (msgspec.DecodeError, RecursionError):
            continue
        for entity in _iter_json_objects(document):
            if "BreadcrumbList" in str(entity.get("@type")) and isinstance(
                items := entity.get("itemListElement"), list
            ):
                items = sorted((item for item in items if isinstance(item, dict)), key=_get_position)
                return [url for item in items if isinstance(url := _get_item_url(item), str)]
    return []


def _iter_json_objects(document: Any) -> Iterator[dict[str, Any]]:
    queue = [document]
    for value in queue:
        if isinstance(value, dict):
            yield value
            queue += value.values()
        elif isinstance(value, list):
            queue += value


def _get_position(item: dict[str, Any]) -> int:
    position = str(item.get("position"))[:9]
    return int(position) if position.isdecimal() else 0


def _get_item_url(item: dict[str, Any]) -> Any:
    target = item.get("item") or item.get("url")
    return target.get("@id") or target.get("url") if isinstance(target, dict) else target


def _find_menu_parent(tree: LexborHTMLParser, links: LinkCollector) -> str:
    """Return the URL of the menu item whose submenu links to the page itself."""
    own_index = links.indexes.get(links.url)
    if own_index is None or not links.link_flags[own_index] & LinkFlags.NAVIGATION:
        return ""
    for anchor in tree.css("li li>a[href]"):
        if links.find_index(anchor.attrs.get("href") or "") != own_index:
            continue
        branch = anchor.parent
        while branch and branch.parent and branch.parent.tag != "li":
            branch = branch.parent
        label = branch.prev if branch else None
        while label is not None:
            link = label.css_first("a[href]") if label.is_element_node and label.tag not in ("ul", "ol") else None
            href = (link.attrs.get("href") or "") if link else ""
            if (index := links.find_index(href)) is not None and index != own_index:
                return links.resolve(href) if links.link_flags[index] & LinkFlags.NAVIGATION else ""
            label = label.prev
    return ""
