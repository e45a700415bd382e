"""Data written by each released storage format opens whole. write_fixtures.py wrote the files in `formats`."""

import json
import threading
from pathlib import Path

import pytest
import zstandard

from tests.compatibility.recorded_site import MEMBER_PATHS, ORIGIN, serve_recorded_site
from tests.compatibility.snapshots import find_differences, get_json, list_interface_names
from tests.compatibility.write_fixtures import SECRET_KEY
from tests.support.api_client import ApiClient
from tests.support.cli import CliRunner

FORMAT_DIRECTORIES = sorted(Path(__file__).with_name("formats").iterdir())
PAUSED_CRAWL_ID = 3

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("recorded_site"),
    pytest.mark.parametrize("format_directory", FORMAT_DIRECTORIES, ids=lambda path: path.name),
]


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgresql").ready() if request.param == "postgresql" else ""


def open_installation(home, database_url=""):
    return CliRunner(SENTINEL_HOME=str(home), SENTINEL_SECRET_KEY=SECRET_KEY, DATABASE_URL=database_url)


def start_api(cli):
    return ApiClient(cli.serve().origin, cli.run("token").stdout)


def read_responses(format_directory):
    return json.loads((format_directory / "responses.json").read_text())


def assert_data_is_whole(cli, format_directory):
    expected = read_responses(format_directory)
    api = start_api(cli)
    assert find_differences(expected, {path: get_json(api, path) for path in expected}) == []
    assert "Better soil" in cli.run("export", 2, "graph", "--format", "svg").stdout
    assert cli.read_records("search", 2, "thinly")[0]["url"] == f"{ORIGIN}/guides/seeds"

    (members_released := threading.Event()).set()
    with serve_recorded_site(members_released):
        cli.run("resume", PAUSED_CRAWL_ID)
    statuses = {
        row["url"].removeprefix(ORIGIN): row["status"] for row in cli.read_records("export", PAUSED_CRAWL_ID, "urls")
    }
    assert statuses.items() >= dict.fromkeys(MEMBER_PATHS, 200).items()


def test_database_from_release_migrates_and_resumes(format_directory, tmp_path):
    database = zstandard.decompress((format_directory / "sentinel.sqlite3.zst").read_bytes())
    (tmp_path / "sentinel.sqlite3").write_bytes(database)
    with open_installation(tmp_path) as cli:
        assert_data_is_whole(cli, format_directory)


def test_backup_from_release_restores_and_resumes(format_directory, database_url, tmp_path):
    with open_installation(tmp_path, database_url) as cli:
        assert "another secret key" not in cli.run("restore", format_directory / "data.backup").stderr
        assert_data_is_whole(cli, format_directory)


def test_graphml_from_release_imports_urls_links_and_edits(format_directory, database_url, tmp_path):
    expected = read_responses(format_directory)
    with open_installation(tmp_path, database_url) as cli:
        crawl_id = cli.run("import", format_directory / "map.graphml").stdout.strip()
        api = start_api(cli)

        for report, fields in ("urls", ("url", "verdict", "status", "title")), ("links", ("source", "url")):
            imported_rows = get_json(api, f"/api/crawls/{crawl_id}/reports/{report}/")["results"]
            expected_rows = expected[f"/api/crawls/2/reports/{report}/"]["results"]
            assert select_fields(imported_rows, fields) == select_fields(expected_rows, fields)
        imported_edits = get_json(api, f"/api/crawls/{crawl_id}/map/edits/")
        for key in ("nodes", "links"):
            assert imported_edits[key] == expected["/api/crawls/2/map/edits/"][key]


def select_fields(rows, fields):
    return {tuple(row[field] for field in fields) for row in rows}


def test_interface_from_release_keeps_flags_paths_and_fields(format_directory, tmp_path):
    with open_installation(tmp_path) as cli:
        current_names = list_interface_names(cli, start_api(cli)("GET", "/api/schema/"))
    released_names = (format_directory / "interface.txt").read_text().splitlines()
    assert sorted(set(released_names).difference(current_names)) == []
