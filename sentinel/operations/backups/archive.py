"""The backup format: a Zstandard stream of length-prefixed MessagePack records (manifest, rows, end marker)."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
import zstandard

_MAGIC = b"Vortex Sentinel backup 1\n"
_MAX_RECORD_BYTES = 2**30


class InvalidBackupError(Exception):
    """The backup cannot be restored. The message is shown to the user."""


class Manifest(msgspec.Struct, tag=True):
    version: str
    migrations: list[tuple[str, str]]
    key_fingerprint: str = msgspec.field(name="key_mark")
    secret_key: str | None


class Rows(msgspec.Struct, tag=True):
    model: str
    columns: list[str]
    rows: list[list[Any]]


class _End(msgspec.Struct, tag=True):
    pass


def write_archive(file: IO[bytes], manifest: Manifest, batches: Iterable[Rows]) -> None:
    with zstandard.ZstdCompressor(level=1, write_checksum=True).stream_writer(file, closefd=False) as stream:
        stream.write(_MAGIC)
        for records in ([manifest], batches, [_End()]):
            for packed in map(msgspec.msgpack.encode, records):
                stream.write(len(packed).to_bytes(4) + packed)


def read_archive(file: IO[bytes]) -> tuple[Manifest, Iterator[Rows]]:
    """Return the manifest and row batches of `file`.

    If the file is corrupt or truncated, the iterator raises InvalidBackupError, at the latest when it ends.
    """
    stream = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)
    try:
        has_magic = stream.read(len(_MAGIC)) == _MAGIC
    except zstandard.ZstdError:
        has_magic = False
    if not has_magic:
        raise InvalidBackupError("The file was not written by `sentinel backup`, or is corrupt.")

    def read_record(expected: Any) -> Any:
        try:
            decoded = msgspec.msgpack.decode(
                stream.read(min(int.from_bytes(stream.read(4)), _MAX_RECORD_BYTES)), type=expected
            )
            if isinstance(decoded, _End):
                stream.read(1)  # triggers checksum verification
        except (zstandard.ZstdError, msgspec.DecodeError, UnicodeError):
            raise InvalidBackupError("The backup is corrupt or truncated.") from None
        return decoded

    return read_record(Manifest), iter(lambda: read_record(Rows | _End), _End())
