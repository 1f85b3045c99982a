"""People's decisions, kept apart from the record so that an agent can read them but not write them (rule 12)."""

from __future__ import annotations

from typing import Literal

from pydantic import ValidationError

from rca_azure.errors import AlteredRecordError
from rca_azure.model import Model
from rca_azure.record.hashing import digest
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
    try:
        entries = [LedgerEntry.model_validate_json(content) for content in store.read_decisions(investigation)]
    except ValidationError:
        # Skipping it could drop a revocation.
        raise AlteredRecordError(
            f"The ledger of {investigation} holds a decision that cannot be read.", "Restore it, or upgrade rca-azure."
        ) from None
    return sorted((entry for entry in entries if entry.investigation == investigation), key=lambda entry: entry.at)


def write_decision(store: Store, entry: LedgerEntry) -> None:
    store.add_decision(entry.investigation, digest(entry), entry.model_dump_json().encode())
