"""What an opening turns up: earlier investigations, runbooks and commits. Leads, never evidence (rule 16)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rca_azure.investigation.case import Case
from rca_azure.investigation.exposure import overlapping
from rca_azure.record.models import Context

if TYPE_CHECKING:
    from rca_azure.investigation.alerts import Alert


def gather_leads(case: Case, alert: Alert | None) -> None:
    scope = case.state.scope
    for other in overlapping(case, scope.lineages, scope.window)[-5:]:
        case.emit(Context(kind="overlap", locator=other, text="Same data: what it saw and tested counts here too"))
