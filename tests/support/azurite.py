"""Azurite on the loopback address, over TLS and with its token checks on, so that the SDK works as it does in Azure."""

import base64
import json
import os
import re
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import trustme
from azure.core.credentials import AccessToken
from azure.storage.blob import BlobServiceClient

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


@contextmanager
def running(folder):
    """Yields the account's address."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    command = [PROGRAM, "--blobHost", "127.0.0.1", "--blobPort", "0", "--silent", "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck"]
    command += ["--oauth", "basic", "--cert", "server.pem", "--key", "server.pem"]
    environment = {"REQUESTS_CA_BUNDLE": str(folder / "ca.pem"), "NO_PROXY": "127.0.0.1"}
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
