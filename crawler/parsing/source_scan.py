"""Searches a page's UTF-8 source. PCRE2's JIT is three times as fast as `re` or `in`, and as a selector query."""

from collections.abc import Callable
from functools import partial

import pcre2


def compile_search(pattern: str) -> Callable[[bytes], object]:
    """Return a function whose result is true if its argument has a match of `pattern`."""
    search: Callable[[bytes], object] = pcre2.compile(pattern.encode()).search
    return search


def compile_substitution(pattern: str, replacement: bytes) -> Callable[[bytes], bytes]:
    """Return a function that replaces every match of `pattern` in its argument."""
    return partial(pcre2.compile(pattern.encode()).sub, replacement)
