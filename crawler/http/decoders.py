"""Content decoders with bounded output. Like browsers, they ignore trailing bytes and zlib checksums."""

import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Protocol

import brotli

from crawler import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECODER_ERRORS = (zlib.error, brotli.error, zstd.ZstdError)
_CHUNK_BYTES = limits.MEGABYTE // 4
_GZIP_MAGIC = b"\x1f\x8b\x08"
_GZIP_HEADER_BYTES, _GZIP_TRAILER_BYTES = 10, 8
_FHCRC, _FEXTRA, _FNAME, _FCOMMENT = 2, 4, 8, 16  # RFC 1952, 2.3.1
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", *(bytes([byte]) + b"\x2a\x4d\x18" for byte in range(0x50, 0x60)))


class Decoder(Protocol):
    def decode(self, data: bytes) -> Iterator[bytes]:
        """Yield the output for the next input `data`, in chunks that may be empty. Raise one of DECODER_ERRORS."""


class _MemberDecoder:
    """Decodes consecutive members, and discards the input from the first bytes that start no member."""

    def __init__(self) -> None:
        self._buffer = b""
        self._member_count = 0
        self._is_in_member = self._is_finished = False

    def decode(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        while self._buffer and not self._is_finished:
            if not self._is_in_member and not self._start_member():
                break
            self._is_in_member = True
            if (unused_data := (yield from self._decode_member(self._buffer))) is not None:
                self._is_in_member = False
                self._member_count += 1
            self._buffer = unused_data or b""
        if self._is_finished:
            self._buffer = b""

    def _start_member(self) -> bool:
        """Consume the header in `_buffer`. Return False if it is incomplete, or if `_is_finished` was set."""
        raise NotImplementedError

    def _decode_member(self, data: bytes) -> Generator[bytes, None, bytes | None]:
        """Yield the output for `data`. Return the bytes after the member, or None if it has not ended."""
        raise NotImplementedError


class _DeflateDecoder(_MemberDecoder):
    """Inflates the raw stream, because zlib discards its last output when a checksum does not match."""

    def _start_member(self) -> bool:
        self._is_finished = self._member_count > 0
        if self._is_finished or len(self._buffer) < 2:
            return False
        has_zlib_header = self._buffer[0] & 0x0F == zlib.DEFLATED and int.from_bytes(self._buffer[:2]) % 31 == 0
        return self._start_inflater(2 if has_zlib_header else 0)

    def _start_inflater(self, offset: int) -> bool:
        self._buffer, self._inflater = self._buffer[offset:], zlib.decompressobj(-zlib.MAX_WBITS)
        return True

    def _decode_member(self, data: bytes) -> Generator[bytes, None, bytes | None]:
        while True:
            yield (chunk := self._inflater.decompress(data, _CHUNK_BYTES))
            if self._inflater.eof:
                return self._inflater.unused_data
            if not (data := self._inflater.unconsumed_tail) and len(chunk) < _CHUNK_BYTES:
                return None


class _GzipDecoder(_DeflateDecoder):
    def _start_member(self) -> bool:
        buffer, start = self._buffer, _GZIP_TRAILER_BYTES if self._member_count else 0
        if not _GZIP_MAGIC.startswith(buffer[start : start + len(_GZIP_MAGIC)]):
            if not self._member_count:
                raise zlib.error("The body has no gzip header.")
            self._is_finished = True
            return False
        if (offset := _find_gzip_payload(buffer, start)) is not None:
            return self._start_inflater(offset)
        if len(buffer) > limits.HEADER_BYTES:
            raise zlib.error("The gzip header exceeds limits.HEADER_BYTES.")
        return False


def _find_gzip_payload(buffer: bytes, start: int) -> int | None:
    """Return the offset after the gzip header at `start`, or None if `buffer` ends inside the header."""
    if (offset := start + _GZIP_HEADER_BYTES) > len(buffer):
        return None
    flags = buffer[start + len(_GZIP_MAGIC)]
    if flags & _FEXTRA:
        offset += 2 + int.from_bytes(buffer[offset : offset + 2], "little")
    for flag in (_FNAME, _FCOMMENT):
        if flags & flag and not (offset := buffer.find(b"\0", offset) + 1):
            return None
    offset += 2 if flags & _FHCRC else 0
    return offset if offset <= len(buffer) else None


class _ZstdDecoder(_MemberDecoder):
    def _start_member(self) -> bool:
        if len(self._buffer) < len(_ZSTD_MAGICS[0]):
            return False
        self._is_finished = self._member_count > 0 and not self._buffer.startswith(_ZSTD_MAGICS)
        self._decompressor = zstd.ZstdDecompressor()
        return not self._is_finished

    def _decode_member(self, data: bytes) -> Generator[bytes, None, bytes | None]:
        yield self._decompressor.decompress(data, _CHUNK_BYTES)
        while not self._decompressor.eof and not self._decompressor.needs_input:
            yield self._decompressor.decompress(b"", _CHUNK_BYTES)
        return self._decompressor.unused_data if self._decompressor.eof else None


class _BrotliDecoder:
    """The library rejects input that extends past the stream's end, so that input is replayed byte by byte."""

    def __init__(self) -> None:
        self._decompressor = brotli.Decompressor()
        self._accepted_input = bytearray()
        self._output_bytes = 0

    def decode(self, data: bytes) -> Iterator[bytes]:
        try:
            for chunk in self._decompress(data):
                self._output_bytes += len(chunk)
                yield chunk
        except brotli.error:
            if len(self._accepted_input) > limits.BODY_BYTES:
                raise
            yield from self._replay_input(data)
        if len(self._accepted_input) <= limits.BODY_BYTES:
            self._accepted_input += data

    def _decompress(self, data: bytes) -> Iterator[bytes]:
        while not self._decompressor.is_finished():
            yield (chunk := self._decompressor.process(data, output_buffer_limit=_CHUNK_BYTES))
            if not chunk and self._decompressor.can_accept_more_data():
                return
            data = b""

    def _replay_input(self, data: bytes) -> Iterator[bytes]:
        self._decompressor, duplicate_bytes = brotli.Decompressor(), self._output_bytes
        for part in (bytes(self._accepted_input), *(data[index : index + 1] for index in range(len(data)))):
            for chunk in filter(None, self._decompress(part)):
                yield chunk[duplicate_bytes:]
                duplicate_bytes = max(0, duplicate_bytes - len(chunk))


DECODERS: dict[str, Callable[[], Decoder]] = {
    "gzip": _GzipDecoder,
    "x-gzip": _GzipDecoder,
    "deflate": _DeflateDecoder,
    "br": _BrotliDecoder,
    "zstd": _ZstdDecoder,
}
