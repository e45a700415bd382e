"""Visits a page's elements once, in document order. This is the hottest path of a crawl."""

from functools import cache, lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.actions.markup import PLAIN_LINK_ATTRIBUTES
from crawler.parsing.elements import ELEMENT_HANDLERS, LAZY_BACKGROUNDS, Attributes, ElementExtractor
from crawler.parsing.links import LinkCollector
from crawler.parsing.missing_hints import classify_link_classes
from crawler.parsing.regions import REGION_SELECTORS, REGION_TAGS, get_region_flags
from crawler.parsing.role_hints import has_control_class, is_generated_query
from crawler.parsing.source_scan import compile_search
from crawler.parsing.text import UNRENDERED_TAGS
from crawler.records import Document, LinkFlags, Technology

# Every selector is matched against every element. Excluding the plain tags, most frequent first, is twice as fast as
# listing the others.
_PLAIN_TAGS = "span,div,code,li,p,td,dd,dt,em,tr,ul,pre,dl,br,b,strong,i,th,wbr"
# These attributes are selected only if the source has their name, as searching it costs less than matching them.
_RARE_ATTRIBUTES = (
    (compile_search("(?i)data-(?:cfemail|b[ga])"), ("data-cfemail", *LAZY_BACKGROUNDS)),
    (compile_search("(?i)onclick"), ("onclick",)),
    (compile_search(r"(?i)background\s*+="), ("background",)),
)
_CONTENT = LinkFlags.CONTENT
_LEAF_TAGS = frozenset({"link", "meta", "script", "img", "input"})
# The tags and attributes that `_visit_element` handles. Most elements have none, and skip the call.
_HANDLED_TAGS = frozenset({*ELEMENT_HANDLERS, *UNRENDERED_TAGS, *REGION_TAGS, "area", "h1", "body", "textarea"})
_HANDLED_ATTRIBUTES = frozenset({"background", "onload", "aria-label", "itemtype", "role", "class", *LAZY_BACKGROUNDS})
# The attributes of a link that need no more than `visit_tree` does for every link.
_INERT_LINK_ATTRIBUTES = PLAIN_LINK_ATTRIBUTES - {"id", "name", "style"}


@cache
def _build_selector(rare_attributes: tuple[str, ...]) -> str:
    attribute_selectors = ",".join(f"[{name}]" for name in ("id", "style", *rare_attributes))
    return f":is(a,:not({_PLAIN_TAGS}),{attribute_selectors},:is(div,ul,p):is({REGION_SELECTORS}))"


