import inspect
import os
import subprocess
import sys
import threading
from contextlib import nullcontext

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils.module_loading import import_string

from sentinel.core.hooks import import_app_modules
from sentinel.jobs import definition, executor, tasks
from sentinel.jobs.definition import JobType
from sentinel.jobs.hookspecs import JOB_TYPES
from tests.support.cli import wait_until

each_job_type = pytest.mark.parametrize("job_type", list(JOB_TYPES), ids=lambda job_type: job_type.name)


class FakeExecutor:
    def __init__(self):
        self.job_ids, self.status, self.may_exit = [], 0, threading.Event()
        self.may_exit.set()

    def __call__(self, target, job_id, open_files):
        self.job_ids.append(job_id)
        self.may_exit.wait()
        return self.status


@pytest.fixture
def fake_executor(monkeypatch):
    monkeypatch.setattr(executor, "run_in_subprocess", fake := FakeExecutor())
    yield fake
    fake.may_exit.set()


def create_job_type(**options):
    """Return a job type whose rows are users."""
    return JobType("test", "sys.exit", get_runnable=User.objects.all, **options)


@each_job_type
def test_job_type_target_resolves_to_function(job_type):
    assert inspect.isfunction(import_string(job_type.target))


@each_job_type
def test_get_due_ids_empty_database_returns_nothing(job_type, db):
    assert job_type.get_due_ids() == []


def test_job_types_names_are_unique():
    assert len({job_type.name for job_type in JOB_TYPES}) == len(list(JOB_TYPES))


def test_job_types_defined_in_tasks_modules_are_registered():
    values = [value for module in import_app_modules("tasks") for value in vars(module).values()]
    assert {value for value in values if isinstance(value, JobType)} <= set(JOB_TYPES)


def test_services_import_does_not_load_celery():
    code = (
        "import django, sys; django.setup(); import sentinel.bots.services, sentinel.crawls.services;"
        "print(*sys.modules)"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "sentinel.settings"}
    assert "celery" not in subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()


def test_enqueue_in_transaction_publishes_after_commit(transactional_db, monkeypatch):
    messages = []
    monkeypatch.setattr(tasks.run_job, "apply_async", lambda arguments, queue: messages.append(arguments))
    with transaction.atomic():
        create_job_type().enqueue(7)
        assert messages == []
    assert messages == [("test", 7)]


def test_run_row_not_runnable_skips_target(administrator, fake_executor):
    create_job_type().run(administrator.pk + 1)
    assert fake_executor.job_ids == []


@pytest.mark.parametrize(("max_concurrency", "id_offset"), [(1, 1), (2, 0)], ids=["no free slot", "same job"])
def test_run_while_other_job_runs_drops_message(administrator, fake_executor, max_concurrency, id_offset):
    job_type = create_job_type(max_concurrency=max_concurrency)
    fake_executor.may_exit.clear()
    job_type.start_locally(administrator.pk + id_offset, nullcontext())
    wait_until(lambda: fake_executor.job_ids)
    job_type.run(administrator.pk)
    assert len(fake_executor.job_ids) == 1


def test_start_locally_no_free_slot_waits(fake_executor):
    job_type = create_job_type(max_concurrency=1)
    fake_executor.may_exit.clear()
    for job_id in (1, 2):
        job_type.start_locally(job_id, nullcontext())
    wait_until(lambda: job_type.active_ids == {1, 2} and fake_executor.job_ids)
    assert job_type.running_count == 1
    fake_executor.may_exit.set()
    wait_until(lambda: not job_type.active_ids)
    assert sorted(fake_executor.job_ids) == [1, 2]


@pytest.mark.parametrize(
    ("statuses", "failure_count"), [([1, -9], 0), ([1, -9, 1], 1), ([1, 1, 0, 1], 0), ([os.EX_TEMPFAIL] * 4, 0)]
)
def test_run_consecutive_crashes_mark_job_failed(administrator, fake_executor, statuses, failure_count):
    failed_ids = []
    job_type = create_job_type(mark_failed=failed_ids.append)
    for status in statuses:
        fake_executor.status = status
        job_type.run(administrator.pk)
    assert failed_ids == [administrator.pk] * failure_count


@pytest.mark.parametrize(("backoff_seconds", "run_count"), [(3600, 4), (0, 6)])
def test_run_crashes_without_mark_failed_back_off(
    administrator, fake_executor, monkeypatch, backoff_seconds, run_count
):
    monkeypatch.setattr(definition, "_BACKOFF_SECONDS", backoff_seconds)
    job_type, fake_executor.status = create_job_type(), 1
    for _ in range(6):
        job_type.run(administrator.pk)
    assert len(fake_executor.job_ids) == run_count
