import json
import urllib.request
from urllib.error import HTTPError

from tests.support.cli import wait_until

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class ApiClient:
    """An HTTP client for the API of a running `sentinel serve`."""

    def __init__(self, origin, token):
        self.origin, self.token = origin, token.strip()

    def send(self, method, path, body=None):
        headers = {"Authorization": f"Token {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            response = _opener.open(urllib.request.Request(self.origin + path, data, headers, method=method))
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def __call__(self, method, path, body=None):
        status, text = self.send(method, path, body)
        assert status < 300, text
        return json.loads(text) if text else None

    def start_crawl(self, url, **options):
        return self("POST", "/api/crawls/", {"url": url, "timeout": 170, **options})["id"]

    def get_console_status(self):
        return self("GET", "/api/console/")

    def wait_for_state(self, state, *ids):
        for id in ids:
            wait_until(lambda id=id: self("GET", f"/api/crawls/{id}/")["state"] == state, 120)

    def wait_until_running(self, id):
        """Wait until the crawl `id` has saved results, and return its row in the console."""

        def find_row():
            return next(
                (
                    crawl
                    for crawl in self.get_console_status()["crawls"]
                    if crawl["id"] == id and crawl["process"] and crawl["fetched"]
                ),
                None,
            )

        return wait_until(find_row)

    def get_crawl_results(self, id):
        """Return the results of the crawl `id` that must not depend on scheduling or interruptions."""
        fields = {"urls": ("url", "verdict", "depth", "title"), "links": ("source", "url"), "broken": ("source", "url")}
        fields["emails"] = ("address", "source")
        pages = {name: self("GET", f"/api/crawls/{id}/reports/{name}/?page_size=1000")["results"] for name in fields}
        return {name: sorted([row[field] for field in fields[name]] for row in rows) for name, rows in pages.items()}


def assert_rate_not_exceeded(site, started_at, rate=1):
    """Assert that `site` received at most `rate` requests per second.

    Measure from `started_at`, before the first crawl: a busy machine delays some requests, which shortens the next
    interval.
    """
    assert len(site.requests) >= 9
    assert all(request.received_at - started_at >= index / rate / 1.1 for index, request in enumerate(site.requests))
