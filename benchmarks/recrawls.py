"""Requests and downloads of recrawls: of the PostgreSQL manual with a sitemap, and of a WordPress blog."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import NO_RATE_LIMIT, create_empty_home, print_table, read_records, run_sentinel
from tests.support.cms.wordpress import serve_wordpress
from tests.support.static_sites import MANUALS, run_nginx

_FIELDS = ("url", "verdict", "status", "title", "depth", "size", "inlinks")
_EDIT_POSTS = (
    "foreach (get_posts(['numberposts' => 2, 'offset' => %d]) as $post) "
    "wp_update_post(['ID' => $post->ID, 'post_content' => %s]);"
)
_WORDPRESS_CHANGES = {
    "Two posts edited at the end": _EDIT_POSTS % (40, "$post->post_content . '<p>Revised.</p>'"),
    "Two posts edited in the excerpt": _EDIT_POSTS % (80, "'<p>Revised.</p>' . $post->post_content"),
    "A new post": "wp_insert_post(['post_status' => 'publish', 'post_title' => 'New', 'post_author' => 1]);",
}


def run() -> None:
    header = ["Crawl", "Seconds", "Requests", "Bodies downloaded", "URLs that differ from a first crawl"]
    print_table("Recrawls with 1% of pages changed", header, _measure_recrawls())
    header = ["Change", "Requests", "Of a first crawl", "URLs that differ from a first crawl"]
    print_table("Incremental crawls of WordPress with 193 pages", header, _measure_wordpress())


def _measure_recrawls() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as directory, create_empty_home() as home:
        root, log = Path(shutil.copytree(MANUALS["postgresql"], Path(directory, "site"))), Path(directory, "log")
        dates = dict.fromkeys(sorted(root.glob("*.html")), "2020-01-01")
        with run_nginx(root, f"access_log {log} statuses;", "log_format statuses '$request_method $status';") as url:
            for step, (name, flags) in enumerate(
                {"First": (), "Default": (), "Incremental": ("--incremental",)}.items()
            ):
                for path in list(dates)[step::100] if step else ():
                    path.write_text(path.read_text().replace("</body>", "<p>Revised.</p></body>"))
                    os.utime(path, (1.7e9, 1.7e9))
                    dates[path] = f"2021-01-0{step}"
                entries = (
                    f"<url><loc>{url}{path.name}</loc><lastmod>{date}</lastmod></url>" for path, date in dates.items()
                )
                (root / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")
                log.write_text("")
                crawl = run_sentinel(home, "crawl", url, *NO_RATE_LIMIT, *flags)
                requests = log.read_text().splitlines()
                difference_count = _count_differences(home, url, crawl.output)
                yield [name, f"{crawl.seconds:.1f}", len(requests), requests.count("GET 200"), difference_count]


def _measure_wordpress() -> Iterator[list[object]]:
    with (
        tempfile.TemporaryDirectory() as directory,
        create_empty_home() as home,
        serve_wordpress(Path(directory), post_count=150) as site,
    ):
        site.clear_requests()
        run_sentinel(home, "crawl", site.url, *NO_RATE_LIMIT)
        first_count = len(site.get_requests())
        for name, code in _WORDPRESS_CHANGES.items():
            site.run_php(code)
            time.sleep(1)  # A page that changed in the second in which a crawl starts is requested by the next too.
            site.clear_requests()
            crawl = run_sentinel(home, "crawl", site.url, *NO_RATE_LIMIT, "--incremental")
            count = len(site.get_requests())
            yield [name, count, f"{count / first_count:.1%}", _count_differences(home, site.url, crawl.output)]


def _count_differences(home: Path, url: str, crawl_id: str) -> int:
    reference = run_sentinel(home, "crawl", url, *NO_RATE_LIMIT, "--no-store-responses")
    rows = _read_results(home, crawl_id) ^ _read_results(home, reference.output)
    return len({row[0] for row in rows})


def _read_results(home: Path, crawl_id: str) -> set[tuple[object, ...]]:
    return {tuple(row[field] for field in _FIELDS) for row in read_records(home, "export", crawl_id.strip(), "urls")}
