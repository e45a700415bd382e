"""The census of one site: one visit without a consent choice and, if it has a banner, one visit per choice."""

import asyncio
import random
from contextlib import suppress
from functools import partial

from crawler import limits
from crawler.actions.urls import find_url_evidence
from crawler.browser.action_links import find_action_links
from crawler.browser.chromium import Chromium
from crawler.browser.observer import open_observer
from crawler.browser.records import DEEP_LINK_COUNT, CensusMethod, ConsentChoice, SiteFindings
from crawler.browser.tab import Tab, retry_on_browser_crash
from crawler.exceptions import FetchError, LimitExceededError
from crawler.http.fetcher import Fetcher
from crawler.http.rate_limits import get_rate_limit_key
from crawler.survey.reachability import find_reachable_url
from crawler.survey.traversal import is_possible_page

_MAX_CANDIDATE_LINKS = 50
_SITE_TIMEOUT_MINUTES = 15


async def inspect_site(
    chromium: Chromium, fetcher: Fetcher, start_urls: list[str], method: CensusMethod
) -> SiteFindings:
    """Visit the first reachable URL in `start_urls`. Raise LimitExceededError if the home page cannot be loaded."""
    for url in start_urls:
        fetcher.actions.allow_url(url)
    await fetcher.bandwidth.wait_for_capacity()  # Other sites' downloads must not count against this site's timeout.
    try:
        async with asyncio.timeout(_SITE_TIMEOUT_MINUTES * 60):
            site = _SiteInspector(chromium, fetcher, method, await find_reachable_url(fetcher, start_urls))
            findings = await retry_on_browser_crash(site.visit_without_choice)
            for choice in (ConsentChoice.REJECT, ConsentChoice.ACCEPT) if findings.banner else ():
                with suppress(LimitExceededError):
                    await retry_on_browser_crash(partial(site.visit_with_choice, choice, findings))
            return findings
    except FetchError as error:
        raise LimitExceededError(error.reason) from error
    except TimeoutError:
        raise LimitExceededError(f"The visit timed out after {_SITE_TIMEOUT_MINUTES} minutes.") from None


class _SiteInspector:
    def __init__(self, chromium: Chromium, fetcher: Fetcher, method: CensusMethod, url: str) -> None:
        self._chromium, self._fetcher, self._method, self._url = chromium, fetcher, method, url
        self._signals = ["DNT"] * method.dnt + ["Sec-GPC"] * method.gpc

    async def visit_without_choice(self) -> SiteFindings:
        async with open_observer(self._chromium, self._fetcher, self._signals) as observer:
            home = await observer.open_page(self._url)
            findings = SiteFindings(observer.tab.page.url.partition("#")[0], home.title[: limits.TITLE_LENGTH])
            if self._method.consent and (banner := await observer.banners.find_banner()):
                findings.banner = banner.name
            links = (
                await self._select_links(observer.tab, home.links, findings.url) if self._method.mode == "deep" else []
            )
            findings.pages = {findings.url: ""} | {link: await observer.try_open_page(link) for link in links}
            findings.visits.append(await observer.collect_visit(ConsentChoice.NONE, findings.url))
            return findings

    async def visit_with_choice(self, choice: ConsentChoice, findings: SiteFindings) -> None:
        async with open_observer(self._chromium, self._fetcher, self._signals) as observer:
            await observer.open_page(self._url)
            banner = await observer.banners.find_banner()
            await observer.collect_visit(
                ConsentChoice.NONE, findings.url
            )  # Discard the events that preceded the consent choice.
            if banner and await observer.submit_consent_choice(banner, choice):
                for url in (url for url, error in findings.pages.items() if not error):
                    await observer.try_open_page(url)
                findings.visits.append(await observer.collect_visit(choice, findings.url))

    async def _select_links(self, tab: Tab, links: list[object], home_url: str) -> list[str]:
        """Return a random sample of `links`. It depends only on the seed, the site and `links`, not on other sites."""
        urls = {link.partition("#")[0] for link in links if isinstance(link, str)} - {home_url, self._url}
        candidates = sorted(url for url in urls if _is_site_page(url, home_url))
        random.Random(f"{self._method.seed} {get_rate_limit_key(home_url)}").shuffle(candidates)
        selected_urls: list[str] = []
        action_urls = await find_action_links(tab, candidates[:_MAX_CANDIDATE_LINKS])
        for url in candidates[:_MAX_CANDIDATE_LINKS]:
            if len(selected_urls) < DEEP_LINK_COUNT and url not in action_urls:
                with suppress(FetchError):
                    await self._fetcher.check_url(url)
                    selected_urls.append(url)
        return selected_urls


def _is_site_page(url: str, home_url: str) -> bool:
    """Return whether `url` is a page on the site of `home_url`.

    A sample needs only a few pages, so it uses the strict action rules of a signed-in crawl.
    """
    return (
        is_possible_page(url)
        and get_rate_limit_key(url) == get_rate_limit_key(home_url)
        and not find_url_evidence(url, signed_in=True)
    )
