"""Extracts URLs from CSS."""

import re
from functools import lru_cache
from typing import Any

import tinycss2

from crawler.records import ResourceType

_URL_HINT = re.compile(r"url\(|@import|image-set\(|\\", re.IGNORECASE)
_IMAGE_SETS = ("image-set", "-webkit-image-set")
# These name URLs, but nothing is loaded from them.
_NON_LOADING_RULES = ("namespace", "document", "-moz-document", "supports")
_MAX_CACHED_LENGTH = 50_000

CssReference = tuple[str, ResourceType | None]


def extract_css_references(css: str) -> list[CssReference]:
    if not _URL_HINT.search(css):
        return []
    # A site's template repeats its style blocks on every page.
    return _scan_css_cached(css) if len(css) < _MAX_CACHED_LENGTH else _scan_css(css)


def decode_stylesheet(body: bytes, charset: str | None) -> str:
    from tinycss2.bytes import decode_stylesheet_bytes

    return str(decode_stylesheet_bytes(body, charset, None)[0])


def _scan_css(css: str) -> list[CssReference]:
    references: list[CssReference] = []
    # An explicit stack, as nesting can exceed the recursion limit. Each level holds its tokens and the current at-rule.
    levels: list[list[Any]] = [[iter(tinycss2.parse_component_value_list(css, skip_comments=True)), ""]]
    while levels:
        level = levels[-1]
        token = next(level[0], None)
        context = level[1]
        if token is None:
            levels.pop()
        elif token.type == "at-keyword":
            level[1] = token.lower_value
        elif token.type == "literal" and token.value == ";":
            level[1] = ""
        elif token.type == "{} block":
            level[1] = ""
            levels.append([iter(token.content), ""])
        elif context in _NON_LOADING_RULES:
            continue
        elif token.type == "url" or (token.type == "string" and context in ("import", "url", *_IMAGE_SETS)):
            references.append((token.value, ResourceType.STYLESHEET if context == "import" else None))
        elif token.type == "function":
            imported = context == "import" and token.lower_name == "url"
            levels.append([iter(token.arguments), context if imported else token.lower_name])
    return references


_scan_css_cached = lru_cache(maxsize=256)(_scan_css)
