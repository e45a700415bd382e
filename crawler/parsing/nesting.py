"""Rejects deeply nested HTML before parsing, because the parser takes quadratic time on it."""

import re

from crawler import limits
from crawler.exceptions import LimitExceededError

_CHUNK_LENGTH = 4096
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]{0,30})")
_VOID = re.compile(r"area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_IMPLICITLY_CLOSED = re.compile(r"a|p|li|d[td]|t[rdh]|option|optgroup|tbody|thead|tfoot|r[tp]|nobr|button|form|h[1-6]")
_RAW_TEXT_TAGS = ("script", "style", "textarea")


def check_nesting(html: str) -> None:
    if len(html) > 3 * limits.NESTING and _is_possibly_deep(html) and _is_deep(html):
        raise LimitExceededError(f"Elements are nested more than {limits.NESTING:,} deep.")


def _is_possibly_deep(html: str) -> bool:
    """Return whether an upper bound on the depth of `html`, from character counts, exceeds the limit."""
    if html.count("<") <= limits.NESTING:
        return False
    unclosed = 0
    for start in range(0, len(html), _CHUNK_LENGTH):
        unclosed += html.count("<", start, start + _CHUNK_LENGTH) - 2 * html.count(
            "</", start, start + _CHUNK_LENGTH + 1
        )
        if unclosed > limits.NESTING:
            return True
    return False


def _is_deep(html: str) -> bool:
    stack: list[str] = []
    open_counts: dict[str, int] = {}
    raw_text_tag = ""
    for tag in _TAG.finditer(html):
        closing, name = tag[1], tag[2].lower()
        if raw_text_tag:
            raw_text_tag = "" if closing and name == raw_text_tag else raw_text_tag
            continue
        if closing or _IMPLICITLY_CLOSED.fullmatch(name):
            # Unclosed descendants are closed too.
            while open_counts.get(name):
                open_counts[closed := stack.pop()] -= 1
                if closed == name:
                    break
        if name in _RAW_TEXT_TAGS and not closing:
            raw_text_tag = name
        elif not closing and not _VOID.fullmatch(name) and not (open_counts.get("svg") and name != "g"):
            stack.append(name)
            open_counts[name] = open_counts.get(name, 0) + 1
            if len(stack) > limits.NESTING:
                return True
    return False
