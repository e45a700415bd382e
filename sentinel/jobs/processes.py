"""Process names that are unique in a cluster, as `host:pid:namespace`."""

import os
import socket
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path


def get_process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}:{_get_pid_namespace_id()}"


def format_process_name(name: str) -> str:
    return name.rpartition(":")[0]


def is_process_dead(name: str) -> bool:
    """Return whether the process `name` has exited. Return False for another host or PID namespace."""
    host, _, pid = format_process_name(name).rpartition(":")
    if host != socket.gethostname() or not name.endswith(f":{_get_pid_namespace_id()}"):
        return False
    try:
        os.kill(int(pid), 0)
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")  # killed, not yet reaped
    except OSError as error:
        return isinstance(error, ProcessLookupError)


@cache
def _get_pid_namespace_id() -> str:
    """Return an id of this boot and PID namespace, because containers and clones may share a host name."""
    with suppress(OSError):
        identifiers = Path("/proc/sys/kernel/random/boot_id").read_text() + str(Path("/proc/self/ns/pid").readlink())
        return f"{zlib.crc32(identifiers.encode()):x}"
    return ""
