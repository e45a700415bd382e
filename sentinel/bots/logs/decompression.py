"""Read a file's lines in blocks, decompressing it if necessary."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from sentinel.bots.exceptions import InvalidLogInputError

BLOCK_SIZE = 1 << 20  # characters; also the maximum line length that is never split
MAX_COMPRESSION_RATIO = 500  # Logs compress by a factor of 10 to 50.
_RATIO_CHECK_MIN_SIZE = 256 << 20
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


def iter_line_blocks(name: str, file: io.BufferedReader) -> Iterator[list[str]]:
    """Yield lists of lines from `file`. Raise InvalidLogInputError for an archive or corrupt data."""
    try:
        decompressor = next(
            (opener for magic, opener in _DECOMPRESSORS.items() if file.peek(8).startswith(magic)), None
        )
        stream = decompressor(file) if decompressor else file
        head = stream.peek(512)
        if head.startswith(_ARCHIVE_SIGNATURES) or head[257:262] == b"ustar":
            raise InvalidLogInputError(
                f"{name} is an archive. Extract its log files; only gzip, bzip2 and xz are read directly."
            )
        text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
        decompressed_size = 0
        while block := text.read(BLOCK_SIZE) + text.readline(BLOCK_SIZE):
            decompressed_size += len(block)
            if file.seekable() and decompressed_size > max(_RATIO_CHECK_MIN_SIZE, MAX_COMPRESSION_RATIO * file.tell()):
                raise InvalidLogInputError(
                    f"{name} decompresses to over {MAX_COMPRESSION_RATIO} times its size, which is the limit."
                )
            # A log that was truncated while the server held it open starts with NULs.
            yield block.replace("\0", "").removesuffix("\n").split("\n")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InvalidLogInputError(f"{name} is corrupt or truncated: {error}") from None
