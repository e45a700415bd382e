"""Treats a start page that refreshes to another host as a redirect."""

import re

from msgspec.structs import replace

from crawler.exceptions import FetchError
from crawler.http.fetcher import Fetcher
from crawler.http.response import BODY_PREFIX_BYTES
from crawler.records import FetchResult, LinkFlags, Verdict
from crawler.urls import HTTP_SCHEMES, get_site_key

_MAX_DELAY = 60  # seconds. A longer delay is an idle timeout on a page that has its own content.
_NOSCRIPT_TAG = re.compile(rb"(</?)noscript", re.IGNORECASE)
_DELAY = re.compile(r"\s*+([0-9]{0,9})")


async def convert_refresh(url: str, result: FetchResult, fetcher: Fetcher) -> FetchResult:
    """Return a redirect if the page `url` sends its visitors to another host, and otherwise `result`."""
    if (document := result.document) is None:
        return result
    links = zip(document.links, document.link_flags, strict=True)
    target = next((link for link, flags in links if flags & LinkFlags.REFRESH), "")
    if not target.startswith(HTTP_SCHEMES) or get_site_key(target) == get_site_key(url):
        return result
    if not await _is_prompt_refresh(url, fetcher):
        return result
    return replace(result, verdict=Verdict.REDIRECT, reason="Redirect by refresh.", location=target, document=None)


async def _is_prompt_refresh(url: str, fetcher: Fetcher) -> bool:
    """Request `url` again, because a Document has neither the delay nor the position of the refresh."""
    from selectolax.lexbor import LexborHTMLParser  # Slow to import, and rarely needed.

    try:
        response = await fetcher.get(url)
    except FetchError:
        return False
    # The content of <template> is not part of the tree, as that of <noscript> is not in a browser.
    tree = LexborHTMLParser(_NOSCRIPT_TAG.sub(rb"\1template", response.body[:BODY_PREFIX_BYTES]))
    values = [
        response.get_header("Refresh"),
        *(meta.attrs.sget("content") for meta in tree.css("meta[http-equiv=refresh i]")),
    ]
    if (value := next(filter(None, values), None)) is None:
        # The refresh is inside <noscript>, or the renderer reported a script's navigation.
        return fetcher.options.render and b"http-equiv" not in response.body.lower().partition(b"<noscript")[2]
    delay = _DELAY.match(value)
    return delay is not None and int(delay[1] or 0) <= _MAX_DELAY
