import calendar
import re
import secrets
from urllib.parse import parse_qsl, quote, urlencode

import pytest

from sentinel.crawls.models import Crawl
from tests.support.cli import wait_until
from tests.support.mock_server import MockResponse, build_html
from tests.support.results import get_paths_by_verdict, get_urls_by_path, snapshot_crawl


def parse_path_numbers(request):
    return [int(number) for number in re.findall(r"-?\d+", request.path)]


def serve_calendar(request):
    year, month = parse_path_numbers(request)
    adjacent_months = [divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1)]
    hrefs = [f"/trap/{year}/{month + 1:02}" for year, month in adjacent_months]
    return build_html(*hrefs, title=f"{calendar.month_name[month]} {year}", text="No events")


def serve_query_filters(request):
    selected = parse_qsl(request.path.partition("?")[2])
    choices = [(name, value) for name in "abcdef" for value in "wxyz" if name not in dict(selected)]
    return build_html(*(f"/trap?{urlencode([*selected, choice])}" for choice in choices), "/about", text="Shoes")


def serve_path_filters(request):
    selected = request.path.split("/")[2:-1]
    return build_html(*(f"{name}/" for name in ("red", "blue", "big", "small", "new", "sale") if name not in selected))


def make_session_handler(pattern):
    return lambda request: build_html(
        *(pattern.format(name, secrets.token_hex(16)) for name in "abc"), text=request.path[:7]
    )


@pytest.mark.parametrize(
    ("entry_path", "trap", "max_request_count"),
    [
        ("/trap/", build_html("again/"), 20),
        ("/trap/", build_html(*(f"{name}/" for name in ("news", "team", "shop", "jobs", "help"))), 200),
        ("/trap/", build_html("1/"), 45),
        ("/trap/2027/01", serve_calendar, 100),
        (
            "/trap?page=1",
            lambda request: build_html(f"?page={parse_path_numbers(request)[0] + 1}", text="No results"),
            60,
        ),
        (
            "/trap?day=0",
            lambda request: build_html(*(f"?day={parse_path_numbers(request)[0] + step}" for step in (-1, 1))),
            60,
        ),
        ("/trap", serve_query_filters, 200),
        ("/trap/", serve_path_filters, 250),
        (
            "/trap/in",
            lambda request: build_html(*(f"/trap/{way}?next={quote(request.path)}" for way in ("in", "up"))),
            20,
        ),
        ("/trap/2027/01", lambda request: serve_calendar(request) + secrets.token_hex(8), 100),
        ("/trap/a", make_session_handler("/trap/{}?PHPSESSID={}"), 20),
        ("/trap/a", make_session_handler("/trap/{};jsessionid={}"), 20),
        ("/trap/a", make_session_handler("/trap/{}?visit={}"), 100),
    ],
    ids=[
        "path",
        "branching",
        "numbered",
        "calendar",
        "pages",
        "offset",
        "filters",
        "path-filters",
        "return-address",
        "request-id",
        "session",
        "path-session",
        "unknown-session",
    ],
)
def test_trap_is_skipped_and_remaining_site_is_crawled(mock_server, run_crawl, entry_path, trap, max_request_count):
    site = mock_server(
        {"/": build_html(entry_path, "/about", title="Home"), "/about": build_html("/gone"), "/trap*": trap}
    )
    crawl = run_crawl(site.url, max_urls=1500, exhaustive=True)  # Sampling would end some traps first.
    assert len(site.requests) <= max_request_count
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}
    assert {row.cause for row in get_urls_by_path(crawl).values() if row.verdict == "skipped"} == {"trap"}


@pytest.mark.parametrize("out_of_range_response", [MockResponse(status=404), build_html(text="No results")])
def test_trap_finite_pagination_is_crawled(mock_server, run_crawl, out_of_range_response):
    def serve_listing(request):
        (number,) = parse_path_numbers(request)
        return (
            build_html(f"/list?page={number + 1}" if number < 300 else "/gone")
            if number <= 300
            else out_of_range_response
        )

    server = mock_server({"/": build_html("/list?page=1"), "/list*": serve_listing})
    crawl = run_crawl(server.url)
    assert get_paths_by_verdict(crawl, "broken") == {"/gone"}


