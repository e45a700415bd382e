"""Distinguishes read-only requests of page scripts from those that may write."""

import re
from collections.abc import Mapping

_GRAPHQL_QUERY = re.compile(rb'"query"\s*:\s*"(\s|\\[nrt])*+(query\b|\{)')
_GRAPHQL_MUTATION_IN_URL = re.compile(r"[?&]query=(?:\+|%20|%0A)*mutation(?![a-z])", re.IGNORECASE)
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def get_effective_method(method: str, headers: Mapping[str, str]) -> str:
    """Return the method that the server acts on, which a header can override."""
    overrides = (value.upper() for name, value in headers.items() if name.lower() in _OVERRIDE_HEADERS)
    return next((override for override in overrides if override not in _SAFE_METHODS), method)


def is_read_only_request(method: str, url: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Return whether the request has a safe `method` or is a GraphQL query. Any other POST may change the site."""
    method = get_effective_method(method, headers)
    is_query = method == "POST" and bool(_GRAPHQL_QUERY.search(body)) and b"mutation" not in body
    return (method in _SAFE_METHODS or is_query) and not _GRAPHQL_MUTATION_IN_URL.search(url)
