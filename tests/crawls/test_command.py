import stat
import subprocess
from pathlib import Path

from crawler.options import OPTIONS
from sentinel.crawls.management.utils import get_option_flag
from tests.support.cli import CliRunner
from tests.support.mock_server import MockResponse, build_html, get_closed_port_url


def test_command_first_run_creates_private_data_directory(mock_server, tmp_path):
    home = tmp_path / "new" / "home"
    with CliRunner(SENTINEL_HOME=str(home), DATABASE_URL="") as cli:
        crawl = cli.run("crawl", mock_server({"/": build_html("/gone")}).url, "--rate", 0)
    assert crawl.stdout == "1\n"
    assert "1 ok, 1 broken" in crawl.stderr
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (home, *home.iterdir())} == {0}


def test_command_invalid_options_are_named(cli):
    result = cli.run("crawl", "ftp://example.com", "--depth", "deep", status=2)
    assert result.stdout == ""
    assert "URL: Only http and https" in result.stderr
    assert "--depth: Enter an integer" in result.stderr


def test_command_unreachable_site_prints_cause(cli):
    assert "refused the connection" in cli.run("crawl", get_closed_port_url("127.0.0.1"), "--rate", 0, status=1).stderr


def test_command_unknown_crawl_or_subcommand_is_named(cli):
    assert "no crawl '99999'" in cli.run("resume", 99999, status=2).stderr
    assert "no command 'crawk'" in cli.run("crawk", status=2).stderr


def test_command_secret_is_read_from_stdin(mock_server, cli):
    site = mock_server({"/": lambda request: MockResponse(status=200 if request.headers["X-Key"] == "hush" else 401)})
    process = cli.start("crawl", site.url, "--rate", 0, "--header", "-", stdin=subprocess.PIPE)
    assert "hush" not in "".join(process.communicate("X-Key: hush\n"))
    assert process.returncode == 0


def test_command_help_and_manual_list_all_options(cli):
    help, manual = cli.run("crawl", "--help").stdout, (Path(__file__).parents[2] / "docs/crawling.md").read_text()
    assert [name for name in OPTIONS if get_option_flag(name) not in help or get_option_flag(name) not in manual] == []