def test_trap_infinite_pagination_is_crawled_while_content_is_new(mock_server, run_crawl):
    def serve_listing(request):
        (number,) = parse_path_numbers(request)
        items = [f"/item/{number}"] if number <= 100 else []
        return build_html(f"/list?page={number + 1}", *items, text=f"Page {number}")

    server = mock_server({"/": build_html("/list?page=1"), "/list*": serve_listing, "/item/*": build_html()})
    crawl = run_crawl(server.url)
    assert "/item/100" in get_paths_by_verdict(crawl, "ok")
    assert len(get_paths_by_verdict(crawl, "skipped")) == 1


def test_trap_identical_pages_and_ordinary_queries_are_crawled(mock_server, run_crawl):
    paths = [f"/{language}/{language}/page{number}" for language in ("en", "de", "fr") for number in range(30)]
    paths += [f"/view?{name}={number}" for name in ("sid", "sessionid") for number in range(30)]
    paths += [f"/results?year={year}&round={round}" for year in range(15) for round in range(15)]
    paths += [f"/forum?topic={topic}&start={start}" for topic in range(20) for start in range(8)]
    routes = {
        path: build_html(text="".join(chr(97 + int(digit)) for digit in f"{number:03}") if "forum" in path else "")
        for number, path in enumerate(paths)
    }
    assert get_paths_by_verdict(run_crawl(mock_server({"/": build_html(*paths), **routes}).url), "ok") == {"/", *paths}


def test_trap_after_resume_skips_same_urls(mock_server, run_crawl, cli):
    site = mock_server(
        {
            "/": build_html("/trap?page=1"),
            "/trap*": lambda request: build_html(f"?page={parse_path_numbers(request)[0] + 1}"),
        }
    )
    reference_crawl = run_crawl(site.url)
    site.requests.clear()
    process = cli.start("crawl", site.url, "--rate", 12)
    crawl_id = process.stdout.readline().strip()
    wait_until(lambda: "/trap?page=25" in site.paths)
    process.kill()
    cli.run("resume", crawl_id)
    assert snapshot_crawl(Crawl.objects.get(pk=crawl_id)) == snapshot_crawl(reference_crawl)


@pytest.mark.parametrize(
    ("path_format", "first_id", "existing_ids"),
    [("/s{section}/p-{id}", 0, range(150)), ("/{year}/p-{id}", 0, range(150)), ("/p-{id}", 2000, range(2000, 3000))],
    ids=["ignored-number", "ignored-year", "id-like-a-year"],
)
def test_trap_finite_numbered_pages_are_crawled(mock_server, run_crawl, path_format, first_id, existing_ids):
    def format_path(id):
        return path_format.format(section=id % 50, year=2000 + id // 10, id=id)

    def serve_page(request):
        id = int(request.path.rpartition("-")[2]) if "/p-" in request.path else None
        if id not in existing_ids:
            return MockResponse(status=404)
        return build_html(format_path(id + 1), title=f"Page {id}")

    server = mock_server({"/": build_html(format_path(first_id)), "/*": serve_page})
    crawl = run_crawl(server.url, max_urls=120)
    assert "trap" not in crawl.summary["causes"]
    assert get_urls_by_path(crawl)[format_path(first_id + 100)].verdict == "ok"


def test_trap_with_ignored_first_number_is_skipped(mock_server, run_crawl):
    def serve_page(request):
        id = parse_path_numbers(request)[1] + 1
        return build_html(f"/trap{id % 50}/p{id}")

    crawl = run_crawl(mock_server({"/": build_html("/trap0/p0"), "/trap*": serve_page}).url, max_urls=120)
    assert crawl.summary["causes"] == {"trap": 1}
