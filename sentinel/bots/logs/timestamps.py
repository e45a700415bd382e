"""Parse timestamps to milliseconds since 1970, in UTC unless they have a zone. Each function raises ValueError."""

import re
from datetime import UTC, datetime
from functools import lru_cache

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COMMON_LOG_FORMAT = re.compile(r"(\d\d?)/([a-z]{3})/(\d{4})[: ](\d\d:\d\d:\d\d[.\d]*) ?(.*)", re.IGNORECASE)
_OFFSETS_IN_HOUR = {f"{second // 60:02}:{second % 60:02}": second * 1000 for second in range(3600)}
_MIN_TIMESTAMP, _MAX_TIMESTAMP = 6e8, 6e9  # seconds: from before the web, to far ahead


def parse_common_log_time(timestamp: str) -> int:
    """Parse `timestamp` in any form, with a fast path for `10/Oct/2024:13:55:36 -0700`."""
    if len(timestamp) == 26 and timestamp[2] == "/" and (offset := _OFFSETS_IN_HOUR.get(timestamp[15:20])) is not None:
        return _parse_hour(timestamp[:15], timestamp[20:]) + offset
    return parse_timestamp(timestamp)


def parse_timestamp(timestamp: str | float) -> int:
    if not isinstance(timestamp, str):
        return _parse_epoch_time(timestamp)
    if timestamp[4:5] in ("-", "/"):
        return _parse_iso_time(timestamp.replace("/", "-"))
    if common := _COMMON_LOG_FORMAT.fullmatch(timestamp):
        day, month, year, clock, zone = common.groups()
        return _parse_iso_time(f"{year}-{_MONTHS.index(month.lower()) + 1:02}-{day:0>2}T{clock}{zone}")
    return _parse_epoch_time(float(timestamp))


@lru_cache(maxsize=1 << 14)
def _parse_hour(start: str, zone: str) -> int:
    return parse_timestamp(f"{start}00:00{zone}")


def _parse_iso_time(timestamp: str) -> int:
    parsed = datetime.fromisoformat(timestamp)
    return _convert_to_milliseconds((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp())


def _parse_epoch_time(number: float) -> int:
    """Parse `number` as seconds, milliseconds, microseconds or nanoseconds, according to its magnitude."""
    for unit in (1, 1e3, 1e6):
        if number < _MAX_TIMESTAMP * unit:
            return _convert_to_milliseconds(number / unit)
    return _convert_to_milliseconds(number / 1e9)


def _convert_to_milliseconds(seconds: float) -> int:
    if not _MIN_TIMESTAMP < seconds < _MAX_TIMESTAMP:
        raise ValueError(seconds)
    return round(seconds * 1000)
