"""Certificates for loopback TLS servers."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


def create_certificate(private_key, subject, issuer, issuer_url=None):
    builder = x509.CertificateBuilder(
        x509.Name.from_rfc4514_string(f"CN={issuer}"),
        x509.Name.from_rfc4514_string(f"CN={subject}"),
        private_key.public_key(),
        x509.random_serial_number(),
        datetime.now(UTC) - timedelta(1),
        datetime.now(UTC) + timedelta(1),
    ).add_extension(x509.BasicConstraints(subject != "leaf", None), True)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    if issuer_url:
        method, location = x509.AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url)
        builder = builder.add_extension(
            x509.AuthorityInformationAccess([x509.AccessDescription(method, location)]), False
        )
    return builder.sign(private_key, hashes.SHA256())


@pytest.fixture(scope="module")
def private_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def create_context(private_key, tmp_path, monkeypatch):
    """Trust the CA `root`, and return a factory of server contexts that send only the leaf."""
    (tmp_path / "root.pem").write_bytes(create_certificate(private_key, "root", "root").public_bytes(PEM))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))

    def create(issuer="root", issuer_url=None, ciphers=None):
        key_pem = private_key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (tmp_path / "leaf.pem").write_bytes(
            key_pem + create_certificate(private_key, "leaf", issuer, issuer_url).public_bytes(PEM)
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "leaf.pem")
        if ciphers:
            context.maximum_version = ssl.TLSVersion.TLSv1_2
            context.set_ciphers(ciphers)
        return context

    return create
