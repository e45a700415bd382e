"""Reads uploaded logs in the background, on the machine that received them.

Logs hold visitors' addresses, so they may not wait in the database, which is all that a worker shares with the web
process. They go to a child process as one open file that has no name on disk.
"""

import io
import logging
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO, cast

from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError
from django.db.models.functions import Now

from sentinel.bots.exceptions import AnalysisDeletedError, InvalidLogInputError
from sentinel.bots.models import Analysis, AnalysisState
from sentinel.bots.tasks import HEARTBEAT_TIMEOUT, INTERRUPTED_MESSAGE, READ_LOGS, fail_analyses
from sentinel.jobs.periodic import run_periodically

logger = logging.getLogger(__name__)


def read_in_background(analysis: Analysis, logs: Sequence[UploadedFile]) -> None:
    bundle = tempfile.TemporaryFile()  # noqa: SIM115 (_supervise_reader closes it)
    with tarfile.TarFile(fileobj=bundle, mode="w", copybufsize=1 << 20) as archive:
        for log in logs:
            member = tarfile.TarInfo(log.name or "log")
            member.size = log.size or 0
            archive.addfile(member, log)
    bundle.seek(0)
    READ_LOGS.start_locally(analysis.pk, _supervise_reader(analysis.pk, bundle), [bundle.fileno()])


def send_heartbeats(analysis_id: int) -> AbstractContextManager[None]:
    running_analyses = Analysis.objects.filter(pk=analysis_id, state=AnalysisState.READING)
    return run_periodically(lambda: running_analyses.update(heartbeat_at=Now()), HEARTBEAT_TIMEOUT.total_seconds() / 6)


@contextmanager
def _supervise_reader(analysis_id: int, bundle: IO[bytes]) -> Iterator[None]:
    """Send heartbeats during the block. Then close `bundle`, and fail the analysis if it has not ended."""
    with bundle, send_heartbeats(analysis_id):
        yield
    fail_analyses(INTERRUPTED_MESSAGE, pk=analysis_id)


def read_bundle(analysis_id: int, descriptor: int) -> None:
    from sentinel.bots.analyzer import LogFile, analyze_logs

    def iter_log_files(archive: tarfile.TarFile) -> Iterator[LogFile]:
        total = sum(member.size for member in archive.getmembers()) or 1
        for member in archive.getmembers():
            file = cast(io.BufferedReader, archive.extractfile(member))
            yield LogFile(member.name, file, member.size / total, member.size)

    try:
        with open(descriptor, "rb") as bundle, tarfile.open(fileobj=bundle, mode="r:") as archive:
            analyze_logs(Analysis.objects.get(pk=analysis_id), iter_log_files(archive))
    except InvalidLogInputError as error:
        fail_analyses(str(error), pk=analysis_id)
    except (Analysis.DoesNotExist, IntegrityError, AnalysisDeletedError):
        logger.info("Analysis %s was deleted while its logs were read", analysis_id)
