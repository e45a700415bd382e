"""Detects links such as a wiki's "Random page". Their target is chance, and must not receive the link's rank."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import unquote

from crawler.exceptions import FetchError
from crawler.http.response import TEMPORARY_REDIRECT_STATUSES, Response
from crawler.urls import get_path_and_query

RANDOM_REDIRECT_REASON = "The URL redirects to a random page."

_RANDOM_WORD = re.compile(
    r"random|zuf[aä]e?ll|al[eé]at[oó]|hasard|casual|willekeurig|losow|slump|tilf[eæ]ld|satunnai|náhod|véletlen|"
    r"rastgele|случайн|випадков|おまかせ|随机|隨機|임의"
)
_MAX_REPEATED_REQUESTS = 3  # A small site may select the same page again.


async def is_random_redirect(redirect: Response, repeat_request: Callable[[], Awaitable[Response]]) -> bool:
    """Return whether the URL of `redirect` names chance, and a further request leads to another target."""
    if redirect.status not in TEMPORARY_REDIRECT_STATUSES:
        return False
    if not _RANDOM_WORD.search(unquote(get_path_and_query(redirect.url)).lower()):
        return False
    with suppress(FetchError):
        for _ in range(_MAX_REPEATED_REQUESTS):
            if (await repeat_request()).get_redirect_target() not in (None, redirect.get_redirect_target()):
                return True
    return False
