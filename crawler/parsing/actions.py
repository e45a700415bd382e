"""Marks the links of a page whose elements show them to be actions."""

from selectolax.lexbor import LexborNode

from crawler.actions.markup import find_link_evidence
from crawler.parsing.links import LinkCollector
from crawler.records import ActionMark
from crawler.urls import get_site_key


def find_action_marks(nodes: list[LexborNode], links: LinkCollector, signed_in: bool) -> list[ActionMark]:
    """Return one mark per URL that any of the link elements `nodes` shows to be an action."""
    marks: dict[str, ActionMark] = {}
    site = get_site_key(links.url)
    for node in nodes:
        reference = (node.attrs.sget("href") or node.attrs.sget("xlink:href")).strip().partition("#")[0]
        url = links.select_spelling(links.resolve(reference)) if reference else links.url
        if url == links.url or url in marks or url not in links.indexes:
            continue
        target_site = get_site_key(url)
        is_same_site = f".{target_site}".endswith(f".{site}") or site.endswith(f".{target_site}")
        if evidence := find_link_evidence(node, url, signed_in=signed_in, is_same_site=is_same_site):
            marks[url] = ActionMark(url, evidence.type.value, evidence.reason)
    return list(marks.values())
