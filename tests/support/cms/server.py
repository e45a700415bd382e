"""The processes and the request log that the CMS sites share."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from selectolax.lexbor import LexborHTMLParser

from tests.support.cli import wait_until

PHP_DIRECTORY = Path(__file__).with_name("php")
ADMIN_PASSWORD = "fixture-password-1"


class LoggedRequest(NamedTuple):
    status: str
    method: str
    path: str


@dataclass
class CmsSite:
    """`pages` and `expected_issues` are the ground truth: content pages with their parents, and inserted issues."""

    directory: Path
    origin: str
    start_path: str
    login_path: str
    admin_user: str
    pages: list[dict]
    expected_issues: list[dict]

    @property
    def url(self):
        return self.origin + self.start_path

    def get_login_options(self):
        return {"login_url": self.login_path, "login_user": self.admin_user, "login_password": ADMIN_PASSWORD}

    def get_requests(self):
        lines = (self.directory / "access.log").read_text().splitlines()
        return [LoggedRequest(*line.split(" ", 2)) for line in lines]

    def clear_requests(self):
        (self.directory / "access.log").write_text("")

    def create_admin_cookie(self):
        """Sign in as a browser would, and return the value of its Cookie header."""
        cookies = CookieJar()
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies))
        with opener.open(self.origin + self.login_path) as response:
            forms = LexborHTMLParser(response.read().decode()).css("form")
        form = next(form for form in forms if form.css_first("input[type=password]"))
        fields = {field.attrs["name"]: field.attrs.sget("value") for field in form.css("input[type=hidden]")}
        fields[form.css_first("input[type=password]").attrs["name"]] = ADMIN_PASSWORD
        fields[form.css_first("input[type=text], input:not([type])").attrs["name"]] = self.admin_user
        with opener.open(self.origin + self.login_path, urlencode(fields).encode()) as response:
            response.read()  # The landing page writes to the database until it has been sent.
        return "; ".join(f"{name}={value}" for name, value in {item.name: item.value for item in cookies}.items())


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_service(command, log_path, address, environment=None):
    """Run a server in its own process group. Enter once `address`, a path or (host, port), accepts connections."""

    def is_listening():
        assert process.poll() is None, f"{command[0]} exited: {log_path.read_text()}"
        with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
            return probe.connect_ex(address) == 0

    with log_path.open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)
    try:
        wait_until(is_listening)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def run_php_server(directory, port, router_name, **environment):
    """Serve `directory`/www through the router script `router_name`, and log requests to `directory`/access.log."""
    (directory / "access.log").touch()
    command = ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", directory / "www"]
    environment |= {"PHP_CLI_SERVER_WORKERS": "2", "ACCESS_LOG": str(directory / "access.log")}
    return run_service(
        [*command, PHP_DIRECTORY / router_name], directory / "php.log", ("127.0.0.1", port), os.environ | environment
    )
