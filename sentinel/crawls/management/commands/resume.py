from typing import Any

from django.core.management.base import CommandError, CommandParser

from sentinel.core.management import SentinelCommand
from sentinel.crawls.leases import Lease
from sentinel.crawls.management.utils import find_crawl, run_in_terminal
from sentinel.crawls.models import State


class Command(SentinelCommand):
    help = "Resume a paused or interrupted crawl in this process."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", metavar="ID")

    def handle(self, *args: Any, **arguments: Any) -> None:
        crawl = find_crawl(arguments["id"])
        if lease := Lease.force_acquire(crawl.pk):
            run_in_terminal(lease)
        elif crawl.state == State.FINISHED:
            self.stderr.write(f"Crawl {crawl.pk} has already finished.")
        else:
            raise CommandError(f"Crawl {crawl.pk} has {crawl.state} and cannot be resumed. Start a new one.")
