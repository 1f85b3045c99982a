"""What the record and the ledger say together."""

from __future__ import annotations

from typing import Final, Literal

from rca_azure.record.hashing import digest
from rca_azure.record.ledger import DecisionKind, LedgerEntry
from rca_azure.record.log import Record
from rca_azure.record.models import ApprovalRequest, Evidence
from rca_azure.times import now

ApprovalStatus = Literal["Requested", "Approved", "Consumed", "Expired", "Revoked", "Rejected", "Unverifiable"]

InvestigationState = Literal[
    "not_applicable",
    "insufficient_context",
    "Open",
    "Paused",
    "Blocked",
    "Complete",
    "Ready for human sign-off",
    "Provisional",
    "Inconclusive",
]

READY: Final = "Ready for human sign-off"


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
    last = next((entry for entry in reversed(record.ledger) if entry.subject == evidence.id), None)
    return last if last and last.kind == "attest" and last.subject_hash == digest(evidence) else None


def dissents(record: Record) -> dict[str, LedgerEntry]:
    found = [entry for entry in record.ledger if entry.kind == "disagree"]
    return {f"D-{number:03d}": entry for number, entry in enumerate(found, 1)}


def unanswered_dissents(record: Record) -> list[str]:
    answered = record.state.account.explained if record.state.account else {}
    return [name for name in dissents(record) if name not in answered]


def signature(record: Record) -> LedgerEntry | None:
    """The sign-off of the record as it stands, unless a reviewer has disagreed since."""
    last = latest(record, "sign-off", "disagree")
    return last if last and last.kind == "sign-off" and last.subject_hash == record.head else None


def missing_reviews(record: Record) -> list[str]:
    reviews = [entry for entry in record.ledger if entry.kind == "domain-review" and entry.subject_hash == record.head]
    needed = record.state.account.review_domains if record.state.account else []
    return [domain for domain in needed if all(review.subject != domain for review in reviews)]


def latest(record: Record, *kinds: DecisionKind) -> LedgerEntry | None:
    return next((entry for entry in reversed(record.ledger) if entry.kind in kinds), None)


def hold(record: Record) -> LedgerEntry | None:
    last = latest(record, "hold", "release")
    return last if last and last.kind == "hold" else None


def objections(record: Record) -> list[str]:
    """What people have put in the ledger against the verdict since it was recorded."""
    state = record.state
    relied_on = state.verdict.attested if state.verdict else []
    return [
        *(f"An answer to the reviewer's disagreement {name}" for name in unanswered_dissents(record)),
        *(f"A standing attestation of {name}" for name in relied_on if not attestation(record, state.evidence[name])),
    ]


def state_of(record: Record) -> InvestigationState:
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
    if objections(record):
        return "Provisional"
    return "Complete" if signature(record) and not missing_reviews(record) else READY


def awaited_signatures(record: Record) -> dict[str, str]:
    """What stands between a passed gate and Complete, each with the command that gives it."""
    if state_of(record) != READY:
        return {}
    command = f"rca-azure sign-off {record.id}"
    reviews = {f"{domain} review": f"{command} --domain {domain}" for domain in missing_reviews(record)}
    return reviews if signature(record) else {"sign-off": command, **reviews}


def signing_step(record: Record) -> str | None:
    """Not part of the verdict, which a sign-off freezes."""
    awaited = [f"{name} (`{command}`)" for name, command in awaited_signatures(record).items()]
    return f"It awaits a person's {' and '.join(awaited)}." if awaited else None


def review_step(record: Record) -> str | None:
    """The signing step where a domain review is among it, which the verdict's own next step does not name."""
    return signing_step(record) if missing_reviews(record) else None


def established(record: Record) -> list[str]:
    """Set A of rule 33: the verdict's findings, for as long as nothing overrides it."""
    verdict = record.state.verdict
    return verdict.established if verdict and state_of(record) in (READY, "Complete") else []


def leading(record: Record) -> str | None:
    """The hypothesis to name first, established or not."""
    verdict, account = record.state.verdict, record.state.account
    if verdict is None or not verdict.established:
        return verdict.leading if verdict else None
    roots = [finding.hypothesis for finding in account.findings if finding.role == "Root cause"] if account else []
    return next((name for name in roots if name in verdict.established), verdict.established[0])
