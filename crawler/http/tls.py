"""TLS settings that accept the same servers as current browsers."""

import asyncio
import os
import ssl
from functools import lru_cache

from crawler.http.network_policy import NetworkPolicy

# Python's default omits RSA key exchange and CBC with SHA-1, and includes DHE, which browsers have removed.
_CIPHERS = (
    "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:"
    "!aNULL:!AESCCM"
)
_OP_LEGACY_SERVER_CONNECT = 0x4  # Browsers accept servers without RFC 5746. `ssl` names this flag from Python 3.12.


def get_tls_context(*, verify: bool, http2: bool = False, intermediates: bytes = b"") -> ssl.SSLContext:
    """Return a shared context. `intermediates` are DER certificates, none of which may be self-issued."""
    return _create_context(verify, http2, intermediates, os.environ.get("SSL_CERT_FILE"))


@lru_cache(maxsize=32)
def _create_context(verify: bool, http2: bool, intermediates: bytes, ca_file: str | None) -> ssl.SSLContext:
    """`ca_file` is only part of the cache key: OpenSSL reads the variable itself."""
    # `create_default_context` may set VERIFY_X509_PARTIAL_CHAIN, which would make `intermediates` trust anchors.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= _OP_LEGACY_SERVER_CONNECT
    context.set_ciphers(_CIPHERS)
    context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
    if verify:
        context.load_default_certs()
        if intermediates:
            context.load_verify_locations(cadata=intermediates)
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


async def open_tls_stream(
    network_policy: NetworkPolicy, host: str, port: int, context: ssl.SSLContext
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Connect to `host` under `network_policy`. Raise FetchError or OSError."""
    connection = await network_policy.open_socket(host, port)
    return await asyncio.open_connection(sock=connection, ssl=context, server_hostname=host.rstrip("."))


async def probe_server(network_policy: NetworkPolicy, host: str, port: int) -> tuple[bytes, bool]:
    """Return the unverified certificate of `host`, and whether it selects HTTP/2. No request is sent.

    Raise FetchError or OSError.
    """
    _, writer = await open_tls_stream(network_policy, host, port, get_tls_context(verify=False, http2=True))
    try:
        session = writer.get_extra_info("ssl_object")
        return session.getpeercert(binary_form=True), session.selected_alpn_protocol() == "h2"
    finally:
        writer.transport.abort()
