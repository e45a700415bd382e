"""Compact encodings of a document's text, link details and anchors, for transfer and storage."""

from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec
import zstandard

from crawler.records import LinkDetails

ANY_ANCHOR = ""  # A wildcard anchor: no fragment is reported as missing on this page.

_decode_details = msgspec.msgpack.Decoder(LinkDetails).decode
# Not thread-safe: a process that packs on several threads must hold a lock.
_compress = zstandard.ZstdCompressor(level=1).compress


def pack_text(text: bytes) -> bytes:
    return _compress(text)


def unpack_text(packed: bytes | memoryview) -> str:
    return zstandard.decompress(packed).decode() if packed else ""


def pack_details(details: LinkDetails) -> bytes:
    return _compress(msgspec.msgpack.encode(details))


def unpack_details(packed: bytes | memoryview) -> LinkDetails:
    return _decode_details(zstandard.decompress(packed))


def hash_anchor(name: str) -> int:
    return crc32(name.encode())


def hash_anchors(names: Iterable[str]) -> Iterator[int]:
    return map(crc32, map(str.encode, names))
