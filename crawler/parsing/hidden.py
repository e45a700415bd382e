"""Finds the elements that a page's own markup and styles hide from its visitors."""

from collections.abc import Iterable, Iterator
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_HIDING_VALUES = {"display": ("none",), "visibility": ("hidden", "collapse")}
# Browsers reveal `hidden=until-found` content when the visitor searches for it.
_HIDDEN_BY_DEFAULT = "[hidden]:not([hidden=until-found i]), dialog:not([open]), datalist"
_MAX_RULE_COUNT = 500  # Each rule is one pass over the tree.
_MAX_RULE_NESTING = 4


def remove_hidden_elements(tree: LexborHTMLParser, stylesheets: Iterable[tuple[str, bool]]) -> None:
    """Remove the hidden descendants of `<body>` from `tree`.

    `stylesheets` holds the text of each `<style>` element, and whether it has a condition. An element stays if any
    rule may show it, such as one in a media query. `<body>` itself stays, because pages hide it only until they load.
    """
    if tree.body is None:
        return
    hidden = {(node.mem_id, "display"): node for node in tree.css(_HIDDEN_BY_DEFAULT)}
    shown: set[tuple[int, str]] = set()
    rules = [rule for css, is_conditional in stylesheets for rule in _iter_rules(css, is_conditional)]
    for selector, properties, is_conditional in rules if len(rules) <= _MAX_RULE_COUNT else ():
        for node in _select_nodes(tree, selector):
            for name, is_hiding in properties.items():
                if not is_hiding:
                    shown.add((node.mem_id, name))
                elif not is_conditional:
                    hidden[node.mem_id, name] = node
    for node in tree.css("[style]"):
        for name, is_hiding in _parse_properties(node.attrs.sget("style")).items():
            if is_hiding:
                hidden[node.mem_id, name] = node
                shown.discard((node.mem_id, name))
            else:
                shown.add((node.mem_id, name))
    for key, node in hidden.items():
        if key not in shown and node.tag not in ("html", "body"):
            node.decompose(recursive=False)


def _iter_rules(css: Any, is_conditional: bool, nesting: int = 0) -> Iterator[tuple[str, dict[str, bool], bool]]:
    """Yield the selector, properties and conditionality of each rule in `css` that sets `display` or `visibility`."""
    for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule":
            if properties := _parse_properties(rule.content):
                yield tinycss2.serialize(rule.prelude).strip(), properties, is_conditional
        elif rule.type == "at-rule" and rule.content and nesting < _MAX_RULE_NESTING:
            yield from _iter_rules(rule.content, True, nesting + 1)


def _parse_properties(declarations: Any) -> dict[str, bool]:
    """Return whether the last value of `display`, and of `visibility`, in `declarations` hides the element."""
    properties = {}
    for declaration in tinycss2.parse_blocks_contents(declarations, skip_comments=True, skip_whitespace=True):
        if declaration.type == "declaration" and (values := _HIDING_VALUES.get(declaration.lower_name)):
            keywords = [token.lower_value for token in declaration.value if token.type == "ident"]
            properties[declaration.lower_name] = any(keyword in values for keyword in keywords)
    return properties


def _select_nodes(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return tree.css(selector)
    except SelectolaxError:  # Browsers also drop a rule whose selector they cannot parse.
        return []
