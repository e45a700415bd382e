import os

from django.conf import settings

from crawler.browser.installation import BrowserInstallation
from crawler.exceptions import CrawlStartError

MAX_TABS = min(4 * (os.cpu_count() or 1), 16)  # Tabs are mostly I/O-bound.
TIME_SLICE_SECONDS = 300  # After this, a worker releases its browser for the next job.


def get_installation() -> BrowserInstallation:
    return BrowserInstallation(settings.CHROMIUM, settings.ASSETS)


def get_browser_error() -> str:
    """Return why Chromium is unavailable, or "". In a cluster only workers can check, so return ""."""
    try:
        if not settings.REDIS_URL:
            get_installation().find_executable()
    except CrawlStartError as error:
        return str(error)
    return ""
