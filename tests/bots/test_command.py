import gzip
import subprocess

import pytest

from sentinel.bots.models import Analysis
from tests.bots.logs import BINGBOT, FIREFOX, ROBOTS, format_log_line
from tests.support.mock_server import build_html
from tests.support.static_sites import NGINX, run_nginx


@pytest.fixture
def robots(tmp_path):
    (path := tmp_path / "robots.txt").write_text(ROBOTS)
    return path


def test_bots_command_prints_crawlers_worst_first(cli, tmp_path, robots):
    (tmp_path / "access.log").write_text(
        format_log_line(BINGBOT, "/tmp/", 10) + format_log_line(FIREFOX, referrer="https://bing.com/")
    )
    (tmp_path / "access.log.1.gz").write_bytes(gzip.compress((format_log_line() + format_log_line(BINGBOT)).encode()))
    rows = cli.read_records("bots", *sorted(tmp_path.glob("access.*")), "--robots", robots)
    fields = ("agent", "content", "access", "effective", "crawled", "referred")
    assert [[row[name] for name in fields] for row in rows] == [
        ["bingbot", 0.5, 0.5, 0.5, 2, 1],
        ["Googlebot", 0, None, 0, 1, 0],
    ]
    [violation] = cli.read_records("export", f"logs-{Analysis.objects.get().pk}", "breaches")
    assert violation["agent"] == "bingbot"
    assert violation["target"] == "/tmp/"
    assert violation["at"] == "2024-10-10T12:00:10Z"


def test_bots_command_ascii_locale_succeeds(cli, tmp_path, robots):
    cli.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    (log := tmp_path / "accès.log").write_text(format_log_line(target="/tmp/é") + "é\n", "utf-8")
    assert cli.read_records("bots", log, "--robots", robots)[0]["content"] == 0.5


def test_bots_command_stdin_reports_unreadable_lines(cli, robots):
    process = cli.start("bots", "-", "--robots", f"example.com={robots}", stdin=subprocess.PIPE)
    output, errors = process.communicate(format_log_line(host="example.com") + "203.0.113.77 \x1b[31mjunk\n")
    assert output.splitlines()[1].startswith("Googlebot,")
    assert "1 unreadable line, such as:\n  -:2: [address]  [31mjunk\n" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("common.log --robots robots.txt", "common.log has no user agent field"),
        ("missing.log --robots robots.txt", "missing.log cannot be read: No such file"),
        (". --robots robots.txt", "Is a directory"),
        ("common.log --robots common.log", "has no User-agent line"),
        ("common.log", "--robots FILE"),
    ],
)
def test_bots_command_invalid_input_fails_and_stores_nothing(cli, tmp_path, monkeypatch, robots, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "common.log").write_text(format_log_line().rpartition(' "-"')[0])
    result = cli.run("bots", *arguments.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert Analysis.objects.count() == 0


@pytest.mark.skipif(not NGINX, reason="nginx is not installed.")
def test_bots_command_nginx_log_scores_own_crawler_as_compliant(cli, tmp_path):
    site, log = tmp_path / "site", tmp_path / "access.log"
    (site / "private").mkdir(parents=True)
    (site / "robots.txt").write_text(ROBOTS.replace("delay: 10", "delay: 1"))
    # The log has whole seconds, so several pages are needed to keep one late entry from shifting the median.
    names = [*(f"{number}.html" for number in range(6)), "private/secret.html", "private/open.html"]
    (site / "index.html").write_text(build_html(*names, "/tmp/x"))
    for name in names:
        (site / name).write_text(build_html("/", title=name))
    with run_nginx(site, f"access_log {log};") as url:
        crawl = cli.run("crawl", url, "--rate", "0", "--no-external").stdout.strip()
        [own_robots] = cli.read_records("bots", log, "--crawl", crawl)
    assert "/private/open.html" in log.read_text()
    assert own_robots["agent"] == "VortexSentinel"
    assert own_robots["content"] == 0
    assert own_robots["delay"] == 1
    assert own_robots["crawled"] >= 9
    assert own_robots["access"] <= 0.5
