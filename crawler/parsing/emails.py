"""Extracts the e-mail addresses that a harvester would find, with the type of exposure."""

import re
from collections.abc import Container, Iterable, Iterator
from html import unescape
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from crawler.domains import get_public_suffix
from crawler.parsing.source_scan import compile_search
from crawler.parsing.visitor import PageVisitor
from crawler.records import Detection, DetectionType

# Matched outwards from each @, within the maximum address length, which keeps the time linear.
_DOMAIN = re.compile(
    r"@(?<=[\w+-]@)((?:[^\W_][\w-]{0,62}+\.){1,8}(?:xn--[a-z0-9-]{2,59}|[a-zA-Z]{2,24}+|[^\W\d_a-zA-Z]{2,24}+))"
)
_LOCAL_REVERSED = re.compile(r"[A-Za-z0-9_%+'.\u00c0-\u024f-]{1,65}")
_RESERVED_TLDS = ("example", "test", "invalid")
# A file's scale or version, before an extension that is also a top-level domain.
_FILE_NAME = re.compile(r"v?[\d.]+x?\.(zip|mov|py|sh|md|rs|pl|so|ai)")
_REMOTE_COMMAND = re.compile(r"\b(ssh|sftp|mosh|ssh-copy-id)( -\S+( \d+)?)* $")
_URL_DELIMITER = re.compile(r"""[\s"<>`]|'[,;:)}]""")
_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
_ENCODED_ADDRESS = re.compile(r"&(?:#|commat;|period;)")
_has_encoded_at_sign = compile_search(r"""&(?<![\s>"'(]&)(?:#0*64|#[xX]0*40|commat;)""")  # after a local part
_STRING_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_TAG_NAME = re.compile(r"<([a-zA-Z]{1,20})\s")
_MAX_LOCATED_ADDRESSES = 3
_MAILTO = re.compile(r"\s*mailto:", re.IGNORECASE)
_EXAMPLE_ATTRIBUTES = ("placeholder", "pattern")  # They show the format of an address, not a mailbox.
_RECIPIENT_FIELDS = ("to", "cc", "bcc")


def find_emails(html: str, source: bytes, text: bytes, tree: LexborHTMLParser, visitor: PageVisitor) -> list[Detection]:
    """Return the addresses in `html`, which is `source` in UTF-8.

    `text` is the visible text, and `tree` has its unrendered elements removed.
    """
    detections: dict[str, Detection] = {}

    def add_addresses(addresses: Iterable[str], exposure: str) -> None:
        for address in addresses:
            detections.setdefault(address.lower(), Detection(DetectionType.EMAIL, address.lower(), exposure))

    for mailto in visitor.links.mailtos:
        add_addresses(_iter_recipients(mailto), "mailto")
    for code in (*visitor.links.cloudflare_codes, *visitor.cloudflare_codes):
        add_addresses(_iter_recipients(_decode_cloudflare(code)), "cloudflare")
    visible_text = f"{visitor.document.title} {text.decode() if b'@' in text else ''}"
    if visible_addresses := _find_visible_addresses(visible_text, tree):
        add_addresses(_find_entity_encoded(visible_addresses, html), "entities")
        add_addresses(visible_addresses, "text")
    source_addresses = set(iter_addresses(html))
    if source_addresses and any(_DOMAIN.search(comment[1]) for comment in _COMMENT.finditer(html)) and tree.root:
        for node in (tree.root.parent or tree.root).traverse(include_text=True):
            if node.is_comment_node:
                add_addresses(iter_addresses(node.comment_content or ""), "comment")
    add_addresses(iter_addresses(" ".join(visitor.elements.unrendered_texts)), "markup")
    for script in visitor.elements.scripts:
        add_addresses(_find_in_script(script), "markup")
    selectors = ["*"] if _has_encoded_at_sign(source) else _iter_element_selectors(html, source_addresses, detections)
    for selector in selectors:
        for value in _iter_attribute_values(tree, selector):
            add_addresses(_find_in_script(value), "markup")
    return list(detections.values())


def _iter_element_selectors(html: str, addresses: set[str], detections: Container[str]) -> Iterator[str]:
    """Yield selectors of the elements whose attributes may hold those of `addresses` that are not in `detections`.

    A pass over every element is slow, so the tags that precede the addresses in `html` are tried first.
    """

    def list_missing() -> list[str]:
        return [address for address in addresses if address.lower() not in detections]

    if missing := list_missing():
        tag_offsets = (html.rfind("<", 0, html.find(address)) for address in missing[:_MAX_LOCATED_ADDRESSES])
        yield from {tag[1] for offset in tag_offsets if (tag := _TAG_NAME.match(html, offset))}
        if list_missing():
            yield "*"


