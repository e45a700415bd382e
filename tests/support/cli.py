import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

COMMAND = str(Path(sys.executable).with_name("sentinel"))


class CliRunner:
    """Runs the `sentinel` command in subprocesses, and kills them on exit."""

    def __init__(self, **environment):
        self.environment = environment
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self._processes:
            kill_process_tree(process)

    def start(self, *arguments, **popen_options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **popen_options}
        process = subprocess.Popen([COMMAND, *map(str, arguments)], env=os.environ | self.environment, **streams)
        self._processes.append(process)
        return process

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=150)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def read_records(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--format", "jsonl").stdout.split("\n") if line]

    def serve(self):
        """Start `sentinel serve`, and return the process with `origin` and `sign_in_link` attributes."""
        process = self.start("serve", "--port", "0", stderr=None)
        process.sign_in_link, process.origin = re.search(r"((http://[^/]+)\S+)", process.stdout.readline()).groups()
        return process


def kill_process_tree(process):
    if process.poll() is None:
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            try:
                member.kill()
            except psutil.NoSuchProcess:
                continue
    process.wait()
    for stream in filter(None, (process.stdout, process.stderr)):
        stream.close()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout} seconds."
        time.sleep(0.05)
    return result
