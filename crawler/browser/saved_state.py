"""Selects the part of a saved browser state that a rendered page may read."""

from typing import Any

import msgspec

from crawler.auth.credentials import Credentials
from crawler.urls import get_hostname


def build_storage_state(credentials: Credentials, page_url: str) -> dict[str, Any]:
    """Return Playwright's `storage_state` for `page_url`, which is empty unless `credentials` cover it.

    HttpOnly cookies stay outside the browser, because the fetcher adds them to requests.
    """
    if not credentials.covers_url(page_url):
        return {"cookies": [], "origins": []}
    state, host = credentials.browser_state, get_hostname(page_url)
    cookies = [
        {"name": cookie.name, "value": cookie.value, "domain": host, "path": cookie.path, "secure": cookie.secure}
        for cookie in state.cookies
        if cookie.matches_host(host) and not cookie.http_only and not cookie.has_expired()
    ]
    origins = [saved for saved in state.origins if credentials.covers_url(saved.origin + "/")]
    return {"cookies": cookies, "origins": msgspec.to_builtins(origins)}
