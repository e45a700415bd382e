import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sentinel.jobs import executor
from tests.support.cli import wait_until


@pytest.fixture(params=["cold", "warm"])
def _start_mode(request, monkeypatch):
    monkeypatch.setattr(executor, "_fork_server", None)
    if request.param == "warm":
        executor.start_fork_server("sentinel.crawls.runner")
        request.addfinalizer(executor._fork_server.close)


@pytest.mark.usefixtures("_start_mode")
def test_run_in_subprocess_concurrent_callers_get_own_status():
    jobs = [("sys.exit", 0), ("sys.exit", 3), ("signal.raise_signal", 9), ("signal.raise_signal", 15), ("no.such",)]
    with ThreadPoolExecutor(len(jobs)) as callers:
        assert list(callers.map(lambda job: executor.run_in_subprocess(*job), jobs)) == [0, 3, -9, -15, 1]


@pytest.mark.usefixtures("_start_mode")
def test_run_in_subprocess_preserves_descriptor_numbers(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        assert executor.run_in_subprocess("os.ftruncate", file.fileno(), 7, open_files=[file.fileno()]) == 0
        assert os.fstat(file.fileno()).st_size == 7


def test_fork_server_restarts_after_sigkill(monkeypatch):
    monkeypatch.setattr(executor, "_fork_server", None)
    executor.start_fork_server()
    executor._fork_server._process.kill()
    executor._fork_server._process.wait()
    assert executor.run_in_subprocess("sys.exit", 3) == 3
    executor._fork_server.close()


def test_run_in_subprocess_ignores_modules_in_working_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "_fork_server", None)
    (tmp_path / "local_module.py").write_text("def run(): pass")
    monkeypatch.chdir(tmp_path)
    assert executor.run_in_subprocess("local_module.run") == 1


def test_subprocesses_exit_when_caller_is_killed():
    code = "from sentinel.jobs import executor as e; e.start_fork_server(); e.run_in_subprocess('time.sleep', 600)"
    with subprocess.Popen([sys.executable, "-c", code]) as caller:
        try:
            descendants = wait_until(
                lambda: len(children := psutil.Process(caller.pid).children(recursive=True)) == 3 and children
            )
        finally:
            caller.send_signal(signal.SIGKILL)
    wait_until(lambda: all(map(_has_ended, descendants)))


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
