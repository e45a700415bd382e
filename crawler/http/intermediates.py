"""Downloads the intermediate certificates that a server omits, from the URLs in its certificate (RFC 5280, 4.2.2.1)."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from crawler.exceptions import FetchError, FetchErrorCode
from crawler.urls import resolve_url

_MAX_DOWNLOADS = 5
_PARSERS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda content: [x509.load_der_x509_certificate(content)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
)
_PARSE_ERRORS = (
    ValueError,
    TypeError,
    x509.InvalidVersion,
    x509.ExtensionNotFound,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)


async def fetch_intermediates(host: str, leaf: bytes, download: Callable[[str], Awaitable[bytes]]) -> bytes:
    """Return the DER certificates between `leaf` and its root, unverified. Raise FetchError if no download succeeds."""
    urls = [url for certificate in _parse_certificates(leaf) for url in _get_issuer_urls(certificate)]
    intermediates, download_error, has_download = b"", None, False
    for index, url in enumerate(urls):  # Each certificate appends its own issuer's URLs.
        if index == _MAX_DOWNLOADS:
            break
        try:
            content, has_download = await download(url), True
        except FetchError as error:
            download_error = error
            continue
        for certificate in filter(_is_intermediate, _parse_certificates(content)):
            intermediates += certificate.public_bytes(Encoding.DER)
            urls += [issuer_url for issuer_url in _get_issuer_urls(certificate) if issuer_url not in urls]
    if download_error and not has_download:
        raise FetchError(
            FetchErrorCode.INCOMPLETE_CHAIN,
            f"{host} does not send the certificate of its issuer. Browsers download it, which failed here: "
            f"{download_error.reason}",
        )
    return intermediates


def _parse_certificates(content: bytes) -> list[x509.Certificate]:
    for parse in _PARSERS:
        with suppress(*_PARSE_ERRORS):
            return parse(content)
    return []


def _get_issuer_urls(certificate: x509.Certificate) -> list[str]:
    with suppress(*_PARSE_ERRORS):
        return [
            resolve_url(url, "")
            for entry in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
            if entry.access_method == AuthorityInformationAccessOID.CA_ISSUERS
            and (url := str(entry.access_location.value)).startswith("http://")
        ]
    return []


def _is_intermediate(certificate: x509.Certificate) -> bool:
    """Return False if OpenSSL could consider `certificate` self-issued, which would make it a trust anchor."""
    with suppress(*_PARSE_ERRORS):
        return _normalize_name(certificate.subject) != _normalize_name(certificate.issuer)
    return False


def _normalize_name(name: x509.Name) -> list[str]:
    """Discard more than OpenSSL's comparison does, which ignores case, white space and the string type."""
    return sorted(re.sub("[^A-Za-z0-9]", "", str(attribute.value)).lower() for attribute in name)
