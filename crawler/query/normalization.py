"""Normalizes text for matching: space-separated UTF-8 tokens without case, accents or punctuation.

A token is a word, one character of a script that is written without spaces, or a symbol such as the `+` of `C++`. Each
character is normalized independently, so an offset in the result can be mapped to the original.
"""

import string
import unicodedata
from functools import cache
from urllib.parse import unquote

SYMBOLS = b"#$%&+@"  # Any other symbol becomes `#` and its code point.
VOICING_MARKS = (b"#3099", b"#309a")  # They distinguish kana, so they are not removed as accents.

_ASCII = bytes(range(128))
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_").encode() + SYMBOLS
_ASCII_TRANSLATIONS = bytes(byte if byte in _TOKEN_BYTES or byte > 127 else 32 for byte in range(256)).lower()
_SPACED_SYMBOLS = [(bytes([symbol]), b" %c " % symbol) for symbol in SYMBOLS]
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ʼ": " "})
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and variation selectors.
_ACCENTS = ((0x300, 0x6FF), (0x1AB0, 0x1AFF), (0x1DC0, 0x20FF), (0xFE00, 0xFE2F), (0xE0100, 0xE01EF))
# Thai and Lao, Myanmar, Khmer, then kana and Han.
_UNSPACED = ((0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_MAX_REPLACE_PASSES = 40


def normalize_text(text: str) -> bytes:
    data = text.encode(errors="replace")
    non_ascii = set() if text.isascii() else set(data.translate(None, _ASCII).decode())
    if len(non_ascii) > _MAX_REPLACE_PASSES:
        return text.translate(_TRANSLATIONS).encode()
    # Most pages are nearly all ASCII, and a few passes over bytes are much quicker than a look-up per character.
    data = _normalize_ascii(data)
    if not non_ascii:
        return data
    text = data.decode()
    for character in non_ascii:
        text = text.replace(character, _TRANSLATIONS[ord(character)])
    return text.encode()


def normalize_url_text(url: str) -> bytes:
    """Normalize `url`, treating an underscore or a plus sign as a space."""
    return normalize_text(unquote(url).replace("_", " ").replace("+", " "))


@cache
def get_normalized_length(character: str) -> int:
    return len(_TRANSLATIONS[ord(character)].encode())


def is_symbol(token: bytes) -> bool:
    return token[0] in SYMBOLS


def is_kana(token: bytes) -> bool:
    """Return whether `token` is a kana, which a following voicing mark changes into another."""
    return "\u3041" <= token.decode() <= "\u30ff"


def _normalize_ascii(data: bytes) -> bytes:
    data = data.translate(_ASCII_TRANSLATIONS)
    for symbol, spaced in _SPACED_SYMBOLS:
        data = data.replace(symbol, spaced)
    return data


def _is_in_ranges(ranges: tuple[tuple[int, int], ...], character: str) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def _normalize_character(character: str) -> str:
    if unicodedata.category(character) in ("So", "Sk") and not _is_in_ranges(_UNSPACED, character):
        return _normalize_decomposed(character)  # Decomposed, the ™ of `Java™` would join the word.
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(map(_normalize_decomposed, plain.translate(_UNDECOMPOSED)))


def _normalize_decomposed(character: str) -> str:
    if character.isascii():
        return _normalize_ascii(character.encode()).decode()
    category = unicodedata.category(character)
    if category in ("Sc", "So") or character in "\u3099\u309a":
        return f" #{ord(character):x} "
    if (category == "Cf" and character != "\u200b") or (category[0] == "M" and _is_in_ranges(_ACCENTS, character)):
        return ""
    if category[0] not in "LMN":
        return " "
    return f" {character} " if _is_in_ranges(_UNSPACED, character) else character


class _TranslationTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = _normalize_character(chr(code))
        return self[code]


_TRANSLATIONS = _TranslationTable()
