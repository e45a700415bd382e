import re
from collections.abc import Iterable, Sequence

_SPECIAL = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def escape_xml(text: str) -> str:
    """Escape `text` for XML content and attributes, and remove the characters that XML forbids."""
    return _SPECIAL.sub(_get_entity, text)


def escape_xml_texts(texts: Sequence[str]) -> Iterable[str]:
    return map(escape_xml, texts) if _SPECIAL.search("".join(texts)) else texts


def _get_entity(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], "")
