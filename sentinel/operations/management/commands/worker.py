import threading
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from sentinel.core.management import CRAWLS_PER_WORKER, SentinelCommand, make_integer_parser


class Command(SentinelCommand):
    help = "Run jobs for a `sentinel serve` on the same DATABASE_URL and REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--crawls",
            type=make_integer_parser(1, 1000),
            default=CRAWLS_PER_WORKER,
            metavar="N",
            help=f"Maximum concurrent crawls in this worker. Default: {CRAWLS_PER_WORKER}.",
        )

    def handle(self, *args: Any, **arguments: Any) -> None:
        if not settings.REDIS_URL or connection.vendor != "postgresql":
            raise CommandError("A worker needs DATABASE_URL and REDIS_URL. On one machine, `sentinel serve` is enough.")
        from sentinel.operations.memory import limit_heap_arenas
        from sentinel.operations.worker import run_worker

        limit_heap_arenas()
        with run_worker(arguments["crawls"], serves_pages=False):
            threading.Event().wait()
