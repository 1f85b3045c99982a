"""The Azure credential that the configuration names: one a process, with its tokens cached."""

from __future__ import annotations

import logging
import os
import threading
import time
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from rca_azure.clouds import CLOUDS
from rca_azure.config import Config
from rca_azure.errors import InputError

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken, TokenCredential

_RENEW_SECONDS = 300
_SHORTEST_SECRET = 16
_SIGN_IN = {
    "azure-cli": "Run `az login`, or set `credential` in the configuration.",
    "managed-identity": "Check this machine's managed identity and client_id; elsewhere set `credential: azure-cli`.",
    "workload-identity": "Set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE.",
    "environment": "Set AZURE_TENANT_ID, AZURE_CLIENT_ID, and AZURE_CLIENT_CERTIFICATE_PATH or AZURE_CLIENT_SECRET.",
}
_building = threading.Lock()


class SharedCredential:
    """The Kusto SDK asks for a token at every query, which starts `az` each time, and closes what it was given."""

    def __init__(self, inner: TokenCredential) -> None:
        self._inner = inner
        self._tokens: dict[tuple[str | None, ...], AccessToken] = {}
        self._lock = threading.Lock()

    def get_token(
        self, *scopes: str, claims: str | None = None, tenant_id: str | None = None, **options: Any
    ) -> AccessToken:
        key = (tenant_id, *scopes)
        with self._lock:
            token = self._tokens.get(key)
            # Claims come from a service that has just turned the cached token down.
            if token is None or claims or token.expires_on - time.time() < _RENEW_SECONDS:
                token = self._tokens[key] = self._inner.get_token(
                    *scopes, claims=claims, tenant_id=tenant_id, **options
                )
            return token

    def close(self) -> None:
        """Does nothing: other clients still need the credential."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def credential(config: Config) -> SharedCredential:
    with _building:
        return _shared(config.credential, config.client_id, config.cloud)


def sign_in_advice(config: Config) -> str:
    return _SIGN_IN[config.credential]


def http_secret() -> str:
    """What a caller of ``serve --http`` presents."""
    secret = os.environ.get("RCA_AZURE_HTTP_SECRET", "").strip()
    if len(secret) < _SHORTEST_SECRET:
        raise InputError(
            "HTTP always demands a bearer secret.",
            f"Put one of at least {_SHORTEST_SECRET} characters in RCA_AZURE_HTTP_SECRET.",
        )
    return secret


@cache
def _shared(kind: str, client_id: str | None, cloud: str) -> SharedCredential:
    try:
        return SharedCredential(_build(kind, client_id, CLOUDS[cloud].login))
    except (ValueError, OSError):
        raise InputError(f"The {kind} credential is not set up.", _SIGN_IN[kind]) from None


def _build(kind: str, client_id: str | None, authority: str) -> TokenCredential:
    from azure import identity

    # It logs each failure as a warning before raising it, which would print the cause twice.
    logging.getLogger("azure.identity").addHandler(logging.NullHandler())
    if kind == "azure-cli":
        return identity.AzureCliCredential(process_timeout=30)  # It follows `az cloud set`.
    if kind == "managed-identity":
        return identity.ManagedIdentityCredential(client_id=client_id or os.environ.get("AZURE_CLIENT_ID"))
    if kind == "workload-identity":
        return identity.WorkloadIdentityCredential(client_id=client_id, authority=authority)
    return identity.EnvironmentCredential(authority=authority)
