"""The known response of each URL: the input against which redirect rules and replacement URLs are evaluated."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Self
from urllib.parse import unquote

from crawler import limits
from crawler.records import LinkFlags, Verdict
from sentinel.crawls.models import Crawl
from sentinel.crawls.store.links import iter_outlinks
from sentinel.repairs.models import UrlCheck
from sentinel.repairs.rule_matching import get_url_path_key


class KnownResponse(NamedTuple):
    url: str
    verdict: str
    location: str = ""  # of a redirect


def normalize_url(url: str) -> str:
    """Return `url` without its fragment and percent-encoding, so that equivalent spellings compare equal."""
    return unquote(url.partition("#")[0], "latin-1")


class SiteResponses:
    """A site's responses without the rules under evaluation.

    Responses are loaded by path key on first use, as rules concern few of a large site's URLs. `load_paths` loads those
    of many URLs at once.

    To evaluate rules for a planned site, call `remove_urls` with the URLs that the plan vacates and then `add_urls`
    with those that it creates.
    """

    def __init__(self, site_url: str, load_responses: Callable[[set[str]], Iterable[KnownResponse]]) -> None:
        """`load_responses` takes path keys, and returns the responses of all URLs that have one of them."""
        self.site_url, self._load_responses = site_url, load_responses
        self._responses: dict[str, KnownResponse] = {}
        self._keys_by_path: dict[str, list[str]] = {}  # the keys in `_responses`, of each loaded path key
        self.directly_checked_urls: set[str] = set()  # those known from a UrlCheck and not from the crawl

    @classmethod
    def from_crawl(cls, crawl: Crawl, target_urls: Iterable[str] = ()) -> Self:
        """Return the responses of `crawl` and its direct checks. Meta refreshes are read for `target_urls` only."""
        from sentinel.repairs.path_index import PathIndex  # Lazy: it imports NumPy.

        pages = {url.partition("#")[0] for url in target_urls}
        site = cls(crawl.url, partial(_load_crawled_responses, crawl, PathIndex(crawl).find_candidates, pages))
        checks = list(UrlCheck.objects.filter(crawl=crawl).order_by("pk").values_list("url", "verdict", "location"))
        site.load_paths([*pages, *(check[0] for check in checks)])
        latest_checks = {check[0]: KnownResponse(*check) for check in checks if not site.is_checked(check[0])}
        site.update(latest_checks.values())
        site.directly_checked_urls = set(latest_checks)
        return site

    def load_paths(self, urls: Iterable[str]) -> None:
        """Load the responses that share a path key with one of `urls`, and those that they redirect to."""
        while path_keys := {key for key in map(get_url_path_key, urls) if key not in self._keys_by_path}:
            self._keys_by_path |= {key: [] for key in path_keys}
            responses = list(self._load_responses(path_keys))
            self._add_responses(responses, replace=False)
            urls = [response.location for response in responses if response.location]

    def list_same_path_responses(self, urls: Iterable[str]) -> list[KnownResponse]:
        """Return the responses of the URLs that a rule for the path of one of `urls` could match."""
        self.load_paths(urls := list(urls))
        path_keys = dict.fromkeys(map(get_url_path_key, urls))
        return [self._responses[key] for path_key in path_keys for key in self._keys_by_path[path_key]]

    def update(self, responses: Iterable[KnownResponse], *, replace: bool = False) -> None:
        """Add `responses`. Unless `replace`, of two spellings of one URL the one that responds with content is kept."""
        responses = list(responses)
        self.load_paths(response.url for response in responses)
        self._add_responses(responses, replace=replace)

    def remove_urls(self, urls: Iterable[str]) -> None:
        self.update((KnownResponse(url, Verdict.BROKEN) for url in urls), replace=True)

    def add_urls(self, urls: Iterable[str]) -> None:
        self.update(KnownResponse(url, Verdict.OK) for url in urls)

    def get_response(self, url: str) -> KnownResponse:
        if (key := normalize_url(url)) not in self._responses:
            self.load_paths([url])
        return self._responses.get(key) or KnownResponse(url, Verdict.PENDING)

    def is_checked(self, url: str) -> bool:
        return self.get_response(url).verdict not in (Verdict.PENDING, Verdict.SKIPPED)

    def follow_redirects(self, url: str) -> list[KnownResponse]:
        """Return the responses from `url` on. The last one still has a `location` if the chain loops."""
        chain = [self.get_response(url)]
        while chain[-1].location and len(chain) <= limits.REDIRECTS:
            chain.append(self.get_response(chain[-1].location))
        return chain

    def is_dead(self, url: str) -> bool:
        final = self.follow_redirects(url)[-1]
        return final.verdict == Verdict.BROKEN or bool(final.location)

    def _add_responses(self, responses: list[KnownResponse], *, replace: bool) -> None:
        for response in responses:
            if (known := self._responses.get(key := normalize_url(response.url))) is None:
                self._keys_by_path[get_url_path_key(response.url)].append(key)
            if known is None or replace or known.verdict != Verdict.OK:
                self._responses[key] = response


def _load_crawled_responses(
    crawl: Crawl, find_candidates: Callable[[set[str]], list[int]], refresh_sources: set[str], path_keys: set[str]
) -> Iterable[KnownResponse]:
    """Return the responses with `path_keys`. Of `refresh_sources`, a meta refresh to a broken URL is a redirect."""
    from sentinel.maps.node_ids import get_url_rows  # Lazy: it imports NumPy.

    rows = get_url_rows(crawl.pk, find_candidates(path_keys), "url", "verdict")
    responses = {
        index: KnownResponse(**row) for index, row in sorted(rows.items()) if get_url_path_key(row["url"]) in path_keys
    }
    sources = [
        index for index, row in responses.items() if row.verdict == Verdict.REDIRECT or row.url in refresh_sources
    ]
    links = [link for link in iter_outlinks(crawl, sources) if link.role & (LinkFlags.REDIRECT | LinkFlags.REFRESH)]
    targets = get_url_rows(crawl.pk, {link.target for link in links}, "url", "verdict")
    for link in links:
        target = targets.get(link.target)
        if target and (link.role & LinkFlags.REDIRECT or target["verdict"] == Verdict.BROKEN):
            responses[link.source] = KnownResponse(responses[link.source].url, Verdict.REDIRECT, target["url"])
    return responses.values()
