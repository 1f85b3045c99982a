"""What the record and the ledger say together."""

from __future__ import annotations

from typing import Literal

from rca_azure.record.hashing import digest
from rca_azure.record.ledger import LedgerEntry
from rca_azure.record.log import Record
from rca_azure.record.models import ApprovalRequest, Evidence
from rca_azure.times import now

ApprovalStatus = Literal["Requested", "Approved", "Consumed", "Expired", "Revoked", "Rejected", "Unverifiable"]

READY = "Ready for human sign-off"


def approval_status(record: Record, request: ApprovalRequest) -> ApprovalStatus:
    if sum(use.approval == request.id for use in record.state.uses) >= request.count:
        return "Consumed"
    decisions = [entry for entry in record.ledger if entry.subject == request.id]
    kinds = {entry.kind for entry in decisions}
    if any(entry.subject_hash != digest(request) for entry in decisions):
        return "Unverifiable"
    if "revoke" in kinds:
        return "Revoked"
    if "reject" in kinds:
        return "Rejected"
    grant = next((entry for entry in decisions if entry.kind == "approve"), None)
    if now() >= request.expires_at or (grant and any(pause.at > grant.at for pause in record.state.pauses)):
        return "Expired"
    return "Approved" if grant else "Requested"


def waiting_approvals(record: Record) -> list[ApprovalRequest]:
    return [request for request in record.state.requests.values() if approval_status(record, request) == "Requested"]


def attestation(record: Record, evidence: Evidence) -> LedgerEntry | None:
    """The attestation of exactly this evidence, unless it was revoked since."""
    decisions = [entry for entry in record.ledger if entry.subject == evidence.id]
    latest = decisions[-1] if decisions else None
    return latest if latest and latest.kind == "attest" and latest.subject_hash == digest(evidence) else None


def dissents(record: Record) -> dict[str, LedgerEntry]:
    found = [entry for entry in record.ledger if entry.kind == "disagree"]
    return {f"D-{number:03d}": entry for number, entry in enumerate(found, 1)}


def unanswered_dissents(record: Record) -> list[str]:
    answered = record.state.account.explained if record.state.account else {}
    return [name for name in dissents(record) if name not in answered]


def signature(record: Record) -> LedgerEntry | None:
    """The sign-off of the record as it stands, unless a reviewer has disagreed since."""
    decisions = [entry for entry in record.ledger if entry.kind in ("sign-off", "disagree")]
    latest = decisions[-1] if decisions else None
    return latest if latest and latest.kind == "sign-off" and latest.subject_hash == record.head else None


def missing_reviews(record: Record) -> list[str]:
    reviews = [entry for entry in record.ledger if entry.kind == "domain-review" and entry.subject_hash == record.head]
    needed = record.state.account.review_domains if record.state.account else []
    return [domain for domain in needed if all(review.subject != domain for review in reviews)]


def state_of(record: Record) -> str:
    """Rule 30, first match wins. An investigation that has not stopped is Open."""
    state = record.state
    if state.investigation.early_exit:
        return state.investigation.early_exit
    if state.paused:
        return "Paused"
    if state.verdict is None:
        return "Open"
    if state.verdict.state != READY:
        return state.verdict.state
    # The ledger may have changed since the verdict was recorded.
    relied_on = [state.evidence[name] for name in state.verdict.attested]
    if unanswered_dissents(record) or not all(attestation(record, evidence) for evidence in relied_on):
        return "Provisional"
    return "Complete" if signature(record) and not missing_reviews(record) else READY
