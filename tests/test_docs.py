"""Checks that the commands in the manual run and that its links resolve."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, CliRunner
from tests.support.mock_server import MockServer, build_html

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOG_LINE = '192.0.2.1 - - [02/Jan/2027:10:00:00 +0000] "GET /private HTTP/1.1" 200 9 "-" "bingbot/2.0"\n'


def extract_commands(document):
    blocks = re.findall(r"^```sh\n(.*?)^```", document.read_text(), re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line.startswith("sentinel ")]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A local replacement for example.com, and a data directory with two crawls of it."""
    home = tmp_path_factory.mktemp("example")
    routes = {"/": build_html("/about", "/About", text="An example domain"), "/about": build_html(title="About")}
    with MockServer(routes) as site, CliRunner(SENTINEL_HOME=str(home), DATABASE_URL="") as cli:
        for _ in range(2):
            cli.run("crawl", site.url, "--rate", 0)
        yield site, home


@pytest.mark.parametrize("document", [path for path in PAGES if extract_commands(path)], ids=lambda path: path.name)
def test_docs_example_commands_succeed(document, example, tmp_path):
    site, home = example
    (tmp_path / "access.log").write_text(LOG_LINE)
    (tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /private\n")
    (tmp_path / "index.html").write_text(site.routes["/"])
    storage = [{"origin": site.origin, "localStorage": [{"name": "token", "value": "1"}]}]
    (tmp_path / "state.json").write_text(json.dumps({"cookies": [], "origins": storage}))
    for name in ("sites.txt", "sites.csv"):
        (tmp_path / name).write_text(site.url + "\n")
    path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SENTINEL_HOME": str(shutil.copytree(home, tmp_path / "home"))}
    for command in extract_commands(document):
        local = command.replace("https://example.com", site.origin)
        assert not re.search(r"https?://(?!127\.0\.0\.1|[\w-]+\.example/)", local), (
            "The command has a non-loopback URL."
        )
        result = subprocess.run(local, shell=True, cwd=tmp_path, env=environment, capture_output=True, input=b"")
        assert result.returncode == 0, f"{command}\n{result.stderr.decode()}"


@pytest.mark.parametrize("document", PAGES, ids=lambda path: path.name)
def test_docs_relative_links_resolve(document):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", document.read_text())
    assert [target for target in targets if not (document.parent / target).exists()] == []


def test_readme_lists_all_docs_pages():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in readme] == []


def test_python_recipes_run(example):
    _, home = example
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    environment = os.environ | {"SENTINEL_HOME": str(home), "DATABASE_URL": ""}
    script = "".join(blocks) + "print(len(path), len(broken))"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [b"2", b"1"]
