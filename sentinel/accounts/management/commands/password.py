import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from sentinel.accounts.management.utils import add_user_argument, get_active_user
from sentinel.core.management import SentinelCommand


class Command(SentinelCommand):
    help = "Set a user's password, from a prompt or standard input."

    def add_arguments(self, parser: CommandParser) -> None:
        add_user_argument(parser)

    def handle(self, *args: Any, **arguments: Any) -> None:
        user = get_active_user(arguments["user"])
        if not sys.stdin.isatty():
            password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
        elif (password := getpass("New password: ")) != getpass("Confirm: "):
            raise CommandError(f"Password and confirmation for user {user.username!r} do not match.", returncode=2)
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages), returncode=2) from None
        user.set_password(password)
        user.save(update_fields=["password"])
        self.stderr.write(f"The password of {user.username} is set.", str)
