"""People's decisions, kept apart from the record so that an agent can read them but not write them (rule 12)."""

from __future__ import annotations

import hashlib
from typing import Literal

from pydantic import ValidationError

from rca_azure.errors import AlteredRecordError
from rca_azure.model import Model
from rca_azure.record.stores.protocol import Store
from rca_azure.times import Utc

DecisionKind = Literal[
    "approve", "reject", "revoke", "attest", "sign-off", "domain-review", "disagree", "feedback", "hold", "release"
]


class LedgerEntry(Model):
    format: Literal[1] = 1
    kind: DecisionKind
    investigation: str
    subject: str
    """An approval's or a piece of evidence's ID, a review domain, a feedback verdict, or ``record``."""
    subject_hash: str
    """``digest`` of that request or evidence as recorded; otherwise the record's head hash."""
    person: str
    identity_verified: bool
    role: str
    channel: str
    at: Utc
    note: str = ""

    @property
    def who(self) -> str:
        return f"{self.person} ({self.role}{'' if self.identity_verified else '; identity not verified'})"


def read_ledger(store: Store, investigation: str) -> list[LedgerEntry]:
    """Oldest first. One bad decision fails the whole, since skipping it could drop a revocation."""
    entries = []
    for name, content in sorted(store.read_decisions(investigation).items()):
        try:
            entry = LedgerEntry.model_validate_json(content)
        except ValidationError:
            entry = None
        if entry is None or name != hashlib.sha256(content).hexdigest():
            raise AlteredRecordError(
                f"Decision {name[:16]} in the ledger of {investigation} was edited, or is in a newer format.",
                "Restore it from a backup, or upgrade rca-azure.",
            )
        entries.append(entry)
    return sorted((entry for entry in entries if entry.investigation == investigation), key=lambda entry: entry.at)


def write_decision(store: Store, entry: LedgerEntry) -> None:
    content = entry.model_dump_json().encode()
    store.add_decision(entry.investigation, hashlib.sha256(content).hexdigest(), content)
