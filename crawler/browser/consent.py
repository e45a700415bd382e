"""Detects consent banners and submits a choice, using the rules of DuckDuckGo's autoconsent (MPL-2.0)."""

import asyncio
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from playwright.async_api import Error, Frame

from crawler.browser.installation import BrowserInstallation
from crawler.browser.records import ConsentChoice
from crawler.browser.tab import Tab, is_navigation_error
from crawler.urls import HTTP_SCHEMES

_MAX_STEPS = 3  # A banner may open a second one, in another frame.
_CHOICE_TIMEOUT = 30


@dataclass
class Banner:
    name: str
    frame: Frame
    is_final: bool


@dataclass
class _Rule:
    json: str
    url_pattern: re.Pattern[str]
    in_main_frame: bool
    in_other_frames: bool


@cache
def _load_rules(path: Path) -> list[_Rule]:
    rules = []
    for rule in json.loads(path.read_bytes())["autoconsent"]:
        run_context = rule.get("runContext", {})
        url_pattern = re.compile(run_context.get("urlPattern", ""))
        rules.append(
            _Rule(json.dumps(rule), url_pattern, run_context.get("main", True), run_context.get("frame", False))
        )
    return rules


class BannerHandler:
    """Injects the consent script only after a page has been observed, with only the rules that match the frame."""

    def __init__(self, tab: Tab, installation: BrowserInstallation) -> None:
        self._tab = tab
        self._find_script = (
            f"rules => {{ {installation.read_script('consent')}; return window.__sentinelBanner.find(rules) }}"
        )
        self._rules = _load_rules(installation.dist_directory / "autoconsent" / "rules.json")

    async def find_banner(self) -> Banner | None:
        banners: list[Banner] = []
        for frame in self._tab.frames:
            if frame.url.startswith(HTTP_SCHEMES) and (banner := await self._find_in_frame(frame)):
                if banner.is_final:
                    return banner
                banners.append(banner)
        return banners[0] if banners else None

    async def submit_choice(self, banner: Banner, choice: ConsentChoice) -> bool:
        """Submit `choice` to `banner`, and return whether it was accepted."""
        for _ in range(_MAX_STEPS):
            try:
                script = "choice => window.__sentinelBanner.applyChoice(choice)"
                evaluation = banner.frame.evaluate(script, choice.value)
                is_submitted = await asyncio.wait_for(evaluation, _CHOICE_TIMEOUT) is True
            except TimeoutError:
                return False
            except Error as error:  # Many sites reload, or remove the banner's frame, directly after the choice.
                is_submitted = is_navigation_error(error) or banner.frame.is_detached()
            await self._tab.wait_until_idle()
            if banner.is_final or not is_submitted:
                return is_submitted
            if (next_banner := await self.find_banner()) is None:
                return True
            banner = next_banner
        return False

    async def _find_in_frame(self, frame: Frame) -> Banner | None:
        is_main_frame = frame is self._tab.page.main_frame
        frame_rules = (rule for rule in self._rules if (rule.in_main_frame if is_main_frame else rule.in_other_frames))
        rules = ",".join(rule.json for rule in frame_rules if rule.url_pattern.search(frame.url[:500]))
        try:
            result = await self._tab.evaluate_in_frame(frame, self._find_script, f"[{rules}]")
        except Error:  # The page's scripts can break the injected script.
            return None
        return (
            Banner(str(result.get("name"))[:100], frame, bool(result.get("final")))
            if isinstance(result, dict)
            else None
        )
