"""Extension points of user accounts."""

from collections.abc import Callable

from django.contrib.auth.models import User

from sentinel.core.hooks import Hook

# Called after a user's role or active flag has changed.
handle_user_change = Hook[Callable[[User], None]](required=True)