def _find_in_script(source: str) -> Iterator[str]:
    """Yield the addresses in JavaScript or JSON `source`, with string escapes decoded."""
    if ("@" in source and _DOMAIN.search(source)) or "\\u0040" in source or "\\x40" in source:
        yield from iter_addresses(_STRING_ESCAPE.sub(_decode_string_escape, source))


def _decode_string_escape(escape: re.Match[str]) -> str:
    if hex_digits := escape[1] or escape[2]:
        return chr(int(hex_digits, 16))
    return " " if escape[3] in "bfnrtv" else escape[3]


def _iter_attribute_values(tree: LexborHTMLParser, selector: str) -> Iterator[str]:
    for node in tree.css(selector):
        for name, value in node.attributes.items():
            # The recipients of a mailto URL are parsed separately, and its subject and body are not recipients.
            if value and "@" in value and not name.endswith(_EXAMPLE_ATTRIBUTES) and not _MAILTO.match(value):
                yield value


def _find_visible_addresses(text: str, tree: LexborHTMLParser) -> list[str]:
    """Return the addresses in `text`. An address may span several elements, but an adjacent label is not part of it."""
    if "@" not in text or not _DOMAIN.search(text):
        return []
    single_node_addresses = list(iter_addresses(tree.body.text(separator=" "))) if tree.body else []
    known = set(single_node_addresses)
    return single_node_addresses + [
        address for address in dict.fromkeys(iter_addresses(text)) if not _contains_known_address(address, known)
    ]


def _find_entity_encoded(visible_addresses: list[str], html: str) -> list[str]:
    not_in_source = set(visible_addresses).difference(iter_addresses(html)) if _ENCODED_ADDRESS.search(html) else None
    return [address for address in iter_addresses(unescape(html)) if address in not_in_source] if not_in_source else []


def _contains_known_address(address: str, known: set[str]) -> bool:
    at_offset = address.index("@")
    ends = range(len(address), address.index(".", at_offset) + 2, -1)
    return any(address[start:end] in known for end in ends for start in range(at_offset))


def iter_addresses(text: str) -> Iterator[str]:
    if "@" not in text:
        return
    for match in _DOMAIN.finditer(text):
        at_offset, domain = match.start(), match[1]
        reversed_prefix = text[max(0, at_offset - 200) : at_offset][::-1]
        reversed_local = _LOCAL_REVERSED.match(reversed_prefix)
        if not reversed_local or len(reversed_local[0]) > 64:
            continue
        local = reversed_local[0][::-1].rpartition("..")[2].lstrip(".'-%+")
        before = reversed_prefix[reversed_local.end() :][::-1]
        after = text[match.end() : match.end() + 2]
        if (
            local
            and len(local) + len(domain) < 254
            and not _is_false_positive(before, domain, after)
            and _is_mail_domain(domain)
        ):
            yield f"{local}@{domain}"


def _is_false_positive(before: str, domain: str, after: str) -> bool:
    handle = before.endswith("@")  # @name@social.example
    in_url = "://" in _URL_DELIMITER.split(before)[-1]  # https://name:password@host
    login = _REMOTE_COMMAND.search(before[-30:]) is not None
    remote_path = len(after) == 2 and after[0] == ":" and not after[1].isspace()  # git@host:project
    longer_word = after[:1].isdigit() or after[:1] == "_"
    return handle or in_url or login or remote_path or longer_word or _FILE_NAME.fullmatch(domain) is not None


def _is_mail_domain(domain: str) -> bool:
    tld = domain.rpartition(".")[2]
    # Reject identifiers such as `Outer@Inner.Name` by their capitalized top-level domain.
    if not (tld.islower() or tld.isupper() or not tld.isascii() or tld in ("Com", "Org", "Net")):
        return False
    return tld.lower() in _RESERVED_TLDS or bool(get_public_suffix(domain.lower()))


def _iter_recipients(mailto: str) -> Iterator[str]:
    head, _, query = mailto.removeprefix("mailto:").partition("?")
    fields = (field.partition("=") for field in query.split("&"))
    for part in (head.lstrip("/"), *(value for name, _, value in fields if name.lower() in _RECIPIENT_FIELDS)):
        yield from iter_addresses(unquote(part).lower())


def _decode_cloudflare(code: str) -> str:
    """Decode the hexadecimal `code`. Its first byte is the XOR key of the remaining bytes."""
    try:
        key, *encoded = bytes.fromhex(code)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in encoded).decode(errors="replace")
