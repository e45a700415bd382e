from typing import Any

from django.core.management.base import CommandParser

from sentinel.accounts.login_links import create_sign_in_path
from sentinel.accounts.management.utils import add_user_argument, build_absolute_url, get_active_user
from sentinel.core.management import SentinelCommand


class Command(SentinelCommand):
    help = "Print a link that signs the administrator in, or lets a user choose a password. It works once."

    def add_arguments(self, parser: CommandParser) -> None:
        add_user_argument(parser)

    def handle(self, *args: Any, **arguments: Any) -> None:
        self.stdout.write(build_absolute_url(create_sign_in_path(get_active_user(arguments["user"]))))
