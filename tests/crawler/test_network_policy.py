from ipaddress import ip_network

import pytest

from crawler.exceptions import FetchError
from crawler.http.network_policy import NetworkPolicy, is_address_allowed


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.1",
            "10.1.2.3",
            "172.16.0.1",
            "192.168.1.1",
            "169.254.169.254",
            "100.64.0.1",
            "0.0.0.0",
            "224.0.0.1",
        ),
        *("::1", "::", "fe80::1%eth0", "fc00::1", "ff02::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "::a00:1", "fec0::1"),
        "2002:a00:1::",
    ],
)
def test_network_policy_non_public_address_is_denied(address):
    assert not is_address_allowed(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_network_policy_public_address_is_allowed(address):
    assert is_address_allowed(address)


def test_network_policy_allowed_network_excludes_other_ranges():
    allowed = [ip_network("10.1.0.0/16")]
    assert [is_address_allowed(address, allowed) for address in ("10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1")] == [
        True,
        True,
        False,
    ]


def test_network_policy_trusted_url_excludes_other_ports():
    policy = NetworkPolicy(trusted_urls=["http://127.0.0.1:3000/"])
    policy.check_host("127.0.0.1", 3000)
    with pytest.raises(FetchError, match="private"):
        policy.check_host("127.0.0.1", 3001)


def test_network_policy_blocked_host_includes_subdomains():
    policy = NetworkPolicy()
    policy.blocked_hosts = frozenset({"a.test"})
    policy.check_host("banana.test", 80)
    with pytest.raises(FetchError, match="blocked the host"):
        policy.check_host("shop.a.test.", 80)
