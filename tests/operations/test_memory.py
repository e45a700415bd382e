import platform

import psutil
import pytest

from sentinel.operations.memory import trim_heap


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has malloc_trim.")
def test_trim_heap_fragmented_heap_shrinks_resident_memory():
    blocks = [bytearray(b"x" * 50_000) for _ in range(1000)]
    blocks = blocks[::10]
    resident_bytes = psutil.Process().memory_info().rss

    trim_heap()

    assert resident_bytes - psutil.Process().memory_info().rss > 20_000_000
