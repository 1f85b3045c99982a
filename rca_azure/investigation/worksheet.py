"""A YAML file with which a person carries an investigation past triage, through the ordinary operations."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from rca_azure.errors import InputError, nearest
from rca_azure.investigation.case import Caller
from rca_azure.investigation.operations import call
from rca_azure.investigation.replies import Reply
from rca_azure.record.log import Record
from rca_azure.record.models import Hypothesis
from rca_azure.record.state import State, next_id

_FILE = "next.yaml"
# Each section is an operation, with the argument that a list under it fills. They run in this order.
_SECTIONS = {
    "status": None,
    "query": "queries",
    "propose": "hypotheses",
    "test": "tests",
    "record_evidence": "evidence",
    "assess": "answers",
    "conclude": None,
}
_BLANK = "FILL IN"

_TEMPLATE = """\
# Carry this investigation on: remove the "# " from a section, fill it in, and run
#   rca-azure continue THIS_FILE
# Run it as often as you like; nothing is recorded twice. Each run says what the gate still lacks.
investigation: "{investigation}"

## 1. Name a mechanism. A revision with the same target keeps the test that triage ran.
# propose:
#   - parent: {leader}
#     target: {target}
#     condition: {blank} what is wrong there
#     mechanism: {blank} how that produces the failure
#     predictions: [{blank} what must be true if so]
#     disproved_by: {blank} what would disprove it

## 2. Show the path itself, with a check or with what you saw elsewhere. Test any rival that you proposed.
# test:
#   - hypothesis: {successor}
#     prediction: {blank} the error that the mechanism leaves
#     kind: check
#     table: {table}
#     where: {blank} a KQL filter that finds it
#     expect: {{min_count: 1}}

# record_evidence:
#   - hypothesis: {successor}
#     kind: setting  # or error, span, commit, reproduction
#     observation: {blank} what you saw
#     locator: {blank} where the signer can see it

## 3. Judge each pair that the gate names, by mechanism and without statistics.
# assess:
#   - &test
#     hypothesis: {successor}
#     evidence: {evidence}
#     band: {blank} Strongly or Weakly supports or contradicts, or Neutral or unclear
#     if_true: {blank} why you would see this if the hypothesis holds
#     if_false: {blank} whether you would see it otherwise
#     strongest_alternative: {blank}
#     reasoning_confidence: Medium
#     dependence: {blank} overlap with other evidence
#     would_change: {blank} the observation that would change your mind
#   - <<: *test
#     evidence: {next_evidence}  # the mechanism evidence of step 2
#     if_true: {blank}
#     if_false: {blank}

## 4. State the account.
# conclude:
#   findings:
#     - hypothesis: {successor}
#       removal_achieves: {blank} what removing the condition would achieve
#   failure: {blank} the failure as verified
#   affected: {target}
#   unaffected: {blank} the control
{on_rivals}
"""


def save_worksheet(record: Record) -> str | None:
    """Drafts the file beside the record, where there is a lead to follow. A person's edits are never overwritten."""
    state = record.state
    leader = next(iter(_in_screened_order(state)), None)
    if leader is None:
        return None
    content = record.store.read_file(record.id, _FILE) or _draft(state, leader).encode()
    return record.store.write_file(record.id, _FILE, content)


def _in_screened_order(state: State) -> list[Hypothesis]:
    targets = [lead.target for screening in state.screenings[-1:] for lead in screening.suspects]
    return [one for target in targets for one in state.hypotheses.values() if one.target == target]


def _draft(state: State, leader: Hypothesis) -> str:
    tables = [table for source in state.sources.values() for table in source.tables]
    evidence = (one.id for one in state.evidence.values() if one.hypothesis == leader.id)
    # JSON's strings are YAML's too, so telemetry text cannot become structure.
    return _TEMPLATE.format(
        investigation=state.investigation.id,
        leader=leader.id,
        successor=next_id("H", state.hypotheses),
        target=json.dumps(leader.target),
        on_rivals="\n".join(_on_rivals(state, leader)),
        next_evidence=next_id("E", state.evidence),
        table=json.dumps(next((table for table in tables if "exception" in table.lower()), tables[0])),
        evidence=next(evidence, "E-001"),
        blank=_BLANK,
    )


def _on_rivals(state: State, leader: Hypothesis) -> Iterator[str]:
    rivals = [one for one in state.hypotheses.values() if one is not leader]
    moved = {state.tests[name].hypothesis for name, result in state.results.items() if result.bearing == "supports"}
    if not rivals:
        yield f"#   no_rival_reason: {_BLANK} why there is no rival, or propose one and delete this line"
    if confirmed := [one for one in rivals if one.id in moved]:
        yield "#   consequences:  # these changed too: name those that the cause explains, and test the others"
        yield from (f"#     - {_BLANK} {one.id}  # {json.dumps(one.target)}" for one in confirmed)
    if unconfirmed := [one for one in rivals if one.id not in moved]:
        yield "#   explained:  # the hold-out did not bear these out"
        yield from (
            f"#     {one.id}: {_BLANK} why it is not the cause  # {json.dumps(one.target)}" for one in unconfirmed
        )


def run_worksheet(caller: Caller, sheet: Any) -> Iterator[tuple[str, Reply]]:
    if not isinstance(sheet, dict) or "investigation" not in sheet:
        raise InputError("The file names no investigation.", "Start from the next.yaml that triage drafts.")
    for name, content in sheet.items():
        if name not in (*_SECTIONS, "investigation"):
            raise InputError(f"There is no section {name}.", nearest(str(name), _SECTIONS))
        if _BLANK in str(content):
            raise InputError(f"The section {name} still says {_BLANK}.", "Fill it in, or comment the section out.")
    sections = {name: sheet[name] for name in _SECTIONS if sheet.get(name)} or {"status": {}}
    for name, content in sections.items():
        arguments = {_SECTIONS[name]: content} if _SECTIONS[name] else content
        if not isinstance(arguments, dict):
            raise InputError(f"The section {name} must hold keys and values.", "See docs/tools.md for its keys.")
        yield name, call(caller, name, {**arguments, "investigation": str(sheet["investigation"])})
