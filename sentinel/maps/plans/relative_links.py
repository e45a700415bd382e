"""Finds the relative links that lead elsewhere once their page is at its planned URL."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from crawler.parsing.css import extract_css_references
from crawler.parsing.links import get_base_url
from crawler.parsing.srcset import parse_srcset
from crawler.urls import get_directory_url, resolve_url
from sentinel.crawls.models import Crawl, Url, get_url_index, make_url_id
from sentinel.crawls.responses.reader import iter_responses
from sentinel.crawls.store.bulk import iter_batches
from sentinel.maps.edits.edited_graph import EditedGraph
from sentinel.maps.plans.site_plan import Action, SitePlan
from sentinel.maps.structure.builder import hash_key

_URL_ATTRIBUTES = ("href", "src", "data", "poster")
_SELECTOR = ", ".join(["style", *(f"[{name}]" for name in (*_URL_ATTRIBUTES, "srcset", "style"))])


@lru_cache(maxsize=2)
def find_displaced_links(crawl: Crawl, plan: SitePlan, graph: EditedGraph) -> dict[int, str]:
    """Return the URL that each such link would lead to, by the link's position in the unedited `graph`."""
    new_urls = {
        index: page.new_url
        for index, page in plan.changed_pages.items()
        if page.action is Action.MOVE and get_directory_url(page.url) != get_directory_url(page.new_url)
    }
    displaced_urls = {}
    for indexes in iter_batches(new_urls, 500):
        pages = Url.objects.filter(pk__in=[make_url_id(crawl.pk, index) for index in indexes])
        for url_id, response in iter_responses(crawl, pages):
            links, source = graph.links, get_url_index(url_id)
            start, end = links.starts[source : source + 2].tolist()
            hashes = plan.tree.structure.hashes[links.targets[start:end]].tolist()
            positions = dict(zip(hashes, range(start, end), strict=True))
            for url, displaced_url in _iter_displaced_urls(response.html or "", response.url, new_urls[source]):
                if (position := positions.get(hash_key(url))) is not None:
                    displaced_urls[position] = displaced_url
    return displaced_urls


def _iter_displaced_urls(html: str, page_url: str, new_page_url: str) -> Iterator[tuple[str, str]]:
    """Yield the URL of each reference in `html` at `page_url` and at `new_page_url`, if they differ."""
    tree = LexborHTMLParser(html)
    base_href = base.attributes["href"] if (base := tree.css_first("base[href]")) else None
    base_urls = [get_base_url(url, base_href) for url in (page_url, new_page_url)]
    for reference in {reference.strip() for reference in _iter_references(tree)}:
        # A reference without a path names its own page, wherever that is.
        if reference and not reference.startswith(("/", "#", "?", "http://", "https://")):
            with suppress(ValueError):
                url, displaced_url = (resolve_url(base_url, reference).partition("#")[0] for base_url in base_urls)
                if url != displaced_url:
                    yield url, displaced_url


def _iter_references(tree: LexborHTMLParser) -> Iterator[str]:
    for node in tree.css(_SELECTOR):
        attributes = node.attributes
        yield from filter(None, map(attributes.get, _URL_ATTRIBUTES))
        if srcset := attributes.get("srcset"):
            yield from parse_srcset(srcset)
        if css := node.text() if node.tag == "style" else attributes.get("style"):
            yield from (reference[0] for reference in extract_css_references(css))
