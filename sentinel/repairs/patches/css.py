"""Locate URLs in CSS. tinycss2 parses them, but does not report where a token ends."""

import re
from collections.abc import Iterator

import tinycss2

from sentinel.repairs.patches.references import UrlReference

_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?)"""
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|(?P<string>{_STRING})|\burl\(\s*+(?P<bare>(?:[^\s"'()\\]++|\\[0-9a-f]{{1,6}}\s?|\\.)++)\s*+\)"""
    r"|(?P<opens>(?:\burl|image-set)\(|\()|(?P<closes>\))|(?P<imports>@import\b)|[;{}]",
    re.IGNORECASE | re.DOTALL,
)
_SPECIAL = re.compile(r"""[\\"'() ]""")


def iter_css_references(text: str, start: int = 0, end: int | None = None) -> Iterator[UrlReference]:
    takes_urls = [False]  # per open bracket
    for token in _TOKEN.finditer(text, start, len(text) if end is None else end):
        if token["bare"]:
            yield UrlReference(*token.span("bare"), _parse_token_value(token[0]), (_escape_url,))
        elif token["string"]:
            if takes_urls[-1] and len(token[0]) > 2 and token[0][-1] == token[0][0]:
                yield UrlReference(token.start() + 1, token.end() - 1, _parse_token_value(token[0]), (_escape_url,))
        elif token["opens"]:
            takes_urls.append(token[0] != "(")
        elif token["closes"]:
            del takes_urls[max(1, len(takes_urls) - 1) :]
        elif not token[0].startswith("/*"):
            takes_urls = [bool(token["imports"])]


def _parse_token_value(token: str) -> str:
    return str(getattr(tinycss2.parse_one_component_value(token), "value", ""))


def _escape_url(url: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", url)
