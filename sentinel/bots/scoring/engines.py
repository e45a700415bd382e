"""Search engines and AI assistants: their crawlers, the referrers of the people they send, and their DNS names."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class SearchEngine:
    name: str
    crawlers: str  # a pattern for whole product tokens, in lower case
    referrers: str  # a pattern for whole hosts, without www.


_COUNTRY = r"(com|cat|[a-z]{2}|com?\.[a-z]{2})"
ENGINES = (
    SearchEngine(
        "Google",
        r"googlebot.*|storebot-google",
        rf"((encrypted|images|lens|news|scholar)\.)?google\.{_COUNTRY}|com\.google\.android\.googlequicksearchbox",
    ),
    SearchEngine("Bing", r"bingbot|msnbot.*", r"((cn|m|global|www\d)\.)?bing\.com|copilot\.(microsoft\.)?com"),
    SearchEngine("Yahoo", r"slurp|y", rf"(([a-z]+\.)*search\.)?yahoo\.{_COUNTRY}"),
    SearchEngine("Baidu", r"baiduspider.*", r"((m|wap|image)\.)?baidu\.com"),
    SearchEngine(
        "Yandex", r"yandex(bot|images|video|mobilebot|renderresourcesbot)?", rf"(m\.)?yandex\.{_COUNTRY}|ya\.ru"
    ),
    SearchEngine(
        "DuckDuckGo", r"duckduckbot.*|duckassistbot", r"((html|lite|safe|start|noai)\.)?duckduckgo\.com|duck\.ai"
    ),
    SearchEngine("Naver", r"yeti", r"(m\.)?search\.naver\.com"),
    SearchEngine("Seznam", r"seznambot", r"search\.seznam\.cz"),
    SearchEngine("Sogou", r"sogou", r"((m|wap)\.)?sogou\.com"),
    SearchEngine("Petal", r"petalbot", r"petalsearch\.com"),
    SearchEngine("Qwant", r"qwant(ify|bot).*", r"(lite\.)?qwant\.com"),
    SearchEngine("Mojeek", r"mojeekbot", r"mojeek\.(com|co\.uk)"),
    SearchEngine("Brave", r"bravebot", r"search\.brave\.com"),
    SearchEngine("Kagi", r"kagibot", r"kagi\.com"),
    SearchEngine(
        "ChatGPT", r"gptbot|oai-searchbot|chatgpt-user", r"chatgpt\.com|chat\.openai\.com|com\.openai\.chatgpt"
    ),
    SearchEngine("Claude", r"claude(bot|-user|-searchbot|-web)|anthropic-ai", r"claude\.(ai|com)"),
    SearchEngine("Perplexity", r"perplexity(bot|-?user)", r"perplexity\.(ai|com)|ai\.perplexity\.app\.android"),
    SearchEngine("Gemini", r"gemini-.*|google-(extended|notebooklm)", r"(gemini|bard|notebooklm)\.google\.com"),
    SearchEngine("Meta AI", r"meta-(externalagent|externalfetcher|webindexer)", r"meta\.ai"),
    SearchEngine("Mistral", r"mistralai-.*", r"chat\.mistral\.ai"),
    SearchEngine("DeepSeek", r"deepseekbot", r"chat\.deepseek\.com"),
    SearchEngine("You.com", r"youbot", r"you\.com"),
    SearchEngine("Phind", r"phindbot", r"phind\.com"),
)

# The documented reverse-DNS domains of each operator. Anyone can rent a name under googleusercontent.com.
_DOMAINS = {
    r"googlebot.*|googleother.*|google-inspectiontool|(storebot|adsbot|mediapartners)-google.*": (
        "googlebot.com",
        "google.com",
    ),
    r"bingbot|msnbot.*|adidxbot|bingpreview": ("search.msn.com",),
    r"slurp": ("crawl.yahoo.net",),
    r"baiduspider.*": ("baidu.com", "baidu.jp"),
    r"yandex.*": ("yandex.ru", "yandex.net", "yandex.com"),
    r"applebot": ("applebot.apple.com",),
    r"amazonbot": ("crawl.amazonbot.amazon",),
    r"petalbot": ("petalsearch.com", "aspiegel.com"),
}
# The robots.txt group that a crawler is documented to obey when no group names it.
_FALLBACK_TOKENS = {r"googlebot-.*|applebot": "googlebot", r"yandex.+": "yandex", r"baiduspider-.*": "baiduspider"}
_REFERRER_HOST = re.compile(r"(?:[a-z-]+://)?(?:www\.)?([a-z0-9.-]+)(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)


def get_engine_name(token: str) -> str:
    return next((engine.name for engine in ENGINES if re.fullmatch(engine.crawlers, token)), "")


def get_operator_domains(token: str) -> tuple[str, ...]:
    return next((domains for tokens, domains in _DOMAINS.items() if re.fullmatch(tokens, token)), ())


def get_fallback_token(token: str) -> str:
    return next((name for tokens, name in _FALLBACK_TOKENS.items() if re.fullmatch(tokens, token)), "")


@lru_cache(maxsize=1 << 12)
def get_referring_engine(referrer: str) -> str:
    host = _REFERRER_HOST.match(referrer)
    return _get_engine_for_host(host[1]) if host else ""


@lru_cache(maxsize=1 << 12)
def _get_engine_for_host(host: str) -> str:
    return next((engine.name for engine in ENGINES if re.fullmatch(engine.referrers, host.lower())), "")
