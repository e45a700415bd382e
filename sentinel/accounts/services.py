"""User management for staff views and CLI commands."""

import logging
from urllib.parse import urljoin

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError

from sentinel.accounts import hookspecs, login_links
from sentinel.accounts.administrator import ADMIN_USERNAME
from sentinel.accounts.models import ApiToken, SignInLink
from sentinel.accounts.principal import Principal

logger = logging.getLogger(__name__)


def normalize_username(name: str) -> str:
    return User.normalize_username(name).strip().casefold()


def find_user(name: str) -> User | None:
    """Find the user with `name`, ignoring case. This is done in Python, because SQLite folds only ASCII."""
    normalized_name = normalize_username(name)
    ids = [
        pk
        for pk, username in User.objects.values_list("pk", "username")
        if normalize_username(username) == normalized_name
    ]
    return User.objects.filter(pk__in=ids).first()


def validate_new_username(username: str) -> str:
    """Return `username`. Raise ValidationError if it is in use or reserved, ignoring case."""
    if find_user(username) or normalize_username(username) == ADMIN_USERNAME:
        raise ValidationError("That username is already in use.")
    return username


def validate_role(user: User, *, is_staff: bool, is_active: bool) -> None:
    if user.username == ADMIN_USERNAME and not (is_staff and is_active):
        raise ValidationError("The local administrator must remain active staff: commands run as this user.")


def create_invitation_path(user: User) -> str:
    """Return the path of a new link that lets `user` set a password, and invalidate earlier links."""
    SignInLink.objects.filter(user=user).delete()
    return login_links.create_sign_in_path(user, login_links.INVITATION_LIFETIME, sets_password=True)


def create_invitation_url(principal: Principal, user: User, origin: str) -> str:
    """Return an invitation URL for `user`. BASE_URL overrides the caller's `origin`, which may be an internal host."""
    logger.info("%s created a sign-in link for %s", principal.user.get_username(), user.username)
    return urljoin(settings.BASE_URL or origin, create_invitation_path(user))


def apply_user_change(user: User) -> None:
    """Revoke the permissions that `user` has lost, including those of running jobs."""
    logger.info("User %s is now %s", user.username, get_role(user))
    if not user.is_active:
        ApiToken.objects.filter(user=user).delete()
        SignInLink.objects.filter(user=user).delete()
        for session in Session.objects.all():  # Otherwise reactivating the user would restore them.
            if session.get_decoded().get(SESSION_KEY) == str(user.pk):
                session.delete()
    for user_changed in hookspecs.handle_user_change:
        user_changed(user)


def get_role(user: User) -> str:
    return "disabled" if not user.is_active else "staff" if user.is_staff else "member"