class PageVisitor:
    def __init__(self, document: Document, links: LinkCollector, robot_name: str, signed_in: bool = False) -> None:
        self.document, self.links = document, links
        self.elements = ElementExtractor(document, links, robot_name)
        self.anchors: set[str] = set()
        self.unrendered_nodes: list[LexborNode] = []
        self.cloudflare_codes: list[str] = []
        self.has_clickable_link = False
        self.body_classes = ""
        self.action_candidates: list[LexborNode] = []  # Signed in, these are all links, as any label is evidence.
        self._signed_in = signed_in
        # Links are visited in document order, so a region is identified by the link count at its end.
        self._navigation_end = self._breadcrumbs_end = 0
        self._region_flags = LinkFlags.NAVIGATION

    def visit_tree(self, tree: LexborHTMLParser, source: bytes) -> None:
        """Visit `tree`, which was parsed from `source`."""
        links, anchors, signed_in = self.links, self.anchors, self._signed_in
        add, texts, link_flags, known_hrefs = links.add, links.texts, links.link_flags, dict[str, int]()
        link_count = self._navigation_end = self._breadcrumbs_end = 0
        rare_attributes = tuple(name for is_in, names in _RARE_ATTRIBUTES if is_in(source) for name in names)
        for node in tree.css(_build_selector(rare_attributes)):
            tag, attributes = node.tag, node.attributes
            if tag == "a":
                link_count += 1
                if href := attributes.get("href") or attributes.get("xlink:href"):
                    flags = _CONTENT if link_count > self._navigation_end else self._get_navigation_flags(link_count)
                    if (link_index := known_hrefs.get(href)) is not None:
                        link_flags[link_index] |= flags
                    elif (link_index := add(href, "a", flags)) is not None:
                        known_hrefs[href] = link_index
                    else:
                        self._set_fragment_text(href, node)
                    if link_index is not None and not texts[link_index]:
                        self._set_link_text(link_index, attributes, node)
                    is_inert = len(attributes) == 1 or _INERT_LINK_ATTRIBUTES.issuperset(attributes)
                    if "?" in href or signed_in or not is_inert:
                        self._check_link_attributes(link_index, href, attributes, node)
                    if "class" in attributes and link_index is not None and _is_notable_class(attributes["class"]):
                        self._record_link_class(link_index, attributes["class"] or "")
                    if is_inert:
                        continue
                if name := attributes.get("name"):
                    anchors.add(name)
            elif tag and (tag in _HANDLED_TAGS or not _HANDLED_ATTRIBUTES.isdisjoint(attributes)):
                self._visit_element(tag, attributes, node, link_count)
            if not attributes:
                continue
            if name := attributes.get("id"):
                anchors.add(name)
                if name == "footer" and tag == "div" and link_count >= self._navigation_end:
                    self._enter_region(LinkFlags.FOOTER, node, link_count)
            if "style" in attributes:
                self.elements.add_css_links(attributes["style"] or "", tag or "")
            if "data-cfemail" in attributes:
                self.cloudflare_codes.append(attributes["data-cfemail"] or "")
            if "onclick" in attributes:
                self.document.technologies |= Technology.JAVASCRIPT.value

    def _check_link_attributes(
        self, link_index: int | None, href: str, attributes: Attributes, node: LexborNode
    ) -> None:
        if "?" in href or self._signed_in or not PLAIN_LINK_ATTRIBUTES.issuperset(attributes):
            self.action_candidates.append(node)
        if "?" in href and link_index is not None and is_generated_query(href, attributes.get("rel")):
            self.document.control_links.append(link_index)

    def _record_link_class(self, link_index: int, classes: str) -> None:
        if evidence := classify_link_classes(classes):
            self.document.missing_links[link_index] = evidence
        else:
            self.document.control_links.append(link_index)

    def _get_navigation_flags(self, link_count: int) -> int:
        return (
            LinkFlags.NAVIGATION | LinkFlags.BREADCRUMB if link_count <= self._breadcrumbs_end else self._region_flags
        )

    def _set_link_text(self, link_index: int, attributes: Attributes, node: LexborNode) -> None:
        self.has_clickable_link = True
        self.links.set_text(link_index, node.text().strip() or _get_label(attributes, node))

    def _set_fragment_text(self, href: str, node: LexborNode) -> None:
        fragment = href[1:]
        if fragment not in self.anchors and self.links.same_page_fragments.get(fragment) == "":
            self.links.same_page_fragments[fragment] = node.text()

    def _visit_element(self, tag: str, attributes: Attributes, node: LexborNode, link_count: int) -> None:
        if tag in UNRENDERED_TAGS:
            self.unrendered_nodes.append(node)
        if handler := ELEMENT_HANDLERS.get(tag):
            handler(self.elements, tag, attributes, node)
            if tag in _LEAF_TAGS:
                return
        elif tag == "area":
            if (href := attributes.get("href")) and (
                link_index := self.links.add(href, tag, LinkFlags.CONTENT)
            ) is not None:
                self._set_link_text(link_index, attributes, node)
                self.action_candidates.append(node)
        elif tag == "title":
            if not self.document.title and not (node.parent and node.parent.tag not in ("head", "body")):
                self.document.title = _normalize_title(node.text())
        elif tag == "h1" and not self.document.heading:
            self.document.heading = _normalize_title(node.text())
        elif tag == "body":
            self.body_classes = self.body_classes or attributes.get("class") or ""
        elif tag == "textarea":
            self.document.has_form_controls = True
        elif tag == "noscript":
            self.elements.unrendered_texts.append(node.text(separator=" "))
        elif tag == "noframes":
            self.elements.inline_documents.append(node.text())
        if "background" in attributes:
            self.elements.add_embed(tag, attributes["background"])
        if not handler:
            self.elements.add_lazy_sources(tag, attributes)
        if "onload" in attributes:
            self.document.technologies |= Technology.JAVASCRIPT.value
        label = attributes.get("aria-label") or attributes.get("itemtype")
        flags = get_region_flags(tag, attributes.get("role"), attributes.get("class"), label)
        if flags & LinkFlags.BREADCRUMB and link_count >= self._breadcrumbs_end:
            self._breadcrumbs_end = link_count + len(node.css("a"))
            self._navigation_end = max(self._navigation_end, self._breadcrumbs_end)
        elif flags and link_count >= self._navigation_end:
            self._enter_region(flags, node, link_count)

    def _enter_region(self, flags: int, node: LexborNode, link_count: int) -> None:
        self._navigation_end = link_count + len(node.css("a"))
        self._region_flags = flags & LinkFlags.FOOTER or LinkFlags.NAVIGATION


@lru_cache(maxsize=4096)
def _is_notable_class(classes: str | None) -> bool:
    return bool(classes and (classify_link_classes(classes) or has_control_class(classes)))


def _get_label(attributes: Attributes, node: LexborNode) -> str:
    if label := attributes.get("aria-label") or attributes.get("title") or attributes.get("alt"):
        return label
    image = node.css_first("img[alt]")
    return image.attrs.sget("alt") if image else ""


def _normalize_title(text: str) -> str:
    return " ".join(text.split())[: limits.TITLE_LENGTH]
