"""Starts parser processes. It imports little, so that a command can start them before its own slow imports."""

import atexit
import os
import socket
import subprocess
import sys
from contextlib import suppress

WorkerHandle = tuple[subprocess.Popen[bytes], socket.socket]

_BUFFER_BYTES = 1 << 20
_MAX_IDLE_WORKERS = 2
_EMPTY_FRAME = bytes(4)  # It ends a session, and the next frame sets up another.
# By default, glibc returns each page's memory to the system, which causes page faults for the next.
_MALLOC_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}
_idle_workers: list[WorkerHandle] = []


def prestart_workers(count: int) -> None:
    _idle_workers.extend(_launch_worker() for _ in range(count))


def acquire_worker() -> WorkerHandle:
    """Return a parser process and its socket. The process exits when the socket closes."""
    with suppress(IndexError):
        while (worker := _idle_workers.pop())[0].poll() is not None:
            close_worker(worker)
        return worker
    return _launch_worker()


def release_worker(worker: WorkerHandle) -> None:
    """Keep `worker`, which has no unanswered request, for the next pool. A start takes longer than a small task."""
    if len(_idle_workers) < _MAX_IDLE_WORKERS:
        with suppress(OSError):
            worker[1].send(_EMPTY_FRAME)
            _idle_workers.append(worker)
            return
    close_worker(worker)


def close_worker(worker: WorkerHandle) -> None:
    child, parent_socket = worker
    child.kill()
    parent_socket.close()
    child.wait()


@atexit.register
def _close_idle_workers() -> None:
    while _idle_workers:
        close_worker(_idle_workers.pop())


def _launch_worker() -> WorkerHandle:
    parent_socket, child_socket = socket.socketpair()
    with child_socket:
        for endpoint in (parent_socket, child_socket):
            endpoint.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        command = [sys.executable, "-P", "-m", "crawler.parsing.worker"]
        # In its own process group, so that Ctrl-C reaches only the crawl.
        child = subprocess.Popen(
            command,
            stdin=child_socket.fileno(),
            stdout=child_socket.fileno(),
            process_group=0,
            env=_MALLOC_ENVIRONMENT | os.environ,
        )
    # Lower the priority, so that a parser never delays the crawl's event loop or the web app.
    os.setpriority(os.PRIO_PROCESS, child.pid, os.getpriority(os.PRIO_PROCESS, 0) + 5)
    return child, parent_socket
