from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from sentinel.accounts import services
from sentinel.accounts.administrator import ADMIN_USERNAME, get_local_administrator


def add_user_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "user", nargs="?", default=ADMIN_USERNAME, metavar="USER", help="Default: the local administrator."
    )


def get_active_user(username: str) -> User:
    user = (
        get_local_administrator()
        if services.normalize_username(username) == ADMIN_USERNAME
        else services.find_user(username)
    )
    if user is None or not user.is_active:
        raise CommandError(f"There is no active user {username!r}.", returncode=2)
    return user


def save_origin(origin: str) -> None:
    """Save the `origin` of `sentinel serve`, for the links that other commands print."""
    (settings.HOME / "origin").write_text(origin)


def build_absolute_url(path: str) -> str:
    origin_file = settings.HOME / "origin"
    return (settings.BASE_URL or (origin_file.read_text() if origin_file.exists() else "http://127.0.0.1:8000")) + path
