"""Rules for operator input, shared by the forms and the serializers. Each raises ValidationError."""

import re
from typing import Any

from django.core.exceptions import ValidationError

from crawler.options import OPTIONS
from crawler.urls import get_host_and_port, is_bare_host, is_ip_address, parse_start_urls
from sentinel.operations.tasks import get_expired_crawls

MAX_HOSTS = 10_000


def validate_retention(keep_days: int | None) -> None:
    """Reject an unconfirmed `keep_days` that would delete existing crawls."""
    if keep_days and (count := get_expired_crawls(keep_days).count()):
        subject = "1 crawl is" if count == 1 else f"{count:,} crawls are"
        raise ValidationError({"delete_older": f"{subject} older than that, and would be deleted now. Confirm this."})


def validate_schedule_limits(values: dict[str, Any]) -> None:
    if not (values.get("rate") or values.get("download_cap")):
        raise ValidationError("Enter a request rate, a download cap or both.")


def parse_rate_override(value: str | float | None) -> float | None:
    """Return `value` in requests per second, or None if it is empty."""
    try:
        return None if value in (None, "") else OPTIONS["rate"].validator(value)
    except ValueError as error:
        raise ValidationError(str(error)) from None


def parse_hosts(text: str) -> list[str]:
    entries = re.findall(r"[^\s,;\ufeff]+", re.sub("#.*", "", text))
    if not 0 < len(entries) <= MAX_HOSTS:
        raise ValidationError(f"Enter 1 to {MAX_HOSTS:,} hosts at a time.")
    return list(dict.fromkeys(map(_parse_host, entries)))


def _parse_host(entry: str) -> str:
    if re.fullmatch(r"[\d.:a-fA-F]+/\d+", entry):
        raise ValidationError(f"{entry[:80]} is a network. List its hosts one by one.")
    try:
        host = get_host_and_port(parse_start_urls(entry.strip("\"'").removeprefix("*").removeprefix("."))[0])[0].rstrip(
            "."
        )
    except ValueError:
        host = ""
    if not re.fullmatch(r"[\w.:\[\]-]{1,253}", host):
        raise ValidationError(f"{entry[:80]} is not a host name or IP address.")
    # A single label is probably a mistake, and `com` would block every host under it.
    if is_bare_host(host) and not is_ip_address(host) and host != "localhost" and "://" not in entry:
        raise ValidationError(f"{entry[:80]} is not a fully qualified host name. To block it, enter http://{host}")
    return host
