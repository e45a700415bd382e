"""Tests the package installed outside the checkout, with only its run-time dependencies."""

import re
import subprocess
import sys
from contextlib import closing
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.support.api_client import ApiClient
from tests.support.cli import CliRunner
from tests.support.mock_server import build_html
from tests.support.services import PostgreSQL, Redis

CHECKOUT = Path(__file__).parents[1]

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def run_command(*command):
    subprocess.run(list(map(str, command)), check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    run_command(sys.executable, "-m", "venv", directory)
    run_command(directory / "bin/pip", "install", "-q", "--no-compile", "-r", CHECKOUT / "requirements.txt")
    return directory


def build_wheel(directory):
    run_command("git", "clone", "-q", CHECKOUT, directory / "clone")
    run_command(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, directory / "clone")
    return next(directory.glob("*.whl"))


def get_git_url(directory):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.xdist_group("installation")
@pytest.mark.parametrize("source", [build_wheel, get_git_url])
def test_installed_package_crawls_and_serves_map(source, environment, mock_server, tmp_path, monkeypatch):
    run_command(environment / "bin/pip", "install", "-q", "--force-reinstall", "--no-deps", source(tmp_path))
    run_command(environment / "bin/pip", "check")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tests.support.cli.COMMAND", str(environment / "bin/sentinel"))
    with CliRunner(SENTINEL_HOME=str(tmp_path / "home"), DATABASE_URL="") as cli:
        cli.run("crawl", mock_server({"/": build_html("/a"), "/a": build_html(title="Second")}).url, "--rate", 0)
        assert "Second" in cli.run("export", 1, "graph", "--format", "svg").stdout
        server = cli.serve()
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        opener.open(server.sign_in_link).close()
        with closing(opener.open(f"{server.origin}/crawls/1/map/")) as response:
            html = response.read().decode()
        assert 'id="map"' in html
        assets = re.findall(r'(?:src|href)="(/static/[^"#]+)', html)
        assert any(asset.startswith("/static/dist/") for asset in assets)
        for asset in assets:
            opener.open(server.origin + asset).close()


@pytest.mark.xdist_group("installation")
def test_cluster_with_runtime_dependencies_only_finishes_crawl(environment, mock_server, tmp_path, monkeypatch):
    if not (environment / "bin/sentinel").exists():
        run_command(environment / "bin/pip", "install", "-q", "--no-deps", get_git_url(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tests.support.cli.COMMAND", str(environment / "bin/sentinel"))
    with PostgreSQL(durable=False) as database, Redis() as broker:
        settings = {"DATABASE_URL": database.create_database(), "REDIS_URL": broker.url}
        with CliRunner(SENTINEL_HOME=str(tmp_path / "home"), **settings) as cli:
            login_link = cli.start("serve", "--port", 0, "--crawls", 0, stderr=None).stdout.readline()
            cli.start("worker", stderr=None)
            api = ApiClient(login_link.split()[-1].partition("/sign-in/")[0], cli.run("token").stdout)

            crawl_id = api.start_crawl(mock_server({"/": build_html("/a"), "/a": build_html()}).url, rate=0)
            api.wait_for_state("finished", crawl_id)

            assert len(api.get_crawl_results(crawl_id)["urls"]) == 2
