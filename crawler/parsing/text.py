"""Extracts a page's visible text."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.parsing.source_scan import compile_substitution

BLOCK_TAGS = (
    "a(?:ddress|rticle|side)|b(?:r|lockquote|utton)|c(?:aption|enter)|d(?:iv|d|t|l|etails)|"
    "f(?:igure|igcaption|ooter|orm|ieldset)|h(?:[1-6r]|eader)|l(?:i|abel|egend)|main|nav|o(?:l|ption)|p(?:re)?|"
    "s(?:ection|ummary|elect)|t(?:[dhr]|able|extarea)|ul"
)
# The commonest inline tags are ruled out first, for speed.
_break_block_edges = compile_substitution(
    rf"<(?<![\n ]<)(?!/?(?:span|a[ >]|code))(?=/?(?:{BLOCK_TAGS}|{BLOCK_TAGS.upper()})[\s/>])", b"\n<"
)
_collapse_whitespace = compile_substitution(r"[\t-\r ]{2,}+|[\t-\r]", b" ")
UNRENDERED_TAGS = frozenset({"script", "style", "noscript", "iframe", "noembed", "noframes", "title", "desc"})
_UNSPACED_WORD = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2})")
_UNSPACED_LEAD_BYTES = b"\xe0\xe1\xe3\xe4\xe5\xe6\xe7\xe8\xe9"  # of those ranges in UTF-8


def insert_block_breaks(source: bytes) -> bytes:
    """Insert a newline before each block tag in `source`, so that `<td>a</td><td>b` is two words and `a<b>b` is one.

    This is several times faster on the source than on the tree. A URL that contains such a tag is unaffected, because
    URL parsing strips newlines.
    """
    return _break_block_edges(source)


def split_words(text: bytes) -> list[bytes]:
    """Return the words of UTF-8 `text`. Two characters of a script without spaces, such as Japanese, are one word."""
    if has_unspaced_script(text):
        text = " ".join(_UNSPACED_WORD.split(text.decode())).encode()
    return text.split()


def has_unspaced_script(text: bytes) -> bool:
    """Return False only if UTF-8 `text` has no script that is written without spaces."""
    return not text.isascii() and any(byte in text for byte in _UNSPACED_LEAD_BYTES)


def count_words(text: bytes) -> int:
    """Return the length of `split_words(text)` for a result of `extract_visible_text`."""
    if has_unspaced_script(text):
        return len(split_words(text))
    return text.count(b" ") + 1 if text else 0


def extract_visible_text(tree: LexborHTMLParser, unrendered_nodes: list[LexborNode]) -> bytes:
    """Return the words of `tree` in UTF-8, joined by spaces. This removes `unrendered_nodes`, so call it last."""
    if tree.body is None:
        return b""
    for node in reversed(unrendered_nodes):
        node.decompose(recursive=False)
    text = tree.body.text().replace("\u00ad", "").replace("\u00a0", " ")
    return _collapse_whitespace(text.encode()).strip(b" ")
