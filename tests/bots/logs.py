"""Sample log lines, and helpers to read and score them."""

import io
import time

from sentinel.bots.analyzer import LogFile, analyze_logs
from sentinel.bots.logs.reader import LogReader
from sentinel.bots.services import create_analysis

NOON = 1_728_561_600  # 10 October 2024, UTC
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
BINGBOT = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"
GPTBOT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)"
AHREFS = "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
VISITOR = "203.0.113.77"
ROBOTS = "User-agent: *\nCrawl-delay: 10\nDisallow: /private/\nDisallow: /tmp/\nAllow: /private/open\n"


def format_log_line(agent=GOOGLEBOT, target="/", at=0, status=200, referrer="-", host="", address=VISITOR, size=100):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(NOON + at))
    start = f"{host} {address}".strip()
    return f'{start} - - [{stamp}] "GET {target} HTTP/1.1" {status} {size} "{referrer}" "{agent}"\n'


def open_log(content):
    content = content if isinstance(content, bytes) else "".join(content).encode()
    return io.BufferedReader(io.BytesIO(content))


def read_log(content):
    """Return the records in `content`, and the reader with its counts."""
    reader = LogReader()
    return [request for block in reader.read_requests("access.log", open_log(content)) for request in block], reader


def run_analysis(owner, *logs, robots=ROBOTS, crawl=None, site="", resolver=None):
    names = [f"access.log.{number}" for number in range(len(logs))]
    texts = {"": robots} if isinstance(robots, str) else robots
    analysis = create_analysis(owner, names, texts, crawl, site, verify=resolver is not None)
    files = [LogFile(name, open_log(log), 0, 0) for name, log in zip(names, logs, strict=True)]
    analyze_logs(analysis, files, resolver=resolver)
    analysis.refresh_from_db()
    return analysis
