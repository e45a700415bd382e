"""Single-use sign-in links with an expiry time."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models.functions import Now
from django.urls import reverse

from sentinel.accounts.administrator import ADMIN_USERNAME
from sentinel.accounts.models import SignInLink, compute_digest

LIFETIME = timedelta(minutes=15)
INVITATION_LIFETIME = timedelta(days=3)
LINK_USED_AT_KEY = "followed_link_at"  # session key


def create_sign_in_path(user: User, lifetime: timedelta = LIFETIME, *, sets_password: bool = False) -> str:
    """Create a sign-in link for `user`, valid for `lifetime`, and return its path.

    Only the local administrator's link signs in directly, and only if `sets_password` is False.
    """
    SignInLink.objects.filter(expires_at__lt=Now()).delete()
    key = SignInLink.issue(
        user,
        expires_at=Now() + lifetime,
        sets_password=sets_password or user.username != ADMIN_USERNAME,
        password_digest=compute_digest(user.password),
    )
    return reverse("sign-in-link", args=[key])


def find_valid_link(key: str) -> SignInLink | None:
    """Return None if the link is unknown or expired, or if its user's password has changed since it was issued."""
    link = SignInLink.find(key, expires_at__gt=Now())
    return link if link and link.password_digest == compute_digest(link.user.password) else None


def consume_link(key: str) -> bool:
    """Delete the link with `key`. Of concurrent callers, only one gets True."""
    return bool(SignInLink.objects.filter(digest=compute_digest(key)).delete()[0])
