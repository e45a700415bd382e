import subprocess
import sys
from contextlib import contextmanager
from os import environ

import pytest
import trustme

from tests.support import services
from tests.support.static_sites import find_free_port, wait_for_port

PASSWORD = "semi;colon"
PRINT_QUEUE_LENGTH = "from sentinel.celery import get_queue_length; print(get_queue_length())"

pytestmark = pytest.mark.skipif(not services.REDIS, reason="Redis is not installed.")


@contextmanager
def run_tls_redis(directory, certificate_name):
    """Yield the URL of a Redis server whose certificate is signed by `directory`/ca.pem."""
    authority, port, certificate = trustme.CA(), find_free_port(), directory / "server.pem"
    authority.cert_pem.write_to_path(directory / "ca.pem")
    authority.issue_cert(certificate_name).private_key_and_cert_chain_pem.write_to_path(certificate)
    command = [services.REDIS, "--bind", "127.0.0.1", "--port", "0", "--save", "", "--requirepass", PASSWORD]
    command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for_port(port)
            yield f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("certificate_name", "trust_source", "expected_queue_length"),
    [
        ("127.0.0.1", "url", "0"),
        ("127.0.0.1", "system", "0"),
        ("127.0.0.1", None, "None"),
        ("other.invalid", None, "None"),
        ("other.invalid", "url", "None"),
        ("other.invalid", "system", "None"),
    ],
)
def test_broker_connects_only_with_valid_certificate(tmp_path, certificate_name, trust_source, expected_queue_length):
    with run_tls_redis(tmp_path, certificate_name) as url:
        environment = {"REDIS_URL": url + (f"?ssl_ca_certs={tmp_path}/ca.pem" if trust_source == "url" else "")}
        if trust_source == "system":
            environment["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        output = subprocess.check_output([sys.executable, "-c", PRINT_QUEUE_LENGTH], env=environ | environment)

    assert output.decode().strip() == expected_queue_length
