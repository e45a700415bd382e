"""Parse JSON lines: Caddy's schema, or a flat object."""

import re
from typing import Any

import msgspec

from sentinel.bots.logs.flat_records import parse_flat_record
from sentinel.bots.logs.records import LogRecord, convert_to_origin_form, parse_integer
from sentinel.bots.logs.timestamps import parse_timestamp

_WRAPPER_KEYS = ("log", "MESSAGE", "message")  # of Docker, journald and log shippers
_NGINX_ESCAPE = re.compile(r"\\(?=x[0-9A-F]{2})")
_decode = msgspec.json.Decoder(dict[str, Any]).decode


def decode_json_line(line: str) -> dict[str, Any]:
    """Decode the object in `line`. Raise ValueError if it is malformed."""
    try:
        try:
            return _decode(line)
        except msgspec.DecodeError:
            return _decode(_normalize_json(line))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("The line is not a JSON object.") from error


def get_wrapped_line(record: dict[str, Any]) -> str:
    """Return the log line that `record` only carries, or an empty string."""
    for key in _WRAPPER_KEYS:
        if isinstance(line := record.get(key), str) and '"' in line and "status" not in record:
            return line.strip()
    return ""


def parse_json_record(record: dict[str, Any]) -> LogRecord | None:
    """Return the request in `record`, or None if it is a server's message. Raise ValueError if it is malformed."""
    try:
        if isinstance(record.get("request"), dict):
            # Caddy logs a failed request twice: by its error logger and by its access logger.
            return _parse_caddy_record(record) if "access" in record.get("logger", "access") else None
        return parse_flat_record(record)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        if "level" in record and "msg" in record and "request" not in record and "RequestPath" not in record:
            return None
        raise ValueError("The object is not a request.") from error


def _normalize_json(line: str) -> str:
    """Make `line` valid JSON. nginx copies trailing commas from its log_format, and without escape=json writes a quote
    as \\x22.
    """
    return _NGINX_ESCAPE.sub(r"\\\\", line).removesuffix(",").replace(",}", "}").replace(", }", "}")


def _parse_caddy_record(record: dict[str, Any]) -> LogRecord:
    request = record["request"]
    headers = request.get("headers")
    return LogRecord(
        str(request.get("client_ip") or request.get("remote_ip") or request.get("remote_addr", "").rpartition(":")[0]),
        str(request.get("host", "")),
        parse_timestamp(record["ts"]),
        convert_to_origin_form(str(request["uri"])),
        parse_integer(record["status"]),
        parse_integer(record.get("size", 0)),
        _get_first_value(headers.get("Referer")) if headers else "",
        None if headers is None else _get_first_value(headers.get("User-Agent")),
    )


def _get_first_value(values: Any) -> str:
    return str(values[0] if isinstance(values, list) else values) if values else ""
