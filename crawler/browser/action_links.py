"""Finds the action links of a page that is open in the browser."""

from contextlib import suppress

import msgspec
from playwright.async_api import Error
from selectolax.lexbor import LexborHTMLParser

from crawler.actions.markup import find_link_evidence
from crawler.browser.tab import Tab

_MAX_LINKS = 1000
_MAX_HTML_LENGTH = 4000
_GET_LINK_ELEMENTS = f"""urls => [...document.links]
    .map(link => [link.href.split('#')[0], link])
    .filter(([url]) => urls.includes(url))
    .slice(0, {_MAX_LINKS})
    .map(([url, link]) => [url, link.outerHTML.slice(0, {_MAX_HTML_LENGTH})])"""


async def find_action_links(tab: Tab, urls: list[str]) -> set[str]:
    """Return those of `urls` that any link element marks as an action, or all if the page cannot be inspected."""
    with suppress(Error, msgspec.ValidationError):
        links = msgspec.convert(await tab.evaluate_script(_GET_LINK_ELEMENTS, urls), list[tuple[str, str]])
        return {url for url, html in links[:_MAX_LINKS] if url in urls and _is_action(url, html)}
    return set(urls)


def _is_action(url: str, html: str) -> bool:
    node = LexborHTMLParser(html[:_MAX_HTML_LENGTH]).css_first("a, area")
    return node is not None and find_link_evidence(node, url, signed_in=True, is_same_site=True) is not None
