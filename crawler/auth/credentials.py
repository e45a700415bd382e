from base64 import b64encode

from crawler.browser_state import decode_browser_state
from crawler.options import CrawlOptions
from crawler.urls import get_origin, get_site_key


class Credentials:
    """A crawl's authentication headers, and the origins that may receive them: none until `set_start_url`."""

    def __init__(self, options: CrawlOptions) -> None:
        self.headers = dict(header.split(": ", 1) for header in options.header)
        if options.basic_auth:
            self.headers["Authorization"] = "Basic " + b64encode(options.basic_auth.encode()).decode()
        if options.cookie:
            self.headers["Cookie"] = options.cookie
        self.browser_state = decode_browser_state(options.browser_state)
        self.has_static_logout_link = False  # The site shows one before the login too, so it proves no session.
        self._start_origin = ""
        self._origins: set[str] = set()

    def set_start_url(self, start_url: str) -> None:
        self._start_origin = get_origin(start_url)
        self._origins = {self._start_origin}

    def covers_url(self, url: str) -> bool:
        return get_origin(url) in self._origins

    def add_origin(self, url: str) -> None:
        """Add the origin of `url` if it is the https or www variant of the start origin. Never downgrade to http."""
        is_downgrade = self._start_origin.startswith("https:") and not url.startswith("https:")
        if get_site_key(url) == get_site_key(self._start_origin) and not is_downgrade:
            self._origins.add(get_origin(url))
