"""An investigation without a model: screen, propose, test on the hold-out, stop."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rca_azure.errors import InputError
from rca_azure.investigation.case import Caller
from rca_azure.investigation.opening import open_investigation
from rca_azure.investigation.operations import call
from rca_azure.investigation.requests import Open, Proposal, Screen
from rca_azure.investigation.running import transact
from rca_azure.investigation.suspecting import screened
from rca_azure.record.log import Record
from rca_azure.record.models import Lead, Screened

if TYPE_CHECKING:
    from rca_azure.investigation.alerts import Alert

_MOST_TESTED = 3


def triage(caller: Caller, opening: Open, layout: dict[str, Any], alert: Alert | None = None) -> Record:
    """``layout`` holds the arguments of ``screen``. Every step is an ordinary operation, so a rerun repeats none."""
    name = open_investigation(caller, opening, alert).investigation
    record = Record.load(caller.store, name)
    if record.state.investigation.early_exit or record.state.account:
        return record
    request = Screen(investigation=name, **layout)
    try:
        screening = _screen(caller, request)
    except InputError:
        if len(record.hashes) == 1:  # Nothing was shown to anybody, so there is nothing to keep.
            caller.store.delete(name)
        raise
    leads = screening.suspects[:_MOST_TESTED]
    if leads:
        _confirm(caller, name, screening, leads)
    call(caller, "conclude", {"investigation": name})
    return Record.load(caller.store, name)


def _screen(caller: Caller, request: Screen) -> Screened:
    return transact(caller, request.investigation, "screen", lambda case: screened(case, request))[1]


def _proposal(lead: Lead) -> Proposal:
    moved = "; ".join(map(str, lead.moved[:3]))
    return Proposal(
        target=lead.target,
        condition=moved or "It changed at the onset",
        predictions=["The change persists in data that the screening did not see"],
        disproved_by="No such change, or the opposite one, in the hold-out",
        next_test=lead.next_test,
    )


def _confirm(caller: Caller, name: str, screening: Screened, leads: list[Lead]) -> None:
    call(caller, "propose", {"investigation": name, "hypotheses": [_proposal(lead) for lead in leads]})
    hypotheses = {one.target: one.id for one in Record.load(caller.store, name).state.hypotheses.values()}
    tests = [
        {
            "source": screening.source,
            "window": screening.holdout,
            **lead.confirm.model_dump(exclude_none=True),
            "hypothesis": hypotheses[lead.target],
            "prediction": f"It is {lead.direction} in the hold-out too",
            "direction": lead.direction,
            "min_effect": 0,
        }
        for lead in leads
        if lead.confirm and screening.holdout
    ]
    if tests:
        caller.progress(f"Testing {len(tests)} suspect(s) on the hold-out")
        call(caller, "test", {"investigation": name, "tests": tests})
