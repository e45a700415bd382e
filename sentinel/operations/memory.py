"""Returns the memory that a long-running server no longer uses."""

import ctypes
from typing import Any

from django.db import connection

_M_ARENA_MAX = -8


def release_page_cache(**signal_arguments: Any) -> None:
    """Free the SQLite page cache of this thread's connection.

    Each of a server's threads could otherwise hold 16 MB, which the next heartbeat's write invalidates anyway.
    """
    if connection.vendor == "sqlite" and connection.connection is not None:
        connection.connection.execute("PRAGMA shrink_memory")


def limit_heap_arenas() -> None:
    """Make later threads share one heap. glibc gives each its own, whose unused end `trim_heap` cannot return."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def trim_heap() -> None:
    _call_glibc("malloc_trim", ctypes.c_size_t(0))


def _call_glibc(name: str, *arguments: object) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):  # macOS has neither function.
        function(*arguments)
