"""A pool of parser processes. They use other cores, and a crash affects only the page that caused it."""

import asyncio
import os
import signal
from collections import deque
from typing import cast

import msgspec
from msgspec import Struct

from crawler import limits
from crawler.exceptions import LimitExceededError
from crawler.parsing import worker_launcher
from crawler.parsing.protocol import LENGTH_PREFIX, PageTask, ParseOptions, ParseRequest, TaskResult, encode_frame
from crawler.records import Document
from crawler.stored_response import StoredResponse

_MAX_PROCESSES = min(4, os.cpu_count() or 1)
_SPAWN_BACKLOG_BYTES = 200_000  # bytes
_JOB_OVERHEAD = 3_000  # the fixed cost of a job, in equivalent body bytes
_MIN_DELAYED_JOBS = 8
_MAX_READ_DELAY = 0.03  # seconds
_BACKLOG_BYTES_PER_SECOND = 40_000_000  # about twice the speed of a parser
_COMPRESSION_RATIO = 5  # of typical HTML
_RETRY_DELAYS = (0.0, 0.2, 1.0)  # seconds before each new process for a job whose process terminated
PARSER_FAILURE_REASON = "The parser failed on it."  # Coverage finds stored failures by this text.
_Result = Document | TaskResult | str  # A string is the message of a failure.
_decode = msgspec.msgpack.Decoder(_Result).decode


class _JobNotStartedError(Exception):
    """The process terminated during an earlier job."""


class _ProcessTerminatedError(Exception):
    """The process crashed or was killed during this job. The job may or may not be the cause."""


class _ParserProcess(asyncio.Protocol):
    def __init__(self, setup: ParseOptions | PageTask) -> None:
        self.backlog = 0
        self.alive = True
        self._pending: deque[tuple[asyncio.Future[_Result], int]] = deque()
        self._received = bytearray()
        self._unsent = [encode_frame(setup)]
        self._transport: asyncio.Transport | None = None
        self._child, self._socket = worker_launcher.acquire_worker()
        self._connecting = asyncio.ensure_future(
            asyncio.get_running_loop().create_unix_connection(lambda: self, sock=self._socket.dup())
        )

    def submit(self, request: Struct, size: int) -> asyncio.Future[_Result]:
        future: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        weight = size + _JOB_OVERHEAD
        self._pending.append((future, weight))
        self.backlog += weight
        # Batch the jobs of one event loop iteration, because each write wakes the parser process.
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush_requests)
        self._unsent.append(encode_frame(request))
        return future

    def _flush_requests(self) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.writelines(self._unsent)
            self._unsent = []

    async def close(self) -> None:
        is_reusable = False
        try:
            transport, _ = await self._connecting
            is_reusable, self.alive = self.alive and not self._pending and not transport.get_write_buffer_size(), False
            transport.abort()
        finally:
            (worker_launcher.release_worker if is_reusable else worker_launcher.close_worker)(
                (self._child, self._socket)
            )

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._flush_requests()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= LENGTH_PREFIX.size and len(received) >= (
            end := LENGTH_PREFIX.size + LENGTH_PREFIX.unpack_from(received)[0]
        ):
            future, weight = self._pending.popleft()
            self.backlog -= weight
            if not future.done():
                future.set_result(_decode(received[LENGTH_PREFIX.size : end]))
            del received[:end]
        self._delay_reading()

    def _delay_reading(self) -> None:
        """Let a busy process finish part of its backlog before its results are read.

        Otherwise each page would wake the event loop, which then runs with cold CPU caches.
        """
        if len(self._pending) >= _MIN_DELAYED_JOBS and self._transport:
            self._transport.pause_reading()
            delay = min(self.backlog / _BACKLOG_BYTES_PER_SECOND, _MAX_READ_DELAY)
            asyncio.get_running_loop().call_later(delay, self._resume_reading)

    def _resume_reading(self) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        if self.alive:  # Otherwise `close` has ended the connection.
            self.alive = False
            self._socket.close()
            self._child.wait()
        timed_out = self._child.returncode == -signal.SIGPROF
        reason = f"Parsing took more than {limits.PARSE_SECONDS} seconds."
        first_error = LimitExceededError(reason) if timed_out else _ProcessTerminatedError()
        for position, (future, _) in enumerate(self._pending):
            if not future.done():
                future.set_exception(_JobNotStartedError() if position else first_error)


class ParserPool:
    def __init__(self, setup: ParseOptions | PageTask) -> None:
        self._setup = setup
        self._processes: list[_ParserProcess] = []

    async def __aenter__(self) -> "ParserPool":
        self._select_process()
        return self

    async def __aexit__(self, *exception: object) -> None:
        for process in self._processes:
            await process.close()

    async def parse_document(self, request: ParseRequest) -> Document:
        """Parse `request` in the least loaded process.

        Raise LimitExceededError if it exceeds a limit or the parser fails.
        """
        return cast(Document, await self._process_request(request, len(request.body)))

    async def run_task(self, response: StoredResponse) -> bytes:
        """Return the pickled result of the pool's PageTask for `response`. Raise LimitExceededError."""
        size = _COMPRESSION_RATIO * len(response.packed_rendered_body or response.packed_body)
        return cast(TaskResult, await self._process_request(response, size)).pickled_result

    async def _process_request(self, request: Struct, size: int) -> Document | TaskResult:
        while True:
            try:
                result = await self._select_process().submit(request, size)
            except _JobNotStartedError:
                continue
            except _ProcessTerminatedError:
                result = await self._retry_in_new_process(request, size)
            if isinstance(result, str):
                raise LimitExceededError(result)
            return result

    async def _retry_in_new_process(self, request: Struct, size: int) -> _Result:
        """Retry `request` in dedicated processes.

        The pool's other processes may have been killed too, and a request that crashes must not terminate them.
        """
        for delay in _RETRY_DELAYS:
            await asyncio.sleep(delay)
            process = _ParserProcess(self._setup)
            try:
                return await process.submit(request, size)
            except _ProcessTerminatedError:
                continue
            finally:
                await process.close()
        return PARSER_FAILURE_REASON

    def _select_process(self) -> _ParserProcess:
        self._processes = [process for process in self._processes if process.alive]
        selected = min(self._processes, key=lambda process: process.backlog, default=None)
        if selected is None or (selected.backlog > _SPAWN_BACKLOG_BYTES and len(self._processes) < _MAX_PROCESSES):
            self._processes.append(selected := _ParserProcess(self._setup))
        return selected
