from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

View = Callable[..., HttpResponseBase]


def get_request_user(request: HttpRequest) -> User:
    """Return `request.user` as a User. Only for views that require authentication."""
    return cast(User, request.user)


def require_staff(view: View) -> View:
    @wraps(view)
    def check_staff(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_staff:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return check_staff
