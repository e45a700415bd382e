from typing import Any

from django.core.management.base import CommandError, CommandParser

from sentinel.accounts import services
from sentinel.accounts.forms import NewUserForm
from sentinel.accounts.management.utils import build_absolute_url
from sentinel.core.management import SentinelCommand


class Command(SentinelCommand):
    help = "Add a user, and print a link with which they choose a password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="NAME")
        parser.add_argument("--email", default="", metavar="ADDRESS")
        parser.add_argument("--staff", dest="is_staff", action="store_true", help="Grant staff permissions.")

    def handle(self, *args: Any, **arguments: Any) -> None:
        form = NewUserForm(arguments)
        if not form.is_valid():
            raise CommandError(
                " ".join(str(error) for errors in form.errors.values() for error in errors), returncode=2
            )
        self.stdout.write(build_absolute_url(services.create_invitation_path(form.save())))
