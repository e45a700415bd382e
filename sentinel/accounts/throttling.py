"""Rate limits for sign-in attempts. Counts are stored in the database, so all web processes share them."""

from datetime import timedelta
from ipaddress import ip_address, ip_network

from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone

from sentinel.accounts.models import SignInAttempt, compute_digest
from sentinel.accounts.services import normalize_username

WINDOW = timedelta(minutes=15)
# MAX_PER_NAME is high, so that a single client cannot lock a user out.
MAX_PER_NAME_AND_ADDRESS, MAX_PER_ADDRESS, MAX_PER_NAME = 5, 30, 100


def allow_attempt(request: HttpRequest, username: str) -> bool:
    """Record an attempt for `username` and return whether it is within the limits.

    It is recorded before the password check, so that concurrent attempts cannot exceed them.
    """
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt = SignInAttempt.objects.create(**_build_attempt_key(request, username))
    same_name, same_address = Q(name_digest=attempt.name_digest), Q(address=attempt.address)
    counts = SignInAttempt.objects.aggregate(
        both=Count("pk", filter=same_name & same_address),
        by_address=Count("pk", filter=same_address),
        by_name=Count("pk", filter=same_name),
    )
    if (
        counts["both"] <= MAX_PER_NAME_AND_ADDRESS
        and counts["by_address"] <= MAX_PER_ADDRESS
        and counts["by_name"] <= MAX_PER_NAME
    ):
        return True
    attempt.delete()
    return False


def reset_attempts(request: HttpRequest, username: str) -> None:
    SignInAttempt.objects.filter(**_build_attempt_key(request, username)).delete()


def _build_attempt_key(request: HttpRequest, username: str) -> dict[str, str]:
    return {
        "name_digest": compute_digest(normalize_username(username)),
        "address": _get_client_network(request.META.get("REMOTE_ADDR", "")),
    }


def _get_client_network(address: str) -> str:
    """Return the throttling key for the IP `address`. For IPv6 it is the /64, which one subscriber controls."""
    try:
        ip = ip_address(address)
    except ValueError:  # such as a Unix socket
        return ""
    return str(ip if ip.version == 4 else ip.ipv4_mapped or ip_network((ip, 64), strict=False))
