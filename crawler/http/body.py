"""Reads a response body and decompresses it in chunks, so that a decompression bomb cannot exhaust memory."""

import asyncio
from collections.abc import Iterator

import httpx

from crawler import limits
from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.decoders import DECODER_ERRORS, DECODERS, Decoder
from crawler.http.response import iter_raw_body

_YIELD_BYTES = limits.MEGABYTE
_MAX_CODINGS = 5


class BodyReader:
    def __init__(self, response: httpx.Response) -> None:
        self.downloaded = self._size = 0
        self._chunks: list[bytes] = []
        self._stream = iter_raw_body(response)
        codings = response.headers.get_list("Content-Encoding")
        self._decoders = _create_decoders(",".join(codings)) if codings else []
        self._outputs: list[Iterator[bytes]] = [iter(())] * len(self._decoders)

    async def read_to_limit(self, limit: int) -> bool:
        """Read until the body ends or exceeds `limit` bytes, and return whether it ended.

        Raise FetchError.
        """
        while self._size <= limit:
            if not (chunk := await self._read_chunk(0)):
                return True
            self._chunks.append(chunk)
            self._size += len(chunk)
        return False

    def get_prefix(self, length: int) -> bytes:
        return b"".join(self._chunks)[:length]

    async def _read_chunk(self, layer: int) -> bytes:
        """Return the next chunk with `layer` content codings still applied, or empty bytes at the end."""
        if layer == len(self._decoders):
            received = await anext(self._stream, b"")
            self.downloaded += len(received)
            return received
        while True:
            try:
                chunk = next(self._outputs[layer], None)
            except DECODER_ERRORS as error:
                raise FetchError(
                    FetchErrorCode.UNDECODABLE, "The response body does not match its Content-Encoding."
                ) from error
            if chunk:
                return chunk
            if chunk is None:
                if not (compressed := await self._read_chunk(layer + 1)):
                    return b""
                self._outputs[layer] = self._decoders[layer].decode(compressed)
            if chunk is not None or self.downloaded > _YIELD_BYTES or layer + 1 < len(self._decoders):
                await asyncio.sleep(0)  # Gigabytes may decode to nothing, so yield to let the timeout fire.


def _create_decoders(codings: str) -> list[Decoder]:
    supported = [coding for coding in map(str.strip, codings.lower().split(",")) if coding in DECODERS]
    return [DECODERS[coding]() for coding in supported[:_MAX_CODINGS]]
