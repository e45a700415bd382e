"""Discovery of a crawled site's search, from its OpenSearch description or its search form."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from asgiref.sync import async_to_sync
from defusedxml import ElementTree
from selectolax.lexbor import LexborHTMLParser

from crawler.charsets import decode_html
from crawler.exceptions import InvalidOptionsError, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.parsing.forms import Form, iter_forms
from crawler.parsing.links import get_base_url
from crawler.parsing.nesting import check_nesting
from crawler.urls import resolve_url
from sentinel.crawls.models import Crawl
from sentinel.search.metasearch.fetching import UnreadablePageError, create_search_fetcher, fetch_response
from sentinel.search.metasearch.source_schema import SourceDefinition

_SOURCE_DEFAULTS = {
    "group": "Site searches",
    "more_texts": ["Next", "Next page", "More", "More results", "Older posts", "Older entries", ">", "›", "»", "→"],
}
_QUERY_NAMES = ("q", "s", "query", "search", "keys", "keyword", "keywords", "term", "searchword")
_OPENSEARCH_VALUES = {
    **{"searchTerms": "{query}", "startPage": "{page}", "startIndex": "1", "count": "20"},
    **{"language": "*", "inputEncoding": "UTF-8", "outputEncoding": "UTF-8"},
}
_DISCOVERY_TIMEOUT = 30


def find_site_search(crawl: Crawl) -> SourceDefinition:
    """Refetch the start page of `crawl` and return its search as a source. Raise UnreadablePageError on failure."""
    try:
        templates = async_to_sync(_fetch_url_templates)(create_search_fetcher(crawl, []), crawl.url)
    except (UnreadablePageError, LimitExceededError, TimeoutError) as error:
        raise UnreadablePageError(f"The start page could not be fetched. {str(error) or 'Timed out.'}") from None
    for template in templates:
        with suppress(InvalidOptionsError):
            return SourceDefinition.parse({"name": crawl.site[:90], "url": template, **_SOURCE_DEFAULTS})
    raise UnreadablePageError("The start page has no OpenSearch description and no search form that uses GET.")


async def _fetch_url_templates(fetcher: Fetcher, url: str) -> list[str]:
    async with fetcher, asyncio.timeout(_DISCOVERY_TIMEOUT):
        response = await fetch_response(fetcher, url)
        html = decode_html(response.content_type, response.body)[1]
        check_nesting(html)
        tree = LexborHTMLParser(html)
        base = get_base_url(response.url, node.attrs.get("href") if (node := tree.css_first("base[href]")) else None)
        opensearch_templates: list[str] = []
        if link := tree.css_first("link[rel~=search i][type*=opensearchdescription i][href]"):
            with suppress(UnreadablePageError, ValueError, ElementTree.ParseError):  # Fall back to the form.
                description = await fetch_response(fetcher, resolve_url(base, link.attrs.sget("href")))
                opensearch_templates += _parse_opensearch(description.url, description.body)
        return [
            *opensearch_templates,
            *(template for form in iter_forms(tree) for template in _parse_search_form(form, base)),
        ]


def _parse_opensearch(url: str, body: bytes) -> Iterator[str]:
    for element in ElementTree.fromstring(body).iterfind("{*}Url[@type='text/html']"):
        if element.get("method", "get").lower() == "get":
            endpoint, _, query = element.get("template", "").partition("?")
            pairs = (f"{parameter.get('name')}={parameter.get('value')}" for parameter in element.iterfind("{*}Param"))
            query = "&".join(filter(None, [query, *pairs]))
            template = resolve_url(url, endpoint).replace("%7B", "{").replace("%7D", "}") + f"?{query}" * bool(query)
            yield re.sub(r"\{([\w:]+)\??\}", lambda name: _OPENSEARCH_VALUES.get(name[1], ""), template)


def _parse_search_form(form: Form, base: str) -> Iterator[str]:
    inputs = [field for field in form.fields if field.tag == "input" and field.name]
    text_inputs = [field for field in inputs if field.type in ("text", "search")]
    is_search_form = any(
        "search" in form.attributes.get(name, "").lower() for name in ("role", "action", "id", "class")
    )
    names = [field.name for field in text_inputs if field.type == "search" or field.name.lower() in _QUERY_NAMES]
    names += [field.name for field in text_inputs if is_search_form]
    if not names or form.method != "get" or form.count_password_fields():
        return
    pairs = [f"{quote(names[0])}={{query}}"]
    for field in inputs:
        if field.type == "hidden" or (field.type in ("radio", "checkbox") and field.is_checked):
            pairs.append(f"{quote(field.name)}={quote(field.value, safe='')}")
    with suppress(ValueError):
        yield f"{re.split('[?#]', resolve_url(base, form.action))[0]}?{'&'.join(pairs)}"
