from crawler.login_pages import is_login_url
from crawler.records import Verdict
from crawler.urls import get_site_key
from sentinel.comparisons.models import UrlState


def get_url_state(url: str, final_url: str, final_verdict: Verdict) -> UrlState:
    """Classify `url` by the verdict of `final_url`, where its redirects end."""
    if final_verdict is Verdict.BROKEN:
        return UrlState.BROKEN
    if final_url != url and is_login_url(final_url) and not is_login_url(url):
        return UrlState.UNKNOWN
    # A redirect to another site works even if --no-external left its target unchecked.
    if final_verdict is Verdict.OK or (final_url != url and get_site_key(final_url) != get_site_key(url)):
        return UrlState.WORKING
    return UrlState.UNKNOWN
