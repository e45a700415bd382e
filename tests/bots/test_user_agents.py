import re

import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from sentinel.bots.scoring import user_agent_index
from sentinel.bots.scoring.engines import get_engine_name, get_referring_engine
from sentinel.bots.scoring.user_agents import detect_crawler
from tests.bots.logs import BINGBOT, FIREFOX, GOOGLEBOT, GPTBOT

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"


@pytest.mark.parametrize(
    ("agent", "name", "engine"),
    [
        (GOOGLEBOT, "Googlebot", "Google"),
        (f"Mozilla/5.0 (Linux; Android 6.0.1) {WEBKIT} Chrome/120.0 {GOOGLEBOT[12:]}", "Googlebot", "Google"),
        ("Googlebot-Image/1.0", "Googlebot-Image", "Google"),
        (BINGBOT, "bingbot", "Bing"),
        (BINGBOT.replace("bingbot/", "Bingbot/"), "Bingbot", "Bing"),
        (BINGBOT.replace("bingbot/", "adidxbot/"), "adidxbot", ""),
        ("Mozilla/5.0 (compatible; Yahoo! Slurp; http://help.yahoo.com/help/us/ysearch/slurp)", "Slurp", "Yahoo"),
        ("Mozilla/5.0 (compatible; Baiduspider-render/2.0)", "Baiduspider-render", "Baidu"),
        ("Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)", "YandexBot", "Yandex"),
        ("DuckDuckBot/1.1; (+http://duckduckgo.com/duckduckbot.html)", "DuckDuckBot", "DuckDuckGo"),
        (GPTBOT, "GPTBot", "ChatGPT"),
        (f"Mozilla/5.0 {WEBKIT[:-1]}; compatible; ClaudeBot/1.0; +claudebot@anthropic.com)", "ClaudeBot", "Claude"),
        (f"Mozilla/5.0 {WEBKIT[:-1]}; compatible; PerplexityBot/1.0)", "PerplexityBot", "Perplexity"),
        (f"Mozilla/5.0 {WEBKIT} HeadlessChrome/120.0 (compatible; AhrefsBot/7.0)", "AhrefsBot", ""),
        ("python-requests/2.32", "python-requests", ""),
        ("VortexSentinel/1.0", "VortexSentinel", ""),
        ("Mozilla/5.0 (compatible; Newcomer/0.1; +https://new.example/)", "Newcomer", ""),
        (f"Mozilla/5.0 {WEBKIT} Chrome/120.0 Safari/537.36 QuietSpider/2", "QuietSpider", ""),
    ],
)
def test_detect_crawler_returns_product_token(agent, name, engine):
    crawler = detect_crawler(agent)
    assert crawler.name == name
    assert get_engine_name(crawler.token) == engine


@pytest.mark.parametrize(
    "agent",
    [
        FIREFOX,
        f"Mozilla/5.0 (Linux; Android 9; CUBOT X19) {WEBKIT} Chrome/120.0.0.0 Mobile Safari/537.36",
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0)",
        "Opera/9.80 (Android; Opera Mini/36.2) Presto/2.12.423 Version/12.16",
        "Lynx/2.9.0 libwww-FM/2.14",
        "-",
        "",
    ],
)
def test_detect_crawler_browser_returns_none(agent):
    assert detect_crawler(agent) is None


def test_detect_crawler_listed_examples_have_names():
    examples = [agent for entry in CRAWLER_USER_AGENTS_DATA for agent in entry["instances"]]
    assert [agent for agent in examples if not detect_crawler(agent).name] == []


def test_user_agent_index_matches_linear_scan():
    patterns = [re.compile(entry["pattern"]) for entry in CRAWLER_USER_AGENTS_DATA]
    for agent in (agent for entry in CRAWLER_USER_AGENTS_DATA for agent in entry["instances"][:1]):
        expected = {pattern.pattern for pattern in patterns if pattern.search(agent)}
        assert {entry["pattern"] for _, entry in user_agent_index.iter_matches(agent)} == expected


@pytest.mark.parametrize(
    ("referrer", "engine"),
    [
        ("https://www.google.com/", "Google"),
        ("https://www.google.co.uk/url?q=x", "Google"),
        ("HTTPS://WWW.GOOGLE.DE", "Google"),
        ("android-app://com.google.android.googlequicksearchbox/", "Google"),
        ("https://cn.bing.com/search?q=x", "Bing"),
        ("https://r.search.yahoo.com/_ylt=x", "Yahoo"),
        ("https://search.yahoo.co.jp/", "Yahoo"),
        ("https://m.baidu.com/s?wd=x", "Baidu"),
        ("https://yandex.com.tr/", "Yandex"),
        ("https://duckduckgo.com/", "DuckDuckGo"),
        ("https://chatgpt.com/", "ChatGPT"),
        ("https://www.perplexity.ai/search/x", "Perplexity"),
        ("https://claude.ai/", "Claude"),
        ("https://gemini.google.com/", "Gemini"),
        ("https://copilot.microsoft.com/", "Bing"),
        ("https://mail.google.com/", ""),
        ("https://mail.yahoo.com/", ""),
        ("https://google.com.evil.example/", ""),
        ("https://notgoogle.com/", ""),
        ("https://example.com/?from=https://www.google.com/", ""),
        ("-", ""),
    ],
)
def test_referring_engine_is_detected_from_referrer(referrer, engine):
    assert get_referring_engine(referrer) == engine
