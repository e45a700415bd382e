import random
import re

import pytest

from crawler.robots import RobotsFile, get_product_token
from crawler.wildcards import Wildcard


def parse_policy(text, agent="VortexSentinel/1"):
    return RobotsFile.parse(text if isinstance(text, bytes) else text.encode()).get_policy(agent)


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow: /a\nAllow: /a/b", "/a/b/c", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b/c", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow:", "/a", True),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow: /*.pdf$", "/a.pdf?x", True),
        ("Disallow: /*?order=", "/list?order=up", False),
        ("Disallow: /Case", "/case", True),
        ("Disallow: /café", "/caf%c3%a9", False),
        ("Disallow: /%7Euser", "/~user/a", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /star%2A", "/star*", False),
        ("Disallow: /star%2A", "/stars", True),
        ("Disallow: /cost$s", "/cost$s/a", False),
        ("disallow : /a # why", "/a", False),
    ],
)
def test_robots_longest_matching_rule_takes_precedence(rules, path, allowed):
    assert parse_policy(f"User-agent: *\n{rules}").is_allowed(path) is allowed


def test_robots_matching_groups_merge_and_override_wildcard():
    policy = parse_policy(
        "User-agent: *\nDisallow: /all\n\nUser-agent: other\nUser-agent: VORTEXSENTINEL/9\nDisallow: /a\n"
        "User-agent: vortex\nDisallow: /prefix\nUser-agent: vortexsentinel\nDisallow: /b"
    )
    assert [policy.is_allowed(path) for path in ("/a", "/b", "/prefix")] == [False, False, True]
    assert [str(rule) for rule in policy.rules] == ["Disallow: /a", "Disallow: /b"]


def test_robots_crawl_delay_applies_to_preceding_agents():
    text = "User-agent: slowbot\nCrawl-delay: 30\n\nUser-agent: *\nCrawl-delay: 0,5\nDisallow: /a"
    assert parse_policy(text).delay == 0.5
    assert parse_policy(text, "SlowBot").delay == 30


def test_robots_bom_invalid_bytes_and_mixed_newlines_are_parsed():
    assert not parse_policy(b"\xef\xbb\xbfUser-agent: *\r# \xe9\r\nDisallow: /a\n").is_allowed("/a")


def test_product_token_in_browser_user_agent_is_extracted():
    assert get_product_token("Mozilla/5.0 (compatible; ExampleBot/2.1; +https://example.com)") == "examplebot"


def test_wildcard_random_patterns_match_like_regex():
    rng = random.Random(1)
    for _ in range(5000):
        pattern = "".join(rng.choices("ab*", k=rng.randrange(6))) + rng.choice(["", "$"])
        text = "".join(rng.choices("ab", k=rng.randrange(7)))
        assert Wildcard(pattern).matches(text) == bool(re.match(pattern.replace("*", ".*"), text)), (pattern, text)
