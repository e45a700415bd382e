"""Parses an HTML response body into a Document."""

import re
from hashlib import sha256

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler.actions.markup import has_logout_control
from crawler.charsets import decode_html
from crawler.parsing.actions import find_action_marks
from crawler.parsing.declared_parents import extract_declared_parents
from crawler.parsing.emails import find_emails
from crawler.parsing.links import LinkCollector, get_base_url
from crawler.parsing.missing_hints import classify_page_notice
from crawler.parsing.nesting import check_nesting
from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.parsing.regions import FOOTER_TRANSLATION
from crawler.parsing.role_hints import infer_role
from crawler.parsing.scripted_anchors import may_script_anchors
from crawler.parsing.source_scan import compile_search
from crawler.parsing.text import count_words, extract_visible_text, insert_block_breaks
from crawler.parsing.visitor import PageVisitor
from crawler.records import Detection, DetectionType, Document, Technology
from crawler.serialization import pack_text
from crawler.urls import normalize_percent_encoding

_XML_EMPTY_TAG = re.compile(r"<(script|style|title|textarea|iframe|noscript|a|div|span)(\s[^<>]*+)?(?<=/)>")
_DIRECTIVE = re.compile(r"[^\s,;:]++(?::\s*+[^\s,;]*+)?")  # `max-image-preview: none` is one
_APP_SHELL_WORD_LIMIT = 20
_mentions_base = compile_search("(?i)<base")


def parse_page(request: ParseRequest, parse_options: ParseOptions) -> Document:
    encoding, html = decode_html(request.content_type, request.body)
    check_nesting(html)
    if "xhtml" in request.content_type:
        # XML closes `<script/>` at once, where HTML would take the rest of the page for the script.
        html = _XML_EMPTY_TAG.sub(r"\g<0></\1>", html)
    source = html.encode()
    tree = LexborHTMLParser(insert_block_breaks(source), options=LexborDocumentOptions.WO_EVENTS)
    base = tree.css_first("base[href]") if _mentions_base(source) else None
    base_url = get_base_url(request.url, base.attrs.get("href") if base else None)
    links = LinkCollector(request.url, base_url, encoding, parse_options.url_alias)
    visitor = PageVisitor(Document(), links, parse_options.robot_name, parse_options.signed_in)
    visitor.visit_tree(tree, source)
    for inline in visitor.elements.inline_documents[:]:
        visitor.visit_tree(LexborHTMLParser(inline), inline.encode())
    links.link_flags = links.link_flags.translate(FOOTER_TRANSLATION)
    visitor.elements.add_refresh_link(request.refresh)
    for href in request.header_links:
        links.add(href, "link", 0)
    document = visitor.document
    if normalize_percent_encoding(document.canonical) == normalize_percent_encoding(request.url):
        document.canonical = request.url

    directives = set(_DIRECTIVE.findall(",".join([request.robots_tag, *visitor.elements.robot_directives]).lower()))
    document.noindex = bool(directives & {"noindex", "none"})
    if parse_options.obey_nofollow and directives & {"nofollow", "none"}:
        links.mark_nofollow()
    document.action_marks = find_action_marks(visitor.action_candidates, links, parse_options.signed_in)
    document.has_logout_control = parse_options.signed_in and has_logout_control(tree)
    for scheme in links.script_schemes & {"javascript", "vbscript"}:
        document.technologies |= Technology[scheme.upper()].value

    document.declared_parents = extract_declared_parents(source, tree, links, visitor.elements.scripts)
    has_unknown_anchors = request.is_external and may_script_anchors(tree, visitor.elements.scripts)
    stylesheets = _get_stylesheets(tree) if parse_options.keyword else []
    text = extract_visible_text(tree, visitor.unrendered_nodes)
    document.word_count = count_words(text)
    document.text = pack_text(text)
    document.digest = int.from_bytes(sha256(text).digest()[:8], signed=True)
    has_script = bool(document.technologies & Technology.JAVASCRIPT.value)
    document.app_shell = has_script and document.word_count < _APP_SHELL_WORD_LIMIT and not visitor.has_clickable_link
    links.populate_document(document, visitor.anchors, has_unknown_anchors=has_unknown_anchors)
    document.role_hint = infer_role(visitor.body_classes, document.link_flags, links.texts, len(text))
    document.missing_notice = classify_page_notice(source, tree, text, document.word_count)
    by_confidence = sorted(document.detections, key=lambda item: item.detail.startswith("pixel"))
    document.detections = list({(item.topic, item.value): item for item in by_confidence}.values())
    document.detections += find_emails(html, source, text, tree, visitor)
    if parse_options.keyword:
        # The stored text keeps hidden elements: scripts reveal tabs and menus, and page comparison needs their text.
        displayed_text = _extract_displayed_text(tree, stylesheets)
        document.detections += _find_keyword_detections(
            parse_options.keyword, request.url, document.title, displayed_text
        )
    return document


def _get_stylesheets(tree: LexborHTMLParser) -> list[tuple[str, bool]]:
    """Return the text of each `<style>` element, and whether it applies only under a condition."""
    return [
        (node.text(), node.attrs.sget("media").lower() not in ("", "all", "screen") or _is_in_noscript(node))
        for node in tree.tags("style")
    ]


def _is_in_noscript(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag == "noscript"


def _extract_displayed_text(tree: LexborHTMLParser, stylesheets: list[tuple[str, bool]]) -> str:
    from crawler.parsing.hidden import remove_hidden_elements  # Most crawls have no keyword.

    remove_hidden_elements(tree, stylesheets)
    return extract_visible_text(tree, []).decode()


def _find_keyword_detections(keyword: str, url: str, title: str, text: str) -> list[Detection]:
    from crawler.query import match_keyword, parse_query  # Most crawls have no keyword.

    hit = match_keyword(parse_query(keyword), url=url, title=title, text=text)
    return [Detection(DetectionType.MATCH, detail=hit.snippet, count=hit.count)] if hit else []
