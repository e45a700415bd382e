from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

ADMIN_USERNAME = "admin"


def get_local_administrator() -> User:
    """Get or create the user that owns objects created by CLI commands. It has no password until one is set."""
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=ADMIN_USERNAME, defaults=defaults)[0]
