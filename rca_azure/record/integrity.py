"""Detects a log whose end was cut off or rewritten, which leaves its hash chain intact."""

from __future__ import annotations

from rca_azure.errors import AlteredRecordError
from rca_azure.record.log import Record
from rca_azure.record.summary import stored_summary

_NAME_A_HEAD = ("sign-off", "domain-review", "disagree", "feedback", "hold", "release")


def check_heads(record: Record) -> str:
    """Every head that the summary or a person's decision names must still be in the log. Says what it checked."""
    named = {
        entry.subject_hash: f"A {entry.kind} by {entry.person}" for entry in record.ledger if entry.kind in _NAME_A_HEAD
    }
    if (summary := stored_summary(record.store, record.id)) and summary.head:
        named.setdefault(summary.head, "The summary")
    if unknown := named.keys() - set(record.hashes):
        # Another process may have appended since this one loaded the log.
        unknown -= set(Record.load(record.store, record.id).hashes)
    for head, witness in named.items():
        if head in unknown:
            raise AlteredRecordError(
                f"{witness} names the head {head[:16]}, which {record.id} no longer has: "
                "the end of its log was cut off or rewritten.",
                "Restore the record from a backup.",
            )
    return f"Heads named by the summary and the ledger: {len(named)}, all in the log."
