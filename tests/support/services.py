"""Private PostgreSQL and Redis servers on loopback, for tests and benchmarks."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import psycopg

from tests.support.static_sites import find_free_port, wait_for_port

_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
POSTGRESQL = _INITDB and Path(_INITDB).parent
REDIS = shutil.which("redis-server")


class _Server:
    _process: subprocess.Popen[bytes]
    _stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        self.port, self._directory = find_free_port(), Path(tempfile.mkdtemp(prefix="sentinel-service-"))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.crash()
        shutil.rmtree(self._directory)

    def start(self) -> None:
        raise NotImplementedError

    def crash(self) -> None:
        self._process.send_signal(self._stop_signal)
        self._process.wait()


class Redis(_Server):
    """A Redis server without persistence, so it restarts empty."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self) -> None:
        command = [str(REDIS), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._directory, stdout=subprocess.DEVNULL)
        wait_for_port(self.port)


class PostgreSQL(_Server):
    """A PostgreSQL server with default settings. `durable=False` disables fsync."""

    _stop_signal = signal.SIGQUIT  # No shutdown checkpoint: the next start recovers from the log.

    def __init__(self, *, durable: bool = True) -> None:
        super().__init__()
        self._durable, self._password = durable, secrets.token_hex(12)
        self._popen_options: dict[str, Any] = {"cwd": self._directory, "stdout": subprocess.DEVNULL}
        (self._directory / "password").write_text(self._password)
        if os.geteuid() == 0:  # It refuses to run as root.
            self._popen_options["user"] = "nobody"
            for path in (self._directory, self._directory / "password"):
                shutil.chown(path, "nobody")
        options = ["--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", "--auth=scram-sha-256", "--pwfile=password"]
        subprocess.run(
            [f"{POSTGRESQL}/initdb", "-D", "data", "-U", "sentinel", *options], check=True, **self._popen_options
        )

    def url(self, database: str = "postgres") -> str:
        return f"postgres://sentinel:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, template_url: str = "") -> str:
        """Create a database, as a copy of the one at `template_url` if that is set, and return its URL."""
        name = f"sentinel_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template_url.rpartition('/')[2] or 'template1'}")
        return self.url(name)

    def start(self) -> None:
        command = [f"{POSTGRESQL}/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._process = subprocess.Popen(
            command + ["-F"] * (not self._durable), stderr=subprocess.DEVNULL, **self._popen_options
        )
        while True:
            try:
                return psycopg.connect(self.url()).close()
            except psycopg.OperationalError:
                if self._process.poll() is not None:
                    raise
                time.sleep(0.05)
