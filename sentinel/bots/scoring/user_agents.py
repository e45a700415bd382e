"""Detect and name crawlers by their User-Agent header."""

import re
from dataclasses import dataclass

from crawler.robots import get_product_token
from crawler.text import sanitize_text
from sentinel.bots.scoring import user_agent_index

UNLISTED = "unlisted"
MAX_AGENT_LENGTH = 600
_MAX_NAME_LENGTH = 60
_LIBRARY_TAGS = {"http-library", "browser-automation"}  # A crawler may also name its HTTP library.
_LINK = re.compile(r"(?:https?://|www\.)[^\s;)]+|(?<![\w.+-])[\w.+-]+@[\w.-]+")
_WORD = re.compile(r"[A-Za-z][\w.!-]*", re.ASCII)
_NAME_START, _NAME_END = re.compile(r"[\w-]*$", re.ASCII), re.compile(r"[\w-]*", re.ASCII)
_BROWSER = re.compile(
    r"Mozilla|Opera|Lynx|w3m|E?Links|Dillo|NetSurf|UCWEB|Dalvik|(Mobile)?Safari|AppleCoreMedia|.* CFNetwork/", re.I
)
_COMPATIBLE = re.compile(r"compatible; ?(?!MSIE|Konqueror|Windows|Linux|Mozilla|https?:)([A-Za-z][\w.!-]*)", re.ASCII)
_BOT_PRODUCT_TOKEN = re.compile(r"(?<![\w.-])([a-z][\w.-]*?(?:bot|crawler|spider)[\w-]*)/\d", re.I | re.ASCII)


@dataclass(frozen=True)
class CrawlerInfo:
    name: str  # as spelled in the user agent
    kind: str = UNLISTED  # the list's tag
    url: str = ""
    description: str = ""

    @property
    def token(self) -> str:
        """The product token that selects the robots.txt group."""
        return get_product_token(self.name)


def detect_crawler(agent: str) -> CrawlerInfo | None:
    """Return the crawler that `agent` identifies, or None for a browser or a user agent without a name."""
    agent = agent[:MAX_AGENT_LENGTH].replace("\\x22", " ").strip(" '\"")
    if not (matches := list(user_agent_index.iter_matches(agent))):
        name = _extract_declared_name(agent)
        return CrawlerInfo(name) if name else None
    links = [link.span() for link in _LINK.finditer(agent)]

    def is_in_link(match: re.Match[str]) -> bool:
        return any(start <= match.start() < end for start, end in links)

    def get_sort_key(pair: tuple[re.Match[str], user_agent_index.Entry]) -> tuple[bool, bool, int, int]:
        match, entry = pair
        return bool(_LIBRARY_TAGS & set(entry["tags"])), is_in_link(match), match.start(), -match.end()

    match, entry = min(matches, key=get_sort_key)
    name = (is_in_link(match) and _extract_declared_name(agent)) or _expand_matched_name(match)
    kind = "ai-crawler" if "ai-crawler" in entry["tags"] else entry["tags"][0]
    return CrawlerInfo(name, kind, entry.get("url") or "", entry.get("description") or "")


def is_unnamed(agent: str) -> bool:
    return not _WORD.search(agent)


def _extract_declared_name(agent: str) -> str:
    lower, is_browser = agent.lower(), _BROWSER.match(agent)
    if is_browser and not any(hint in lower for hint in ("bot", "crawler", "spider", "compatible")):
        return ""
    stripped_agent = _LINK.sub("", agent)
    if declared := _BOT_PRODUCT_TOKEN.search(stripped_agent) or _COMPATIBLE.search(stripped_agent):
        return declared[1][:_MAX_NAME_LENGTH]
    first = None if is_browser else _WORD.search(stripped_agent)
    return first[0][:_MAX_NAME_LENGTH] if first else ""


def _expand_matched_name(match: re.Match[str]) -> str:
    """Expand `match` to the full name, such as `Baiduspider` to `Baiduspider-render`."""
    agent, matched = match.string, match[0]
    before = _NAME_START.search(agent[: match.start()]) if matched[0].isalnum() else None
    after = _NAME_END.match(agent, match.end()) if matched[-1].isalnum() else None
    expanded = f"{before[0] if before else ''}{matched}{after[0] if after else ''}"
    name = re.split(r"[/;(),]", re.sub(r"^\W*(https?://)?", "", expanded))[0]
    return sanitize_text(name).strip(" -")[:_MAX_NAME_LENGTH]
