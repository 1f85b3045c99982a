"""One small, rebuildable summary of each investigation, so that history never has to read the logs."""

from __future__ import annotations

from pydantic import ValidationError

from rca_azure.model import Model
from rca_azure.record.log import Record
from rca_azure.record.status import state_of, waiting_approvals
from rca_azure.record.stores.protocol import Store
from rca_azure.times import Utc, Window


class Summary(Model):
    id: str
    opened_at: Utc
    question: str
    services: list[str]
    project: str | None
    signature: str | None
    state: str
    target: str | None
    """Of the established finding, or else of the leading hypothesis."""
    window: Window | None
    lineages: list[str]
    waiting: list[str]
    entries: int
    head: str | None


def summarise(record: Record) -> Summary:
    state, opening = record.state, record.state.investigation
    named = [*state.verdict.established, state.verdict.leading] if state.verdict else [None]
    window = state.scope.window if state.scopes else None
    lineages = set(state.scope.lineages if state.scopes else ())
    for exposure in state.exposures:  # An approved call may have looked outside the scope.
        window = exposure.window.hull(window or exposure.window)
        lineages.update(exposure.lineages)
    return Summary(
        id=record.id,
        opened_at=opening.opened_at,
        question=opening.question[:500],
        services=opening.services,
        project=opening.project,
        signature=opening.signature,
        state=state_of(record),
        target=state.hypotheses[named[0]].target if named[0] else None,
        window=window,
        lineages=sorted(lineages),
        waiting=[request.id for request in waiting_approvals(record)],
        entries=len(record.hashes),
        head=record.head,
    )


def save_summary(record: Record) -> None:
    record.store.write_summary(record.id, summarise(record).model_dump_json().encode())


def read_summaries(store: Store) -> list[Summary]:
    """Of every investigation, rebuilding any that is missing or unreadable."""
    summaries = []
    for investigation, content in store.read_summaries().items():
        try:
            summaries.append(Summary.model_validate_json(content))
        except ValidationError:
            if record := Record.load_if_present(store, investigation):
                summaries.append(summarise(record))
    return summaries


def stored_summary(store: Store, investigation: str) -> Summary | None:
    try:
        return Summary.model_validate_json(store.read_file(investigation, "summary.json") or b"")
    except ValidationError:
        return None
