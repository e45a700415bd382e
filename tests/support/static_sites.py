"""Debian's documentation packages as real sites, behind nginx on loopback."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MANUALS = {
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python": Path("/usr/share/doc/python3.11/html"),
    "sqlite": Path("/usr/share/doc/sqlite3"),
    "apache": Path("/usr/share/doc/apache2-doc/manual"),
    "jdk": Path("/usr/share/doc/openjdk-17-jre-headless/api"),
    "git": Path("/usr/share/doc/git-doc"),
}
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(port: int, timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return


@contextmanager
def run_nginx(root: Path, directives: str = "access_log off;", http_directives: str = "") -> Iterator[str]:
    """Serve the directory `root`, and yield its URL. `directives` go in the server block."""
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        temporary = " ".join(
            f"{kind}_temp_path {directory};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        Path(directory, "nginx.conf").write_text(
            f"daemon off; master_process off; pid {directory}/pid; events {{ worker_connections 16384; }}"
            f"http {{ include /etc/nginx/mime.types; sendfile on; keepalive_requests 100000; {temporary}"
            f"{http_directives}"
            f'server {{ listen 127.0.0.1:{port}; root "{root}"; {directives} }} }}'
        )
        with subprocess.Popen([str(NGINX), "-e", "/dev/null", "-p", directory, "-c", "nginx.conf"]) as server:
            try:
                wait_for_port(port)
                yield f"http://127.0.0.1:{port}/"
            finally:
                server.terminate()
