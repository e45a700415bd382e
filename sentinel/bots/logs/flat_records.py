"""Builds a record from named fields. A format with other names needs only more aliases."""

import re
from functools import lru_cache
from typing import Any

from sentinel.bots.logs.records import LogRecord, convert_to_origin_form, parse_integer, parse_request_target
from sentinel.bots.logs.timestamps import parse_common_log_time
from sentinel.bots.logs.w3c import decode_user_agent

# Keys in lower case without punctuation, in order of preference: nginx's variables and plain names, then the names
# of Traefik, Cloudflare and CloudFront.
_KEY_ALIASES = {
    "address": "clientip clienthost remoteaddr remoteip remoteaddress clientaddr cip ip client remote",
    "host": "host httphost vhost xhostheader servername requesthost domain clientrequesthost cshost",
    "time": "msec timeiso8601 timelocal startutc timestamp ts datetime time date edgestarttimestamp timestampms",
    "date": "date",
    "target": "requesturi request requestline url uri path requestpath clientrequesturi clientrequestpath csuristem",
    "query": "args querystring query requestquery csuriquery",
    "status": "status statuscode responsestatus responsecode response code "
    "downstreamstatus edgeresponsestatus scstatus",
    "size": "bodybytessent bytessent bytes size responsesize bodybytes downstreamcontentsize edgeresponsebytes scbytes",
    "referrer": "httpreferer httpreferrer referer referrer requestreferer clientrequestreferer csreferer",
    "agent": "httpuseragent useragent agent ua requestuseragent clientrequestuseragent csuseragent",
}
_NON_ALPHANUMERIC = re.compile(r"[^a-z0-9]")


def parse_flat_record(record: dict[str, Any]) -> LogRecord:
    """Return the request in `record`. Raise ValueError if a field is missing or malformed."""
    keys = _resolve_keys(tuple(record))
    address, host, time, date, target, query, status, size, referrer, agent = map(record.get, keys)
    if not isinstance(target, str) or time is None or status is None:
        raise ValueError("The target, time or status is missing.")
    target = convert_to_origin_form(target) or parse_request_target(target)
    if target and query and query != "-" and "?" not in target:
        target += "?" + query.removeprefix("?")
    if date and str(time)[2:3] == ":":
        time = f"{date}T{time}"
    if keys[-1].lower() == "cs(user-agent)":
        agent = decode_user_agent(agent or "")
    return LogRecord(
        str(address or ""),
        str(host or ""),
        parse_common_log_time(str(time).strip("[]")),
        target,
        parse_integer(status),
        parse_integer(size or 0),
        str(referrer or ""),
        str(agent or "") if keys[-1] in record else None,
    )


@lru_cache(maxsize=64)
def _resolve_keys(keys: tuple[str, ...]) -> list[str]:
    """Return the key among `keys` for each field of _KEY_ALIASES."""
    normalized_keys = {_NON_ALPHANUMERIC.sub("", key.lower()): key for key in keys}
    return [
        next((normalized_keys[name] for name in names.split() if name in normalized_keys), "\0")
        for names in _KEY_ALIASES.values()
    ]
