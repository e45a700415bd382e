"""Synthetic access logs with realistic long-tail distributions of pages, browsers and crawlers."""

import json
import random
import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from crawleruseragents import CRAWLER_USER_AGENTS_DATA

_SECTIONS = [f"section-{index}" for index in range(400)]
ROBOTS = "User-agent: *\nCrawl-delay: 5\nDisallow: /*?sort=\nDisallow: /*.zip$\n" + "".join(
    f"Disallow: /{section}/\n" for section in _SECTIONS[::10]
)
_START = 1_735_689_600
_REFERRERS = ["-"] * 5 + ["https://example.com/section-1/"] * 12
_REFERRERS += ["https://www.google.com/", "https://www.bing.com/", "https://chatgpt.com/"]
_BUSY_CRAWLERS = ("Googlebot/2.1", "bingbot/2.0", "AhrefsBot/7.0", "GPTBot/1.2", "ClaudeBot/1.0", "SemrushBot/7~bl")
_CRAWLERS = [f"Mozilla/5.0 (compatible; {name}; +https://bots.example/about)" for name in _BUSY_CRAWLERS]
_CRAWLERS += [agent for entry in CRAWLER_USER_AGENTS_DATA[::5] for agent in entry["instances"][:1] if '"' not in agent]
_BROWSERS = [
    f"Mozilla/5.0 (Linux; Android {9 + index % 7}; SM-A{index}F) AppleWebKit/537.36 (KHTML, like Gecko) "
    f"Chrome/{100 + index % 37}.0.0.0 Mobile Safari/537.36"
    for index in range(30_000)
]


class LogRecord(NamedTuple):
    address: str
    timestamp: float
    target: str
    status: int
    size: int
    referrer: str
    agent: str


def generate_records(day: int, count: int) -> Iterator[LogRecord]:
    """Yield `count` records for `day`: 40% are from crawlers, and 10% request a unique URL."""
    rng = random.Random(day)

    def choose_agents(agents: list[str], power: float) -> Iterator[str]:
        weights = list(accumulate(rank**-power for rank in range(1, len(agents) + 1)))
        return iter(rng.choices(agents, cum_weights=weights, k=count))

    crawlers, browsers = choose_agents(_CRAWLERS, 1.4), choose_agents(_BROWSERS, 1)
    for index in range(count):
        bits, is_bot = rng.getrandbits(32), rng.random() < 0.4
        page = int(200_000 * rng.random() ** (1 if is_bot else 4))
        query = f"?ref={day}-{index}" if bits % 10 == 0 else "?sort=price" if bits % 101 == 1 else ""
        yield LogRecord(
            f"198.51.{bits & 255}.{bits >> 24}",
            _START + 86_400 * (day + index / count),
            f"/{_SECTIONS[page % 400]}/article-{page}.html{query}",
            404 if page % 50 == 7 else 200,
            bits % 90_000,
            "-" if is_bot else _REFERRERS[bits % 19 + 1],
            next(crawlers if is_bot else browsers),
        )


def format_combined(record: LogRecord) -> str:
    address, timestamp, target, status, size, referrer, agent = record
    time_text = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(timestamp))
    return f'{address} - - [{time_text}] "GET {target} HTTP/1.1" {status} {size} "{referrer}" "{agent}"\n'


def format_caddy(record: LogRecord) -> str:
    headers = {
        "User-Agent": [record.agent],
        "Referer": [record.referrer],
        "Accept": ["*/*"],
        "Accept-Encoding": ["gzip"],
    }
    request = {"client_ip": record.address, "method": "GET", "host": "example.com", "uri": record.target}
    response = {"size": record.size, "status": record.status, "resp_headers": {"Content-Type": ["text/html"]}}
    return (
        json.dumps({"level": "info", "ts": record.timestamp, "request": request | {"headers": headers}} | response)
        + "\n"
    )


def format_iis(record: LogRecord) -> str:
    address, timestamp, target, status, size, referrer, agent = record
    stem, _, query = target.partition("?")
    time_text = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(timestamp))
    return f"{time_text} GET {stem} {query or '-'} {address} {agent.replace(' ', '+')} {referrer} {status} {size}\n"


_IIS_FIELDS = "date time cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Referer) sc-status sc-bytes"
FORMATS: dict[str, tuple[str, Callable[[LogRecord], str]]] = {  # (header, formatter)
    "combined": ("", format_combined),
    "Caddy JSON": ("", format_caddy),
    "W3C extended": (f"#Fields: {_IIS_FIELDS}\n", format_iis),
}
