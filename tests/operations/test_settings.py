import http.client
import re
import secrets
from pathlib import Path

import pytest
import yaml

from sentinel.core import environment
from tests.support.cli import CliRunner
from tests.support.static_sites import find_free_port

ROOT = Path(__file__).parents[2]
BEHIND_HTTPS = {"SENTINEL_BASE_URL": "https://Sentinel.example.com/", "SENTINEL_TRUSTED_PROXY": "127.0.0.1"}


def test_deployment_check_behind_https_passes(transactional_db):
    with CliRunner(**BEHIND_HTTPS) as product:
        assert "no issues" in product.run("check", "--deploy", "--fail-level", "WARNING").stdout


def test_proxy_settings_enable_secure_cookies_and_client_address(transactional_db):
    with CliRunner(**BEHIND_HTTPS) as product:
        server = product.start("serve", "--port", port := find_free_port())
        origin, _, key = server.stdout.readline().split()[-1].partition("/sign-in/")
        proxy = http.client.HTTPConnection("127.0.0.1", port)
        proxy.request(
            "GET", f"/sign-in/{key}", headers={"Host": "sentinel.example.com", "X-Forwarded-For": "127.0.0.7"}
        )
        response = proxy.getresponse()
        proxy.close()
        server.terminate()
        assert origin == "https://sentinel.example.com"
        assert response.status == 302
        assert all("Secure" in cookie for cookie in response.headers.get_all("Set-Cookie"))
        assert "max-age" in response.headers["Strict-Transport-Security"]
        assert "from 127.0.0.7" in server.communicate()[1]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("DATABASE_URL", "mysql://name:hidden@127.0.0.1/x"),
        ("DATABASE_URL", "postgres://localhost:1/hidden@127.0.0.1/x"),
        ("REDIS_URL", "redis://localhost:1/hidden@127.0.0.1/0"),
        ("REDIS_URL", "rediss://:hidden@127.0.0.1:1/0?ssl_cert_reqs=yes"),
        ("SENTINEL_BASE_URL", "https://name:hidden@example.com"),
        ("SENTINEL_SMTP_URL", "smtp://localhost:1#hidden@127.0.0.1"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("SENTINEL_ALLOW_NETWORKS", "everything"),
        ("SENTINEL_BASE_URL", "https://example.com/path"),
        ("SENTINEL_SECRET_KEY", "hidden"),
        ("SENTINEL_SMTP_URL", "http://name:hidden@127.0.0.1"),
        ("SENTINEL_TIME_ZONE", "Mars/Olympus"),
        ("SENTINEL_TRUSTED_PROXY", "proxy"),
    ],
)
def test_invalid_setting_error_omits_value(variable, value):
    with CliRunner(**{variable: value}) as product:
        message = product.run("token", status=1).stderr
    assert message.startswith(f"{variable} must be")
    assert "hidden" not in message


def test_database_connection_failure_reports_error(postgresql):
    with CliRunner(DATABASE_URL=postgresql.url("missing")) as product:
        assert product.run("token", status=1).stderr.startswith("The database cannot be opened")


@pytest.mark.parametrize(
    ("url", "port", "starttls", "tls"),
    [
        ("smtp://a%40b:c@mail.example.com", 587, True, False),
        ("smtps://mail.example.com", 465, False, True),
        ("smtp://127.0.0.1:2525", 2525, False, False),
        ("smtp+plain://relay", 25, False, False),
    ],
)
def test_smtp_url_selects_port_and_encryption(url, port, starttls, tls):
    assert environment.parse_smtp_url(url).items() >= {"port": port, "starttls": starttls, "tls": tls}.items()


def test_settings_are_all_documented():
    sources = (path.read_text() for package in ("sentinel", "crawler") for path in (ROOT / package).rglob("*.py"))
    read = {name for source in sources for name in re.findall(r'"(SENTINEL_[A-Z_]+|[A-Z]+_URL)"[,)\]]', source)}
    assert read == set(re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))


def test_dockerfile_copies_existing_files():
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert copies
    assert all((ROOT / name).exists() for names in copies for name in names.split())


@pytest.mark.parametrize("service", ["web", "worker"])
def test_compose_commands_and_settings_are_accepted(service):
    described = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"][service]
    settings = {
        name: re.sub(r"\$\{\w+:-(.*?)\}", r"\1", re.sub(r"\$\{\w+:\?.*?\}", secrets.token_hex(32), value))
        for name, value in described["environment"].items()
    }
    with CliRunner(**settings) as product:  # --help reads the settings and the flags, and connects to nothing.
        assert "usage" in product.run(*described["command"], "--help").stdout


def test_compose_file_forwards_documented_settings():
    documented = set(re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))
    set_by_image = {"SENTINEL_HOME", "SENTINEL_CHROMIUM"}
    forwarded = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["web"]["environment"]
    assert set(forwarded) == documented - set_by_image
