"""Deletes the records whose recorded retention has run out."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from rca_azure.errors import RcaError
from rca_azure.model import Model
from rca_azure.record.integrity import check_heads
from rca_azure.record.log import Record
from rca_azure.record.status import hold
from rca_azure.record.stores.protocol import Store
from rca_azure.record.summary import Summary, drop_summary, reconciled_summaries, summarise
from rca_azure.times import now


class Disposal(Model):
    investigation: str
    outcome: Literal["deleted", "would be deleted", "held", "failed"]
    reason: str


def purge(store: Store, *, dry_run: bool = False) -> Iterator[Disposal]:
    summaries, unreadable = reconciled_summaries(store)
    for name, reason in unreadable.items():
        yield Disposal(investigation=name, outcome="failed", reason=reason)
    for name in sorted(summary.id for summary in summaries if _expiry(summary) <= now()):
        try:
            if disposal := _dispose(store, name, dry_run):
                yield disposal
        except RcaError as error:
            yield Disposal(investigation=name, outcome="failed", reason=str(error))


def discard(store: Store, investigation: str) -> None:
    # The summary first, so that a deletion which is cut short does not look like tampering and can be finished.
    drop_summary(store, investigation)
    store.delete(investigation)


def _expiry(summary: Summary) -> datetime:
    return summary.updated_at + timedelta(days=summary.retention_days)


def _dispose(store: Store, investigation: str, dry_run: bool) -> Disposal | None:
    """A summary only nominates a record: the record and its ledger decide."""
    record = Record.load(store, investigation)
    if (expiry := _expiry(summarise(record))) > now():
        return None
    check_heads(record)  # What was removed may have been a hold.
    if held := hold(record):
        return Disposal(investigation=investigation, outcome="held", reason=f"By {held.who}: {held.note}")
    reason = f"Its retention ended on {expiry:%Y-%m-%d}."
    if dry_run:
        return Disposal(investigation=investigation, outcome="would be deleted", reason=reason)
    discard(store, investigation)
    return Disposal(investigation=investigation, outcome="deleted", reason=reason)
