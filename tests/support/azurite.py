"""Azurite on the loopback address, over TLS and with its token checks on, so that the SDK works as it does in Azure."""

import base64
import ipaddress
import json
import os
import re
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from azure.core.credentials import AccessToken
from azure.storage.blob import BlobServiceClient
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rca_azure.config import BlobStoreConfig
from rca_azure.record.stores.blob import BlobStore

PROGRAM = Path(__file__).parents[1] / "node_modules" / ".bin" / "azurite-blob"
OBJECT_ID = "00000000-0000-0000-0000-000000000001"
USER = {"oid": OBJECT_ID, "upn": "oncall@example.com", "scp": "user_impersonation"}


def installed():
    return PROGRAM.exists() and shutil.which("node")


class FakeCredential:
    """Gives an unsigned token. Azurite checks its issuer, audience and lifetime."""

    def __init__(self, claims=USER):
        self.claims = claims

    def get_token(self, *scopes, **options):
        at = int(time.time())
        standard = {"iss": "https://sts.windows.net/test/", "aud": "https://storage.azure.com"}
        claims = standard | {"iat": at - 60, "nbf": at - 60, "exp": at + 3600} | self.claims
        parts = (json.dumps(part).encode() for part in ({"alg": "HS256", "typ": "JWT"}, claims, "unsigned"))
        return AccessToken(".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), at + 3600)


def _certify(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=azurite")
    day, at = timedelta(days=1), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, at - day, at + day).add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False
    )
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@contextmanager
def running(folder):
    """Yields the account's address."""
    _certify(folder)
    command = [PROGRAM, "--blobHost", "127.0.0.1", "--blobPort", "0", "--silent", "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck"]
    command += ["--oauth", "basic", "--cert", "cert.pem", "--key", "key.pem"]
    environment = {"REQUESTS_CA_BUNDLE": str(folder / "cert.pem"), "NO_PROXY": "127.0.0.1"}
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"listens on (https://127\.0\.0\.1:\d+)", line) for line in server.stdout)
            address = next(filter(None, addresses))[1]
            with mock.patch.dict(os.environ, environment):
                yield f"{address}/devstoreaccount1"
        finally:
            server.kill()


def service(url):
    return BlobServiceClient(url, FakeCredential())


def new_containers(url):
    names = {f"{kind}_container": f"{kind}-{secrets.token_hex(4)}" for kind in ("records", "ledger", "keys")}
    for name in names.values():
        service(url).create_container(name)
    return BlobStoreConfig(kind="blob", account_url=url, **names)


def blob_store(config):
    return BlobStore(config, FakeCredential())
