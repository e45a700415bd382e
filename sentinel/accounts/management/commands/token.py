from typing import Any

from django.core.management.base import CommandParser

from sentinel.accounts.management.utils import add_user_argument, get_active_user
from sentinel.accounts.models import ApiToken
from sentinel.core.management import SentinelCommand


class Command(SentinelCommand):
    help = "Print a new API token."

    def add_arguments(self, parser: CommandParser) -> None:
        add_user_argument(parser)

    def handle(self, *args: Any, **arguments: Any) -> None:
        self.stdout.write(ApiToken.issue(get_active_user(arguments["user"]), "Command line"))
