"""Groups hosts by domain, using the Public Suffix List."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawler.urls import is_bare_host

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@cache
def _load_suffix_list() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # Not needed for an IP address.

    return PublicSuffixList(accept_unknown=False)


@lru_cache(maxsize=16384)
def get_registrable_domain(host: str) -> str:
    """Return `example.co.uk` for `shop.example.co.uk`. An IP address or single-label `host` is returned unchanged."""
    if is_bare_host(host):
        return host
    return _load_suffix_list().privatesuffix(host) or ".".join(host.rstrip(".").split(".")[-2:])


def get_public_suffix(host: str) -> str:
    """Return `co.uk` for `shop.example.co.uk`, or an empty string if no suffix of `host` is listed."""
    return "" if is_bare_host(host) else _load_suffix_list().publicsuffix(host) or ""


def is_within_domains(host: str, domains: frozenset[str]) -> bool:
    """Return whether `host` is in `domains`, or is a subdomain of one of them."""
    labels = host.rstrip(".").split(".")
    return any(".".join(labels[start:]) in domains for start in range(len(labels)))
