"""A store in Azure Blob Storage. Records, the ledger and keys have a container each, so that each has its own roles."""

from __future__ import annotations

import base64
import json
import random
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.storage.blob import BlobServiceClient, ContainerClient, LinearRetry

from rca_azure.config import BlobStoreConfig
from rca_azure.errors import AlteredRecordError, InputError, StoreError
from rca_azure.record.stores.protocol import LOG, Principal, checked_id, only_ids, refuse_new_key

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_SCOPE = "https://storage.azure.com/.default"
_ATTEMPTS = 50
_THREADS = 8
_ABSENT = "BlobNotFound"
_PRESENT = ("BlobAlreadyExists", "ConditionNotMet", "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold")
_ADVICE = {
    "ContainerNotFound": "Create the records, ledger and keys containers, or correct their names in the configuration.",
    "AuthorizationPermissionMismatch": "This identity lacks a Storage Blob Data role there; see docs/records.md.",
    "AuthorizationFailure": "Check the account's network rules.",
    "BlobImmutableDueToPolicy": "The account's immutability policy protects it until that policy's period ends.",
    "BlobImmutableDueToLegalHold": "A legal hold on the account protects it.",
    "BlockCountExceedsLimit": "A log holds 50,000 entries; open a successor investigation.",
}


class BlobStore:
    def __init__(self, config: BlobStoreConfig, credential: TokenCredential) -> None:
        if not re.fullmatch(r"https://[A-Za-z0-9.-]+(:\d{1,5})?(/\w*)?", config.account_url):
            raise InputError(
                "store.account_url must be an https address without a key or signature.",
                "Write it as https://NAME.blob.core.windows.net.",
            )
        self._url = config.account_url
        self._credential = credential
        service = BlobServiceClient(
            config.account_url,
            credential,
            # The default waits about a minute before it reports an account that cannot be reached.
            retry_policy=LinearRetry(backoff=1, retry_total=3, random_jitter_range=1),
            # In one request, since a download in chunks fails if somebody appends meanwhile.
            max_single_get_size=1 << 30,
        )
        self._records = service.get_container_client(config.records_container)
        self._ledger = service.get_container_client(config.ledger_container)
        self._keys = service.get_container_client(config.keys_container)

    def read_log(self, investigation: str) -> bytes:
        content = self.read_file(investigation, LOG) or b""
        if content and not content.endswith(b"\n"):
            # An append is all or nothing here, so no writer of ours left this.
            raise AlteredRecordError(f"The log of {investigation} ends in mid-entry.", "Restore it from a backup.")
        return content

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        log = self._records.get_blob_client(_path(investigation, LOG))
        with self._faults():
            if position == 0:
                with _unless(*_PRESENT):
                    log.create_append_blob(match_condition=MatchConditions.IfMissing)
            with _unless("AppendPositionConditionNotMet", _ABSENT):
                log.append_block(line, appendpos_condition=position)
                return True
        return False

    def write_file(self, investigation: str, name: str, content: bytes) -> str:
        with self._faults():
            return self._records.upload_blob(_path(investigation, name), content, overwrite=True).url

    def read_file(self, investigation: str, name: str) -> bytes | None:
        return self._read(self._records, _path(investigation, name))

    def investigations(self) -> list[str]:
        with self._faults():
            return only_ids(folder.name.removesuffix("/") for folder in self._records.walk_blobs())

    def read_index(self, names: Sequence[str]) -> list[bytes]:
        return self._read_all(self._records, [f"index/{name}" for name in names])

    def update_index(self, name: str, change: Callable[[bytes], bytes]) -> None:
        blob = self._records.get_blob_client(f"index/{name}")
        for attempt in range(_ATTEMPTS):
            content, etag = b"", None
            with self._faults(), _unless(_ABSENT):
                download = blob.download_blob()
                content, etag = download.readall(), download.properties.etag
            if (changed := change(content)) == content:
                return
            with self._faults(), _unless("BlobAlreadyExists", "ConditionNotMet"):
                if etag:
                    blob.upload_blob(changed, overwrite=True, etag=etag, match_condition=MatchConditions.IfNotModified)
                else:
                    blob.upload_blob(changed, overwrite=False)
                return
            time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
        raise StoreError(f"Other writers kept changing the index at {self._url}.", "Try again.")

    def pseudonym_key(self, investigation: str) -> bytes:
        name = checked_id(investigation)
        if key := self._read(self._keys, name):
            return key
        log = self.read_log(investigation)
        if key := self._read(self._keys, name):  # Another process may have just made both.
            return key
        refuse_new_key(investigation, log)
        with self._faults():
            with _unless(*_PRESENT):
                self._keys.upload_blob(name, secrets.token_bytes(32))
            return self._keys.download_blob(name).readall()

    def add_decision(self, investigation: str, name: str, content: bytes) -> None:
        # Names are hashes of the content, so one that exists is this decision's own first attempt.
        with self._faults(), _unless(*_PRESENT):
            self._ledger.upload_blob(_path(investigation, f"{name}.json"), content)

    def read_decisions(self, investigation: str) -> dict[str, bytes]:
        paths = [path for path in self._paths(self._ledger, investigation) if path.endswith(".json")]
        names = [path.partition("/")[2].removesuffix(".json") for path in paths]
        return dict(zip(names, self._read_all(self._ledger, paths), strict=True))

    def delete(self, investigation: str) -> None:
        log = _path(investigation, LOG)
        blobs = [(self._ledger, path) for path in self._paths(self._ledger, investigation)]
        blobs += [(self._records, path) for path in self._paths(self._records, investigation) if path != log]
        for container, path in (*blobs, (self._keys, investigation), (self._records, log)):
            with self._faults(), _unless(_ABSENT):
                container.delete_blob(path, delete_snapshots="include")

    def principal(self) -> Principal:
        """The token is not checked here: the account checks it when the decision is written."""
        with self._faults():
            token = self._credential.get_token(_SCOPE).token
        try:
            claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
            object_id = claims["oid"]
        except (ValueError, LookupError, TypeError):
            raise StoreError("The access token does not say whose it is.", "Sign in with `az login`.") from None
        name = claims.get("upn") or claims.get("unique_name") or claims.get("preferred_username") or claims.get("appid")
        # Entra gives delegated scopes only to a token that acts for a user.
        return Principal(f"{name or 'object'} [{object_id}]", verified=True, is_application="scp" not in claims)

    def _paths(self, container: ContainerClient, investigation: str) -> list[str]:
        with self._faults():
            return list(container.list_blob_names(name_starts_with=_path(investigation, "")))

    def _read(self, container: ContainerClient, path: str) -> bytes | None:
        with self._faults(), _unless(_ABSENT):
            return container.download_blob(path).readall()
        return None

    def _read_all(self, container: ContainerClient, paths: list[str]) -> list[bytes]:
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(lambda path: self._read(container, path) or b"", paths))

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except AzureError as error:
            code = _code(error)
            signed_out = isinstance(error, ClientAuthenticationError)
            advice = (
                "Sign in, or check `credential` in the configuration." if signed_out else "Check store.account_url."
            )
            cause = code or str(error).partition("\n")[0][:200]
            raise StoreError(f"Cannot use the store at {self._url}: {cause}.", _ADVICE.get(code, advice)) from None


def _path(investigation: str, name: str) -> str:
    return f"{checked_id(investigation)}/{name}"


def _code(error: AzureError) -> str:
    code = getattr(error, "error_code", None) or ""
    return str(getattr(code, "value", code))


@contextmanager
def _unless(*codes: str) -> Iterator[None]:
    """Goes by the code, because the SDK raises one class for a missing blob and for a missing container."""
    try:
        yield
    except HttpResponseError as error:
        if _code(error) not in codes:
            raise
