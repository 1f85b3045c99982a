"""What the record supports now: dispositions, gate, stop state and the most useful next step (rules 27 to 31)."""

from __future__ import annotations

from rca_azure.investigation.gate import Gate
from rca_azure.investigation.standing import current_hypotheses, standing_of, unassessed
from rca_azure.record.log import ConflictError, Record
from rca_azure.record.models import Account, Actor, Criterion, Finding, Verdict
from rca_azure.record.state import State
from rca_azure.record.status import READY, signature, waiting_approvals
from rca_azure.record.summary import save_summary

_RANKS = {"Supported": 0, "Testing": 1, "Unresolved": 1, "Proposed": 1}


def update_verdict(record: Record, actor: Actor) -> None:
    """Emits the standings and the verdict, where they have changed."""
    state = record.state
    if state.investigation.early_exit:
        return
    for name in state.hypotheses:
        standing, before = standing_of(record, name, actor), state.standings.get(name)
        if before is None or standing.model_copy(update={"at": before.at, "by": before.by}) != before:
            record.emit(standing)
    verdict = _verdict(record)
    if verdict != state.verdict:
        record.emit(verdict)


def refresh(record: Record) -> Record:
    """Brings the verdict up to date with the ledger. A signed record stays as it is."""
    while True:
        record = Record.load(record.store, record.id)
        try:
            if signature(record) is None:
                update_verdict(record, "person")
                record.commit("refresh", "person")
        except ConflictError:
            continue
        save_summary(record)
        return record


def _ranked(state: State) -> list[str]:
    """The hypotheses still standing, best first. Exploratory results only break ties."""
    claimed = [finding.hypothesis for finding in state.account.findings] if state.account else []
    screened = [lead.target for lead in state.screenings[-1].suspects] if state.screenings else []

    def key(name: str) -> tuple[object, ...]:
        standing, target = state.standings[name], state.hypotheses[name].target
        place = screened.index(target) if target in screened else len(screened)
        if state.hypotheses[name].mechanism is None:
            return (_RANKS[standing.disposition], name not in claimed, False, 0, place)
        doubted = bool(standing.evidence_against)
        return (_RANKS[standing.disposition], name not in claimed, doubted, -len(standing.evidence_for), place)

    return sorted((name for name in current_hypotheses(state) if state.standings[name].disposition in _RANKS), key=key)


def _verdict(record: Record) -> Verdict:
    state, ranked = record.state, _ranked(record.state)
    account = state.account or Account()
    concluded = bool(account.findings)
    if not concluded:  # The gate then says what the leader would still need.
        account = account.model_copy(update={"findings": [Finding(hypothesis=name) for name in ranked[:1]]})
    gate = Gate(record, account)
    criteria = gate.criteria()
    passed = concluded and all(criterion.met for criterion in criteria)
    established = [finding.hypothesis for finding in account.findings] if passed else []
    relied_on = [
        pair for finding in account.findings for pair in (*gate.path(finding), *gate.confirmed(finding.hypothesis))
    ]
    relied_on += [pair for rival in gate.rivals for pair in gate.pairs[rival] if pair.breaks_prediction]
    return Verdict.model_validate(
        {
            "state": READY if passed else _stop_state(record, ranked, account),
            "gate": criteria,
            "established": established,
            "leading": None if passed or not ranked else ranked[0],
            "alternative": ranked[1] if len(ranked) > 1 and not passed else None,
            "next_step": _next_step(record, ranked, criteria, passed),
            "next_test": None if passed or not ranked else _next_test(state, ranked[0]),
            "for_signer": _for_signer(state, account, {pair.id for pair in relied_on if not pair.attested}) * concluded,
            "attested": sorted({pair.id for pair in relied_on if pair.attested}),
            "withheld_actions": [
                position
                for position, action in enumerate(account.actions)
                if action.kind != "Containment" and action.cause not in established
            ],
        }
    )


def _stop_state(record: Record, ranked: list[str], account: Account) -> str:
    state = record.state
    unreachable = state.sources and not any(source.reachable for source in state.sources.values())
    last_sent = max((call.at for call in state.calls if call.authority), default=None)
    stuck = any(last_sent is None or request.requested_at > last_sent for request in waiting_approvals(record))
    if unreachable or stuck:
        return "Blocked"
    if state.account is None:
        return "Open"
    in_account = {*(finding.hypothesis for finding in account.findings), *account.consequences}
    supported = {name for name in ranked if state.standings[name].disposition == "Supported"}
    return "Provisional" if supported and supported <= in_account else "Inconclusive"


def _next_test(state: State, leader: str) -> str:
    if written := state.hypotheses[leader].next_test:
        return written
    return next(iter(state.standings[leader].missing), "A test that tells it from its strongest alternative")


def _next_step(record: Record, ranked: list[str], criteria: list[Criterion], passed: bool) -> str:
    state = record.state
    if passed:
        return f"Call report and post it. A person signs with `rca-azure sign-off {record.id}`."
    if waiting := waiting_approvals(record):
        return f"A person must run `rca-azure approve {record.id} {waiting[0].id}`; meanwhile use calls that need none."
    if not state.hypotheses and not state.screenings:
        return "Call screen for suspects, or describe and query to look around."
    if not ranked:
        if state.account:
            return "Call report. Nothing is established."
        return "Call propose with a mechanism and a rival; or, if nothing points anywhere, conclude without findings."
    waiting_pairs = [
        f"{name}/{pair.id}"
        for name in current_hypotheses(state)
        for pair in unassessed(record, name)
        if pair.bearing != "says nothing" and state.hypotheses[name].mechanism
    ]
    if waiting_pairs:
        return f"Call assess for {', '.join(waiting_pairs[:8])}."
    if state.hypotheses[ranked[0]].mechanism is None:
        return f"Look for how it fails with query, then call propose with a mechanism and parent {ranked[0]}."
    if not state.tests and not state.evidence.keys() & set(state.standings[ranked[0]].evidence_for):
        return (
            "Call test with one family: the leader against a control, a check for its mechanism, a test of each rival."
        )
    # The first and fifth criteria, and a reason for having no rival, are met by what conclude is told.
    evidential = [lack for criterion in criteria[1:4] for lack in criterion.lacks if "no_rival_reason" not in lack]
    if evidential:
        return f"{evidential[0]}. If no evidence is within reach, conclude and report as it stands."
    return "Call conclude with findings, failure, affected and unaffected."


def _for_signer(state: State, account: Account, unattested: set[str]) -> list[str]:
    reported = [one for one in state.evidence.values() if one.origin in ("reported by the caller", "supplied")]
    targets = {state.hypotheses[finding.hypothesis].target for finding in account.findings}
    leads = [lead for screening in state.screenings[-1:] for lead in screening.suspects if lead.target in targets]
    return [
        *(
            f"{one.id} is reported by the caller; verify it at {one.locator}"
            for one in reported
            if one.id in unattested
        ),
        *([f"No rival was tested: {account.no_rival_reason}"] if account.no_rival_reason else []),
        *(f"{name} is taken as a consequence of the cause, not as a rival" for name in account.consequences),
        *(f"{name} is set aside: {reason}" for name, reason in account.explained.items()),
        *(f"The screening could not tell {lead.target} from {twin}" for lead in leads for twin in lead.twins),
    ]
