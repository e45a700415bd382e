"""Writes the fixtures of one storage format, by using the release that defined it.

Usage: python -m tests.compatibility.write_fixtures PATH_TO_THAT_RELEASES_SENTINEL OUTPUT_DIRECTORY
"""

import json
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import zstandard

import tests.support.cli
from tests.compatibility.recorded_site import BASIC_AUTH, ORIGIN, serve_recorded_site
from tests.compatibility.snapshots import get_json, list_interface_names
from tests.support.api_client import ApiClient
from tests.support.cli import CliRunner, wait_until

SECRET_KEY = "a-public-key-for-the-stored-format-fixtures"
CRAWL_REPORTS = "urls links broken unsure anchors redirects emails media matches orphans skipped chosen-fixes hits"
MAP_EDITS = [
    {"node": f"{ORIGIN}/guides/soil", "field": "label", "value": "Better soil"},
    {"node": f"{ORIGIN}/guides/soil", "field": "colour", "value": "#123456"},
    {"node": f"{ORIGIN}/guides/soil", "field": "note", "value": "Rewrite"},
    {"node": f"{ORIGIN}/guides/soil", "field": "at_structure", "value": [40, -25]},
    {"node": f"{ORIGIN}/guides/seeds", "field": "parent", "value": f"{ORIGIN}/news/"},
    {"node": f"{ORIGIN}/news/fair", "field": "deleted", "value": True},
    {"node": "page:shop", "field": "label", "value": "Shop"},
    {"node": "page:shop", "field": "parent", "value": f"{ORIGIN}/"},
    {"node": f"{ORIGIN}/contact", "target": f"{ORIGIN}/guides/", "field": "state", "value": "added"},
]


def write_inputs(directory):
    targets = ["/", "/guides/", "/private/plan", "/never-linked"]
    lines = [
        f'192.0.2.1 - - [02/Jan/2027:10:00:0{index} +0000] "GET {target} HTTP/1.1" '
        f'{404 if "never" in target else 200} 900 "-" "bingbot/2.0"\n'
        for index, target in enumerate(targets)
    ]
    (directory / "access.log").write_text("".join(lines))
    (directory / "sites.txt").write_text(f"{ORIGIN}/\n")


def create_data(cli, api, directory):
    """Return the API paths whose responses show the created data."""
    for _ in range(2):
        cli.run("crawl", ORIGIN, "--rate", 0, "--no-external", "--keyword", "compost", "--name", "Allotment")
    api("POST", "/api/crawls/2/map/edits/", {"version": 0, "changes": MAP_EDITS})
    keys = {row["url"]: row["key"] for row in get_json(api, "/api/crawls/2/problems/")["results"]}
    for path, decision in ("/Contact", "accept"), ("/missing", "ignore"):
        body = {"keys": [keys[ORIGIN + path]], "decision": decision, "note": "Decided"}
        api("POST", "/api/crawls/2/problems/decisions/", body)
    monitor = {"every": "weekly", "next_run": "2099-01-01T00:00:00Z", "paused": True, "webhook": f"{ORIGIN}/hook"}
    api("POST", "/api/crawls/2/monitor/", monitor)
    api("POST", "/api/crawls/2/share/")
    api("PATCH", "/api/console/limits/", {"most_at_once": 3, "user_urls": 1234})
    api("POST", "/api/console/slow-hours/", {"start": "09:00", "end": "09:01", "rate": 500})
    api("POST", "/api/console/blocked-hosts/", {"hosts": "blocked.example", "note": "On request"})
    api("POST", "/api/search/sources/", {"name": "Site search", "url": f"{ORIGIN}/?q={{query}}"})
    write_inputs(directory)
    cli.run("bots", directory / "access.log", "--crawl", 2)
    cli.run("census", directory / "sites.txt", "--rate", 0)
    cli.run("survey", directory / "sites.txt", "--rate", 0)

    paused_id = api.start_crawl(f"{ORIGIN}/members/", rate=0, external=False, basic_auth=BASIC_AUTH)
    api.wait_until_running(paused_id)
    api("POST", f"/api/crawls/{paused_id}/pause/")
    api.wait_for_state("paused", paused_id)
    return [
        *(f"/api/crawls/{crawl_id}/" for crawl_id in (1, 2, paused_id)),
        *(f"/api/crawls/2/reports/{name}/" for name in CRAWL_REPORTS.split()),
        *(f"/api/crawls/2/{name}/" for name in ("map/edits", "problems", "compare/1")),
        *(f"/api/censuses/1/{name}/" for name in ("sites", "cookies", "storage")),
        *(f"/api/bots/1/{name}/" for name in ("crawlers", "breaches", "missed")),
        *(f"/api/console/{name}/" for name in ("limits", "slow-hours", "blocked-hosts")),
        *("/api/surveys/1/pages/", "/api/monitors/1/", "/api/search/sources/"),
    ]


def write_database(database_path, output_path):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("VACUUM INTO ?", [str(copy_path := database_path.with_name("copy"))])
    output_path.write_bytes(zstandard.compress(copy_path.read_bytes(), 19))


def write_fixtures(output_directory, home):
    with (
        serve_recorded_site(threading.Event()),
        CliRunner(SENTINEL_HOME=str(home), SENTINEL_SECRET_KEY=SECRET_KEY) as cli,
    ):
        server = cli.serve()
        api = ApiClient(server.origin, cli.run("token").stdout)
        paths = create_data(cli, api, home)
        responses = {path: get_json(api, path) for path in paths}
        (output_directory / "responses.json").write_text(json.dumps(responses, indent=1) + "\n")
        (output_directory / "map.graphml").write_text(cli.run("export", 2, "graph", "--format", "graphml").stdout)
        interface_names = list_interface_names(cli, api("GET", "/api/schema/"))
        (output_directory / "interface.txt").write_text("\n".join(interface_names) + "\n")
        server.terminate()
        wait_until(lambda: server.poll() is not None)
        cli.run("backup", output_directory / "data.backup", "--replace")
    write_database(home / "sentinel.sqlite3", output_directory / "sentinel.sqlite3.zst")


if __name__ == "__main__":
    tests.support.cli.COMMAND = sys.argv[1]
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_home:
        write_fixtures(Path(sys.argv[2]), Path(temporary_home))
