"""The reverse-DNS check: an address must resolve to a name in the operator's domain, and that name back to it."""

import socket
from enum import StrEnum
from ipaddress import ip_address

from crawler.domains import is_within_domains
from crawler.http.network_policy import is_address_allowed

_HOST_NOT_FOUND, _NO_DATA = 1, 4  # h_errno


class Identity(StrEnum):
    GENUINE = "genuine"
    IMPOSTOR = "impostor"
    UNCHECKED = "unchecked"


class Resolver:
    """The system resolver. An empty result means that no record exists; OSError means that the lookup failed."""

    def resolve_hostname(self, address: str) -> str:
        try:
            return socket.gethostbyaddr(address)[0]
        except socket.herror as error:
            if error.errno in (_HOST_NOT_FOUND, _NO_DATA):
                return ""
            raise

    def resolve_addresses(self, name: str) -> list[str]:
        try:
            return [str(entry[4][0]) for entry in socket.getaddrinfo(name, None)]
        except socket.gaierror as error:
            if error.errno == socket.EAI_NONAME:
                return []
            raise


def verify_address(address: str, domains: tuple[str, ...], resolver: Resolver) -> Identity:
    try:
        ip = ip_address(address.strip("[]"))
        ip = getattr(ip, "ipv4_mapped", None) or ip
        if not is_address_allowed(str(ip)):  # The logged address is a proxy's, not the crawler's.
            return Identity.UNCHECKED
        name = resolver.resolve_hostname(str(ip)).lower().removesuffix(".")
        genuine = is_within_domains(name, frozenset(domains)) and ip in map(
            ip_address, resolver.resolve_addresses(name)
        )
    except (ValueError, OSError):
        return Identity.UNCHECKED
    return Identity.GENUINE if genuine else Identity.IMPOSTOR
