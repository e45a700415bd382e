"""A Celery worker, its heartbeat and periodic maintenance, as threads of this process."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import cycle

from celery.signals import task_postrun
from django.core.signals import request_finished
from django.db import Error, InterfaceError, OperationalError, connection
from django.db.models.functions import Now

from sentinel.celery import app, get_queue_length
from sentinel.core.crypto import get_key_fingerprint
from sentinel.crawls import leases
from sentinel.crawls.tasks import RUN_CRAWL
from sentinel.jobs import executor
from sentinel.jobs import hookspecs as job_hooks
from sentinel.jobs.processes import format_process_name, get_process_name, is_process_dead
from sentinel.operations.memory import release_page_cache, trim_heap
from sentinel.operations.models import MaintenanceTask, Worker

logger = logging.getLogger(__name__)

_EXTRA_THREAD_COUNT = 16  # In addition to crawl threads. Most only wait for subprocesses.
_POLL_INTERVAL, _HEARTBEAT_INTERVAL, _MAINTENANCE_INTERVAL, _TRIM_INTERVAL = 1, 2, 4, 5
_PRELOADED_MODULES = ("sentinel.crawls.runner", "sentinel.crawls.store.refresh")


@contextmanager
def run_worker(slot_count: int, *, serves_pages: bool) -> Iterator[None]:
    """Run a worker with `slot_count` crawl slots until the block ends or SIGTERM arrives.

    Then save all jobs and exit the process.
    """
    name, RUN_CRAWL.max_concurrency = get_process_name(), slot_count
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _register_worker(name, serves_pages)
    app.loader.import_default_modules()
    request_finished.connect(release_page_cache)
    task_postrun.connect(release_page_cache)
    if slot_count:
        executor.start_fork_server(*_PRELOADED_MODULES)
        _start_celery(name, slot_count)
    _start_periodic_thread(lambda: _send_heartbeat(name, serves_pages), _HEARTBEAT_INTERVAL)
    is_cluster_poll = cycle([True] + [False] * (_MAINTENANCE_INTERVAL // _POLL_INTERVAL - 1))
    _start_periodic_thread(lambda: _enqueue_due_jobs(name, next(is_cluster_poll)), _POLL_INTERVAL)
    _start_periodic_thread(_run_maintenance, _MAINTENANCE_INTERVAL)  # separate, because it may wait for row locks
    _start_periodic_thread(trim_heap, _TRIM_INTERVAL)
    with suppress(KeyboardInterrupt):
        yield
    logger.info("Shutting down. Running crawls are saved, and requeued")
    with suppress(KeyboardInterrupt, Error):
        executor.terminate_subprocesses()
        Worker.objects.filter(name=name).delete()
    sys.stdout.flush()
    os._exit(0)  # Python would wait for Celery's threads.


def _register_worker(name: str, serves_pages: bool) -> None:
    stale_names = [
        worker_name
        for worker_name in Worker.objects.values_list("name", flat=True)
        if worker_name == name or is_process_dead(worker_name)
    ]
    Worker.objects.filter(name__in=stale_names).delete()
    if Worker.filter_alive().exclude(key_fingerprint=get_key_fingerprint()).exists():
        logger.warning("Other workers have another secret key. Give all the same SENTINEL_SECRET_KEY")
    _send_heartbeat(name, serves_pages)
    logger.info("Worker %s is ready, for up to %s crawls", format_process_name(name), RUN_CRAWL.max_concurrency)


def _start_celery(name: str, slot_count: int) -> None:
    worker = app.WorkController(
        app=app,
        pool_cls="threads",
        concurrency=slot_count + _EXTRA_THREAD_COUNT,
        queues=[app.conf.task_default_queue, name],
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )

    def run_celery() -> None:
        worker.start()
        logger.critical("Celery has stopped")
        os._exit(1)  # Exit, so that a supervisor restarts the worker.

    threading.Thread(target=run_celery, name="celery", daemon=True).start()


def _start_periodic_thread(function: Callable[[], None], interval: float) -> None:
    def run_loop() -> None:
        while not executor.shutdown_event.is_set():
            with _log_exceptions():
                function()
                release_page_cache()
            time.sleep(interval)

    threading.Thread(target=run_loop, daemon=True).start()


@contextmanager
def _log_exceptions() -> Iterator[None]:
    try:
        yield
    except (InterfaceError, OperationalError) as error:
        logger.warning("The database is unreachable: %s", str(error).partition("\n")[0])
        connection.close()
    except Exception:
        logger.exception("Periodic worker task failed")
        connection.close()


def _send_heartbeat(name: str, serves_pages: bool) -> None:
    worker_row = Worker.objects.filter(name=name)
    if not worker_row.update(seen_at=Now(), busy=RUN_CRAWL.running_count):
        worker_row.create(
            name=name,
            serves_pages=serves_pages,
            slots=RUN_CRAWL.max_concurrency,
            key_fingerprint=get_key_fingerprint(),
            seen_at=Now(),
        )
    elif worker_row.filter(stop_requested=True).exists():
        os.kill(os.getpid(), signal.SIGTERM)


def _enqueue_due_jobs(worker_name: str, is_cluster_poll: bool) -> None:
    """Enqueue the due jobs of the types that each worker polls, on this worker's own queue.

    If `is_cluster_poll`, one worker per cluster also enqueues those of all other types, unless the shared queue still
    has messages.
    """
    if RUN_CRAWL.max_concurrency:
        leases.expire_dead_holders()
        leases.disconnect_stalled_holders()
    polls_all_types = is_cluster_poll and get_queue_length() == 0 and _claim_interval("enqueue")
    for job_type in job_hooks.JOB_TYPES:
        if job_type.polled_by_each_worker or polls_all_types:
            with _log_exceptions():
                for job_id in job_type.get_due_ids():
                    job_type.enqueue(job_id, queue=worker_name if job_type.polled_by_each_worker else None)


def _run_maintenance() -> None:
    if _claim_interval("maintenance"):
        for run_maintenance in job_hooks.run_maintenance:
            with _log_exceptions():
                run_maintenance()


def _claim_interval(task_name: str) -> bool:
    """Return True for only one worker of the cluster in each maintenance interval."""
    return MaintenanceTask.claim(task_name, timedelta(seconds=_MAINTENANCE_INTERVAL - 1))
