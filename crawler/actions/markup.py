"""Finds evidence of an action in a link's element: its attributes, label and icon."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.actions.evidence import CART_EVIDENCE, LOGOUT_EVIDENCE, Evidence, EvidenceType
from crawler.actions.urls import is_article_url
from crawler.actions.vocabulary import Strength, is_cart_command, is_logout_label, normalize_words, parse_command

# A link with only these attributes has no script behaviour.
PLAIN_LINK_ATTRIBUTES = frozenset(
    {"href", "class", "id", "title", "rel", "target", "name", "style", "accesskey", "tabindex", "role"}
    | {"lang", "hreflang", "aria-label", "aria-current"}
)

_UNSAFE_METHODS = ("post", "put", "patch", "delete")
_METHOD_ATTRIBUTE = re.compile(r"(?:.*[-:])?method")
_HTMX_ATTRIBUTE = re.compile(r"(?:data-)?(?:hx|ic)-(post|put|patch|delete)(?:-to|-from)?")
_HANDLER_ATTRIBUTE = re.compile(r".*(?:click|mousedown)(?:\..*)?|data-(?:action|controller|toggle|bs-toggle)")
_CONFIRMATION = re.compile(r"confirm|are ?you ?sure", re.IGNORECASE)
_DELETE_ICON = re.compile(r"\b(?:trash|delete|submitdelete|remove)\b")
_LOGOUT_TARGET = re.compile(r"(?:[/=]|:user)(?:log|sign)[-_]?out(?:$|[/?&.])", re.IGNORECASE)
_QUOTED_TITLE = re.compile(r"[“„«\"].*[”“»\"]")
_LABEL_ATTRIBUTES = ("title", "alt", "aria-label")
_MAX_LABEL_LENGTH = 120


def find_link_evidence(node: LexborNode, url: str, *, signed_in: bool, is_same_site: bool) -> Evidence | None:
    """Return evidence that the link element `node`, which resolves to `url`, triggers an action."""
    labels: list[str] = []
    if is_same_site and (signed_in or "?" in url):
        labels = _get_labels(node) if signed_in else [node.text().strip()]
    if signed_in and any(is_logout_label(label, allow_suffix=not is_article_url(url)) for label in labels):
        return LOGOUT_EVIDENCE
    if reason := _find_attribute_reason(node, is_same_site):
        return Evidence(EvidenceType.ACTION, reason)
    if "?" in url and any(map(is_cart_command, labels)):
        return CART_EVIDENCE
    if signed_in and is_same_site and (reason := _find_label_reason(node, url, labels)) and not is_article_url(url):
        return Evidence(EvidenceType.ACTION, reason)
    return None


def has_logout_control(tree: LexborHTMLParser) -> bool:
    """Return whether the page has a link, button or form that signs the user out."""
    for node in tree.css("a[href], button, form[action], input[type=submit i]"):
        label = node.attrs.sget("value") if node.tag == "input" else "" if node.tag == "form" else node.text()
        target = node.attrs.sget("href") or node.attrs.sget("action")
        if is_logout_label(label.strip(), allow_suffix=False) or _LOGOUT_TARGET.search(target):
            return True
    return False


def _get_labels(node: LexborNode) -> list[str]:
    elements = [node, *node.css("[title], [alt], [aria-label]")]
    labels = [node.text(), *(element.attrs.sget(name) for element in elements for name in _LABEL_ATTRIBUTES)]
    return [" ".join(label.split())[:_MAX_LABEL_LENGTH] for label in dict.fromkeys(labels) if label.strip()]


def _find_attribute_reason(node: LexborNode, is_same_site: bool) -> str | None:
    for name, raw_value in node.attributes.items():
        if name in PLAIN_LINK_ATTRIBUTES:
            continue
        value = (raw_value or "").strip().lower()
        if value in _UNSAFE_METHODS and _METHOD_ATTRIBUTE.fullmatch(name):
            return f"Its link sends a {value.upper()} request ({name[:40]})."
        if match := _HTMX_ATTRIBUTE.fullmatch(name):
            return f"Its link sends a {match[1].upper()} request ({name})."
        # On a link to another site, a confirmation only warns that the visitor is leaving.
        is_handler = _HANDLER_ATTRIBUTE.fullmatch(name)
        if is_same_site and value != "false" and _CONFIRMATION.search(value if is_handler else name):
            return f"Its link asks for confirmation ({name[:40]})."
    return None


def _find_label_reason(node: LexborNode, url: str, labels: list[str]) -> str | None:
    has_query = "?" in url
    if not has_query and node.attrs.sget("href").partition("#")[2]:
        return None  # It leads to a section, such as that of a method named `remove`.
    for label in labels:
        command = parse_command(_QUOTED_TITLE.sub(" item ", label))
        if not command.strength or command.extra_word_count:
            continue
        if command.strength is Strength.STRONG:
            is_action = True
        elif command.strength is Strength.WEAK:
            # A form's "Cancel" or "Reset" leads back to an ordinary page.
            is_action = command.has_object or (has_query and not _is_in_form(node))
        else:
            is_action = command.has_object and has_query
        if is_action:
            return f"Its link is labelled “{label}”."
    if not any(map(str.isalpha, node.text().strip()[1:])):
        icons = (
            element.attrs.sget(name).rpartition("/")[2]
            for element in (node, *node.css("i, span, svg, img"))
            for name in ("class", "src")
        )
        if any(_DELETE_ICON.search(normalize_words(icon)) for icon in icons):
            return "Its link shows a delete icon."
    return None


def _is_in_form(node: LexborNode) -> bool:
    """Return whether `node` is in a form. A table row in a form does not count: its links act on that row."""
    ancestor = node.parent
    while ancestor is not None and ancestor.tag not in ("form", "tr"):
        ancestor = ancestor.parent
    return ancestor is not None and ancestor.tag == "form"
