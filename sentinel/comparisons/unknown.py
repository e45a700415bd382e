"""The old site's URLs whose state on the new site is not known, and what that means for the redirect rules."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import QuerySet

from crawler.exceptions import InvalidOptionsError
from crawler.options import CrawlOptions
from crawler.scope import Scope
from sentinel.comparisons.derived import CHANGES
from sentinel.comparisons.models import UNKNOWN_KIND, Change, ChangeKind
from sentinel.comparisons.redirect_plan import CrawlPair
from sentinel.core.formatting import format_count
from sentinel.crawls.history import get_absolute_url

LOGIN_OPTIONS = ("basic_auth", "cookie", "header")


class UnknownCounts(NamedTuple):
    unknown: int  # URLs that are in no list of changes
    unconfirmed: int  # URLs that are listed as removed because nothing links to them, but were not requested

    @property
    def total(self) -> int:
        return self.unknown + self.unconfirmed

    @property
    def message(self) -> str:
        """An empty string if every URL of the old site is accounted for."""
        parts = []
        if self.unknown:
            parts.append(
                f"{format_count(self.unknown, 'URL')} of the old site {'is' if self.unknown == 1 else 'are'} unknown"
            )
        if self.unconfirmed:
            parts.append(f"{format_count(self.unconfirmed, 'removed URL')} may still respond")
        subject = "it is" if self.unknown + self.unconfirmed == 1 else "they are"
        return f"{', and '.join(parts)}. Redirect rules are incomplete until {subject} requested." if parts else ""


def get_unverified_changes(pair: CrawlPair) -> QuerySet[Change]:
    return CHANGES.get_rows(pair.new, pair.old).exclude(probe_url="")


def count_unknown_urls(pair: CrawlPair) -> UnknownCounts:
    unknown_count = CHANGES.derive(pair.new, pair.old).counts.get(UNKNOWN_KIND, 0)
    return UnknownCounts(unknown_count, get_unverified_changes(pair).filter(kind=ChangeKind.REMOVED).count())


def count_excluded_urls(pair: CrawlPair) -> int:
    """Return how many unverified URLs are requested only with `include_excluded`."""
    if not pair.new.public_options.exclude:
        return 0
    scope, relative_urls = (
        Scope(pair.new.url, pair.new.public_options),
        get_unverified_changes(pair).values_list("probe_url", flat=True),
    )
    return sum(
        bool(scope.find_exclude_pattern(get_absolute_url(pair.new, relative_url)))
        for relative_url in relative_urls.iterator()
    )


def format_request_flags(pair: CrawlPair) -> str:
    return "--request-unknown --include-excluded" if count_excluded_urls(pair) else "--request-unknown"


def build_rules_warning(pair: CrawlPair) -> str:
    """Return a comment line that is valid in every rules format, or an empty string if the rules are complete."""
    if not (message := count_unknown_urls(pair).message):
        return ""
    return f"# INCOMPLETE: {message} Run: sentinel compare {pair.old.pk} {pair.new.pk} {format_request_flags(pair)}\n"


def parse_probe_secrets(pair: CrawlPair, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the login among `values`. Raise InvalidOptionsError if the direct requests cannot be made with it."""
    secrets = CrawlOptions.parse({name: values.get(name) for name in LOGIN_OPTIONS}).to_dict(secret=True)
    for crawl in pair:
        if not crawl.has_ended or crawl.root is None:
            raise InvalidOptionsError({"request_unknown": f"Crawl {crawl.pk} must have ended with results."})
        if crawl.signed_in and not secrets:
            message = f"Crawl {crawl.pk} signed in, and its login is erased. Provide Basic auth, cookies or a header."
            raise InvalidOptionsError({"request_unknown": message})
    return secrets
