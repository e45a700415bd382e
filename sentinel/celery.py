"""The Celery app. Job state is stored in the database, so a lost or duplicate task message is harmless."""

import logging
import os
from typing import Any

from celery import Celery, Task
from django.conf import settings
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # System checks import every view.

_REDIS_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10, "socket_keepalive": True}


class BestEffortTask(Task):  # type: ignore[misc]
    def apply_async(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().apply_async(*args, **kwargs)
        except OperationalError as error:
            logger.warning("Redis is unreachable, so %s is enqueued later: %s", self.name, error)
            return None


app = Celery("sentinel", task_cls=BestEffortTask, include=["sentinel.jobs.tasks"])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options=_REDIS_OPTIONS if settings.REDIS_URL else {"polling_interval": 0.1},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="sentinel",
    task_ignore_result=True,
    task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1 if settings.REDIS_URL else 0,
    worker_redirect_stdouts=False,
)


def get_queue_length() -> int | None:
    """Return the number of messages in the default queue, or None if the broker is unreachable."""
    with app.connection_for_write() as broker:
        try:
            return int(broker.default_channel.queue_declare(app.conf.task_default_queue).message_count)
        except (OperationalError, *broker.connection_errors):
            return None
