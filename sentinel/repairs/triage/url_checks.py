"""Requests replacement URLs that the crawl did not check, and stores the results."""

from collections.abc import Iterable
from contextlib import suppress

from crawler.exceptions import CrawlStartError
from crawler.records import FetchResult, Verdict
from crawler.scope import Scope
from crawler.urls import is_http_url
from sentinel.crawls.follow_up import Chain, build_follow_up_config, check_urls
from sentinel.crawls.models import Crawl
from sentinel.repairs.models import UrlCheck
from sentinel.repairs.site_responses import KnownResponse, SiteResponses

_TIMEOUT = 20  # seconds for all requests of one call, as a user is waiting


def check_unknown_urls(crawl: Crawl, site: SiteResponses, urls: Iterable[str], *, refresh: bool = False) -> None:
    """Request those of `urls` whose final response `site` lacks, and add each conclusive result to `site`.

    Requests obey the crawl's rate, robots.txt, exclusions and network policy. With `refresh`, URLs that an earlier call
    checked are requested again.
    """
    site.load_paths(urls := list(urls))
    unknown_urls = []
    for url in urls:
        chain_urls = [response.url.partition("#")[0] for response in site.follow_redirects(url)]
        stale_urls = [hop for hop in chain_urls if refresh and hop in site.directly_checked_urls]
        if stale_urls or (is_http_url(chain_urls[-1]) and not site.is_checked(chain_urls[-1])):
            unknown_urls.append(stale_urls[0] if stale_urls else chain_urls[-1])
    if not unknown_urls:
        return
    scope, chains = Scope(crawl.url, crawl.public_options), list[Chain]()
    with suppress(CrawlStartError):
        # The login is erased, and an anonymous client gets other content.
        config = build_follow_up_config(crawl, crawl.public_options, external_only=crawl.signed_in)
        if not any(map(scope.is_internal, unknown_urls)):
            config.start_urls = []  # External URLs can be checked while the site is down.
        check_urls(crawl, config, unknown_urls, chains.extend, _TIMEOUT)
    responses = [
        KnownResponse(url, result.verdict.value, (result.location or "").partition("#")[0])
        for chain in chains
        for url, result in chain
        if _is_conclusive(result, scope.is_internal(url))
    ]
    site.remove_urls(response.url for response in responses)  # so that `update` replaces an earlier success
    site.update(responses)
    UrlCheck.objects.bulk_create(UrlCheck(crawl=crawl, **response._asdict()) for response in responses)


def _is_conclusive(outcome: FetchResult, is_internal: bool) -> bool:
    """An outage of the crawled site or a server error does not show whether a URL exists."""
    if outcome.verdict is Verdict.BROKEN:
        return outcome.status < 500 if outcome.status else not is_internal
    return outcome.verdict is not Verdict.SKIPPED
