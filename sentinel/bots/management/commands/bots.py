import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from django.core.management.base import CommandError, CommandParser

from crawler import limits
from sentinel.accounts.administrator import get_local_administrator
from sentinel.bots import services
from sentinel.bots.analyzer import LogFile, analyze_logs
from sentinel.bots.exceptions import AnalysisDeletedError, InvalidLogInputError
from sentinel.bots.models import Analysis
from sentinel.bots.reports import CRAWLERS
from sentinel.bots.scoring.robots_policies import ALL_SITES, decode_robots
from sentinel.bots.services import create_analysis, parse_site_name
from sentinel.bots.uploads import send_heartbeats
from sentinel.core.formatting import format_count
from sentinel.core.management import SentinelCommand
from sentinel.crawls.management.utils import find_crawl
from sentinel.reports.exporters import EXPORTERS, print_rows
from sentinel.reports.pagination import stream_rows


class Command(SentinelCommand):
    help = "Score the crawlers in access logs against robots.txt."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "logs", nargs="+", metavar="LOG", help="Plain or gzipped, in any order. - is standard input."
        )
        parser.add_argument(
            "--robots",
            action="append",
            default=[],
            metavar="FILE",
            help="The site's robots.txt. For logs of several sites, repeat it as example.com=FILE.",
        )
        parser.add_argument(
            "--crawl", metavar="ID", help="Join the hits to this crawl. Without --robots, its site's is fetched."
        )
        parser.add_argument("--site", metavar="HOST", help="Exclude the lines of other virtual hosts.")
        parser.add_argument("--verify", action="store_true", help="Check search engines by reverse DNS.")
        parser.add_argument("--format", type=str.lower, choices=EXPORTERS, default="csv", help="Default: csv.")

    def handle(self, *args: Any, **arguments: Any) -> None:
        try:
            analysis = _run_analysis(arguments)
        except InvalidLogInputError as error:
            raise CommandError(str(error), returncode=2) from None
        except OSError as error:
            raise CommandError(f"{error.filename} cannot be read: {error.strerror}.", returncode=2) from None
        except AnalysisDeletedError:
            raise CommandError("The analysis was deleted while its logs were being read.") from None
        print_rows(CRAWLERS.columns, stream_rows(CRAWLERS, analysis), arguments["format"])
        print(*_iter_summary_lines(analysis), sep="\n", file=sys.stderr)


def _run_analysis(arguments: dict[str, Any]) -> Analysis:
    from tqdm import tqdm

    if not arguments["robots"] and not arguments["crawl"]:
        raise InvalidLogInputError(
            "Provide the site's robots.txt with --robots FILE, or a crawl of the site with --crawl ID."
        )
    crawl = find_crawl(arguments["crawl"]) if arguments["crawl"] else None
    site = parse_site_name(arguments["site"]) if arguments["site"] else ""
    robots, names = _read_robots(arguments["robots"]), arguments["logs"]
    sizes = [0 if name == "-" else Path(name).stat().st_size for name in names]
    analysis = create_analysis(get_local_administrator(), names, robots, crawl, site, arguments["verify"])
    bar = tqdm(total=100, disable=None, leave=False, bar_format="{desc} {bar} {n}%")

    def show_progress(analysis: Analysis) -> None:
        bar.n = analysis.percent
        bar.set_description_str(f"{analysis.step}: {analysis.lines:,} lines")

    try:
        with bar, send_heartbeats(analysis.pk):
            analyze_logs(analysis, _open_logs(names, sizes), show_progress)
    except BaseException:
        services.delete_analysis(analysis)
        raise
    return analysis


def _read_robots(values: list[str]) -> dict[str, str]:
    texts = {}
    for value in values:
        raw_site, _, name = value.partition("=") if "=" in value and not Path(value).exists() else ("", "", value)
        if (site := parse_site_name(raw_site) if raw_site else ALL_SITES) in texts:
            raise InvalidLogInputError(
                "Two robots.txt files are given for one site. Name each one's site, as example.com=FILE."
            )
        with Path(name).expanduser().open("rb") as file:
            texts[site] = decode_robots(file.read(limits.ROBOTS_BYTES + 1), name)
    return texts


def _open_logs(names: list[str], sizes: list[int]) -> Iterator[LogFile]:
    for name, size in zip(names, sizes, strict=True):
        with cast(io.BufferedReader, sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            yield LogFile(name, file, size / (sum(sizes) or 1), size)


def _iter_summary_lines(analysis: Analysis) -> Iterator[str]:
    lines, crawlers = format_count(analysis.lines, "line"), format_count(analysis.scores.count(), "crawler")
    yield f"Read {lines}: {analysis.by_people:,} by people, {analysis.by_bots:,} by {crawlers}."
    yield from analysis.notes
    if analysis.unreadable:
        yield f"{format_count(analysis.unreadable, 'unreadable line')}, such as:"
        yield from (f"  {sample['file']}:{sample['line']}: {sample['text']}" for sample in analysis.samples)
    if not analysis.verify:
        yield "A user agent can be spoofed. --verify checks the search engines by reverse DNS."
    yield f"For more, open Bots in the web app, or run: sentinel export logs-{analysis.pk} breaches (or robots)."
