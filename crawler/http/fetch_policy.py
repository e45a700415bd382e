"""The fixed rules of one fetcher."""

from collections.abc import Callable
from dataclasses import dataclass

from crawler.http.network_policy import NetworkPolicy
from crawler.options import CrawlOptions
from crawler.scope import Scope


@dataclass(frozen=True)
class FetchPolicy:
    """Decides which URLs a fetcher may request, and which exemptions apply to them.

    `is_internal` selects the crawled site's URLs. External URLs get a lower rate and no exemptions. `is_start_host`
    selects the only host to which `ignore_robots` and `self_signed` apply.
    """

    options: CrawlOptions
    network_policy: NetworkPolicy
    is_internal: Callable[[str], bool]
    is_start_host: Callable[[str], bool]
    find_exclude_pattern: Callable[[str], str | None] = lambda url: None

    @classmethod
    def from_scope(cls, options: CrawlOptions, network_policy: NetworkPolicy, scope: Scope) -> "FetchPolicy":
        return cls(options, network_policy, scope.is_internal, scope.is_start_host, scope.find_exclude_pattern)

    def accepts_any_certificate(self, url: str) -> bool:
        return self.options.self_signed and self.is_start_host(url)

    def ignores_robots(self, url: str) -> bool:
        return self.options.ignore_robots and self.is_start_host(url)
