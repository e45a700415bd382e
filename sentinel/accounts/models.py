import hashlib
import secrets
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class _HashedKey(models.Model):
    """A secret key that authenticates a user. Only its hash is stored, so a database copy grants no access."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)

    class Meta:
        abstract = True

    @classmethod
    def issue(cls, user: User, **fields: Any) -> str:
        key = secrets.token_hex(20)
        cls._default_manager.create(user=user, digest=compute_digest(key), **fields)
        return key

    @classmethod
    def find(cls, key: str, **conditions: Any) -> Self | None:
        keys = cls._default_manager.select_related("user")
        return keys.filter(digest=compute_digest(key), user__is_active=True, **conditions).first()


class ApiToken(_HashedKey):
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)
    used_on = models.DateField(null=True)

    @classmethod
    def issue(cls, user: User, name: str = "", **fields: Any) -> str:
        return super().issue(user, name=name, **fields)


class SignInLink(_HashedKey):
    backed_up = False

    expires_at = models.DateTimeField()
    sets_password = models.BooleanField(default=True)  # If False, a GET request signs the user in.
    password_digest = models.CharField(max_length=64, default="")  # Any password change invalidates the link.


class SignInAttempt(models.Model):
    """A failed or pending sign-in. The username is hashed, because users enter passwords there by mistake."""

    backed_up = False

    name_digest = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(auto_now_add=True, db_index=True)
