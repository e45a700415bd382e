"""Find the tokens in a crawl's URLs, and redact them in any text that is derived from the crawl."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from crawler.records import ResourceType
from crawler.urls import get_path_and_query
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.store import bulk

PLACEHOLDER = b"REDACTED"

_SECRET_NAME = (
    r"[\w.-]{0,40}?(?:token|secret|passw(?:or)?d|nonce|signature|credential|csrf|xsrf|sess(?:ion)?_?(?:id|key)?"
    r"|(?:api|access|private|auth|feed|rss|license)_?key)[\w.-]{0,40}"
    r"|(?:[\w.-]{0,40}[_.-])?(?:key|auth|authorization|sig|sid|pwd?|pass|pin|otp|jwt|code|ticket|hash|hmac)"
)
# Delimiters are also matched as HTML, JSON and a nested URL encode them.
_SECRET_PARAMETER = re.compile(
    rf"((?:[?&;#]|%(?:25)?(?:3F|26|23)|\\u0026)(?:{_SECRET_NAME})(?:\]|%5D)?(?:=|%(?:25)?3D))([^&#\s\"'<>\\,]+)".encode(),
    re.IGNORECASE,
)
# The first alternative consumes escapes, whose hexadecimal digits would otherwise join the next word.
_WORD = re.compile(rb"%(?:25)*[0-9A-Fa-f]{2}|\\(?:x\w\w|u\w{4}|[nrt])|([\w-]{8,})")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NOT_A_SLUG = re.compile(rb"\d|[a-z][A-Z]")
_CLASS_CHANGE = re.compile(rb"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])")
_MIN_PATH_TOKEN_LENGTH, _MIN_QUERY_TOKEN_LENGTH = 16, 10
_ASSET_KINDS = (
    ResourceType.STYLESHEET,
    ResourceType.SCRIPT,
    ResourceType.FONT,
    ResourceType.IMAGE,
)  # Their paths contain content hashes.
_BOUNDARY_BYTES = (b"\n", b" ", b'"', b"<")


class Redactor:
    """Redacts secret parameters by name, and `tokens` wherever they occur, whole or truncated."""

    def __init__(self, tokens: Iterable[bytes]) -> None:
        self._tokens = sorted(set(tokens))

    @property
    def has_tokens(self) -> bool:
        return bool(self._tokens)

    def redact_text(self, text: bytes) -> bytes:
        text = _SECRET_PARAMETER.sub(rb"\1" + PLACEHOLDER, text)
        return _WORD.sub(self._redact_word, text) if self._tokens else text

    def redact_stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Buffer the end of each chunk, because a URL may continue in the next one."""
        buffer = b""
        for chunk in chunks:
            buffer += chunk
            end = max(map(buffer.rfind, _BOUNDARY_BYTES)) + 1
            yield self.redact_text(buffer[:end])
            buffer = buffer[end:]
        yield self.redact_text(buffer)

    def _redact_word(self, match: re.Match[bytes]) -> bytes:
        if (word := match[1]) and _NOT_A_SLUG.search(word):
            index = bisect_left(self._tokens, word)
            if index < len(self._tokens) and self._tokens[index].startswith(word):
                return PLACEHOLDER
        return match[0]


def get_redactor(crawl: Crawl) -> Redactor | None:
    """Return None for a crawl with no login and no token in its start URL: any visitor can see its URLs."""
    if not crawl.signed_in and not _SECRET_PARAMETER.search(crawl.input_url.encode()):
        return None
    return _build_redactor(crawl, (crawl.created_at, crawl.revision, crawl.progress.get("seen")))


@lru_cache(maxsize=8)
def _build_redactor(crawl: Crawl, version: object) -> Redactor:
    """`version` is the cache key: it changes when URLs are added to `crawl`."""
    rows = (row for batch in bulk.scan_rows(Url, crawl, ("url", "kind")) for row in batch)
    return Redactor(token for _, url, kind in rows for token in find_tokens(url, is_asset=kind in _ASSET_KINDS))


def find_tokens(url: str, *, is_asset: bool = False) -> Iterator[bytes]:
    """Yield the values of secret parameters, and the random-looking words of the path and query."""
    path, _, query = (unquote(part).encode() for part in get_path_and_query(url).partition("?"))
    for _, value in _SECRET_PARAMETER.findall(url.encode()):
        yield value
        yield from filter(None, _WORD.findall(value))
    yield from (word for word in _WORD.findall(query) if _is_random(word, _MIN_QUERY_TOKEN_LENGTH))
    if not is_asset:
        yield from (word for word in _WORD.findall(path) if _is_random(word, _MIN_PATH_TOKEN_LENGTH))


def _is_random(word: bytes, min_length: int) -> bool:
    """Random text alternates between digits, lower case and upper case far more often than a slug or a title."""
    if _UUID.search(word):
        return True
    return any(
        len(part) >= min_length and len(_CLASS_CHANGE.findall(part)) >= max(2, len(part) // 5)
        for part in (word, *re.split(rb"[_-]", word))
    )
