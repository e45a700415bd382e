"""Name resolution for tests whose URLs need real host names."""

from crawler.http.network_policy import NetworkPolicy


def resolve_hosts_to(monkeypatch, server):
    """Resolve every host name to the loopback `server`, without a DNS lookup."""

    async def resolve_endpoints(policy, host, port):
        return [("127.0.0.1", server.server_port)]

    monkeypatch.setattr(NetworkPolicy, "resolve_endpoints", resolve_endpoints)
