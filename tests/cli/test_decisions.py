import getpass
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from rca_azure.cli import decisions
from rca_azure.cli.main import cli
from rca_azure.record import models as m
from rca_azure.record.ledger import read_ledger
from rca_azure.record.log import Record
from rca_azure.record.status import approval_status, attestation, hold, state_of
from rca_azure.record.stores.local import LocalStore
from rca_azure.record.summary import read_summaries, save_summary
from tests.support.records import (
    ID,
    append,
    concluded,
    decided,
    likelihood,
    note,
    opened,
    outside_evidence,
    request,
    rewrite_log,
)


@pytest.fixture
def store(home):
    return LocalStore(home)


def at_terminal(*arguments, answer="y", meanwhile=lambda: None):
    """Runs the command on a pseudo-terminal, answers its question, and returns its exit code and screen."""
    screen, device = pytest.importorskip("pty").openpty()

    def person():
        seen, answered = b"", False
        with suppress(OSError):  # The command has ended and closed the terminal.
            while chunk := os.read(screen, 4096):
                seen += chunk
                if b"[y/N]" in seen and not answered:
                    try:
                        meanwhile()
                    finally:
                        answered = os.write(screen, f"{answer}\n".encode())
        os.close(screen)
        return seen.decode()

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(person)
        with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
            stack.callback(os.close, device)
            for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
                patch.setattr(sys, name, stack.enter_context(os.fdopen(os.dup(device), mode, buffering=1)))
            code = cli.main(list(arguments), standalone_mode=False)
        return code or 0, watching.result()


GRANTS = [
    ["approve", ID, "A-001"],
    ["attest", ID, "E-003"],
    ["sign-off", ID],
    ["sign-off", ID, "--domain", "privacy"],
    ["hold", ID, "--release"],
]


def signable(store, **account):
    """Signing runs the gate again, so this record has all that it asks for."""
    record = append(concluded(store), outside_evidence())
    pairs = [("H-001", "E-001", "supports"), ("H-001", "E-003", "supports"), ("H-002", "E-002", "contradicts")]
    assessments = [
        likelihood(id=f"L-00{number}", hypothesis=hypothesis, evidence=evidence, bearing=bearing)
        for number, (hypothesis, evidence, bearing) in enumerate(pairs, 1)
    ]
    findings = [m.Finding(hypothesis="H-001", removal_achieves="Failures stop")]
    told = m.Account(findings=findings, failure="Errors", affected="web", unaffected="The rest", **account)
    return append(record, *assessments, m.Conclusion(account=told))


@pytest.fixture
def awaiting(store):
    """A record on which every grant is open."""
    return decided(append(signable(store, review_domains=["privacy"]), request()), "hold")


@pytest.mark.parametrize("arguments", GRANTS, ids=" ".join)
def test_rule_12_a_grant_needs_a_terminal_and_a_yes(rca, store, awaiting, arguments):
    piped = rca(*arguments, input="y\n")
    assert piped.exit_code == 1
    assert "needs a person at a terminal" in piped.stderr
    assert at_terminal(*arguments, answer="")[0] == 1
    assert read_ledger(store, ID) == awaiting.ledger


def test_rule_12_no_option_skips_the_confirmation():
    commands = (decisions.approve, decisions.attest, decisions.sign_off, decisions.hold)
    flags = {option.name for command in commands for option in command.params if getattr(option, "is_flag", False)}
    assert flags == {"as_json", "disagree", "release"}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["approve", ID, "A-002"], 2, "Did you mean A-001"),
        (["revoke", ID, "A-001"], 1, "Use reject"),
        (["revoke", ID, "E-003"], 1, "not attested"),
        (["attest", ID, "E-001"], 1, "The code collected"),
        (["attest", ID, "E-004"], 1, "second-hand"),
        (["sign-off", ID, "--head", "not-it"], 1, "Read its report again"),
        (["sign-off", ID, "--domain", "legal"], 2, "It awaits: privacy"),
        (["sign-off", ID, "--disagree"], 2, "needs --note"),
        (["hold", ID], 1, "already holds"),
        (["feedback", ID, "wrong", "--note", "x" * 5000], 2, "Shorten"),
        (["feedback", ID, "wrong", "--note", "\udcff"], 2, "not valid text"),
    ],
)
def test_a_decision_that_does_not_apply_is_refused(rca, store, awaiting, arguments, code, message):
    append(awaiting, outside_evidence(id="E-004", kind="runbook"))
    result = rca(*arguments)
    assert (result.exit_code, read_ledger(store, ID)) == (code, awaiting.ledger)
    assert message in result.stderr


def test_rule_29_only_a_ready_and_intact_record_can_be_signed(store):
    save_summary(append(concluded(store, passed=False), note("last")))
    assert "is Provisional, not Ready" in at_terminal("sign-off", ID)[1]
    rewrite_log(store, lambda lines: lines[:-1])
    assert "cut off" in at_terminal("sign-off", ID)[1]
    assert read_ledger(store, ID) == []


def test_rule_29_a_record_that_changes_while_it_is_read_is_not_signed(store):
    record = signable(store)
    code, screen = at_terminal("sign-off", ID, meanwhile=lambda: append(record, note("slipped in")))
    assert (code, read_ledger(store, ID)) == (1, [])
    assert "changed while you were reading" in screen


def test_rule_12_approving_shows_the_exact_call_and_writes_only_to_the_ledger(rca, store):
    call = m.ExactCall(tool="query", target="prod", parameters={"kql": "T\nRisk            None"}, digest="")
    log = append(opened(store), asked := request(calls=[call])).store.read_log(ID)
    code, screen = at_terminal("approve", ID, "A-001", "--role", "lead")
    assert all(text in screen for text in ("query on prod", "kql: T", "| Risk", "1 call until", "not verified"))
    [entry] = read_ledger(store, ID)
    assert (code, entry.person, entry.role, entry.channel) == (0, getpass.getuser(), "lead", "terminal")
    assert (approval_status(Record.load(store, ID), asked), store.read_log(ID)) == ("Approved", log)
    assert read_summaries(store)[0].waiting == []
    rca("revoke", ID, "A-001")
    assert approval_status(Record.load(store, ID), asked) == "Revoked"


def test_a_rejected_request_cannot_be_approved(rca, store):
    append(opened(store), request())
    assert json.loads(rca("reject", ID, "A-001", "--json").stdout)["decision"]["kind"] == "reject"
    assert "A-001 is Rejected" in at_terminal("approve", ID, "A-001")[1]


def test_rule_29_sign_off_and_review_name_the_head_and_complete_the_record(store, awaiting):
    code, screen = at_terminal("sign-off", ID, "--head", awaiting.head[:16])
    assert (code, state_of(Record.load(store, ID))) == (0, "Ready for human sign-off")
    assert all(text in screen for text in ("Root cause: web is faulty", f"Head hash       {awaiting.head}"))
    assert "is Complete" in at_terminal("sign-off", ID, "--domain", "privacy")[1]
    assert read_summaries(store)[0].state == "Complete"


def test_after_the_sign_off_the_remaining_review_is_named_with_its_command(rca, store):
    save_summary(signable(store, review_domains=["customer-impact"]))
    command = f"rca-azure sign-off {ID} --domain customer-impact"
    assert "sign-off, customer-impact review" in rca("list").stdout

    assert command in at_terminal("sign-off", ID)[1]
    assert command in rca("sign-off", ID).stderr
    assert command in rca("call", "status", json.dumps({"investigation": ID})).stdout
    assert json.loads(rca("list", "--json").stdout)["investigations"][0]["waiting"] == ["customer-impact review"]


def test_rule_29_a_disagreement_reopens_a_complete_record(rca, store):
    decided(concluded(store), "sign-off")
    assert rca("sign-off", ID, "--disagree", "--note", "It began earlier").exit_code == 0
    assert "D-001" in " ".join(Record.load(store, ID).state.verdict.gate[3].lacks)


def test_attesting_and_revoking_bring_the_verdict_up_to_date(rca, store):
    append(concluded(store), evidence := outside_evidence())
    assert "An empty cart crashes" in at_terminal("attest", ID, "E-003")[1]
    record = Record.load(store, ID)
    assert attestation(record, evidence)
    assert "E-003" in record.state.standings["H-001"].evidence_for
    rca("revoke", ID, "E-003")
    assert "E-003" not in Record.load(store, ID).state.standings["H-001"].evidence_for


def test_rule_15_a_note_is_redacted_before_it_reaches_ledger_and_history(rca, store):
    opened(store)
    rca("feedback", ID, "wrong", "--note", "The login had Password=correct-horse-1;")
    [entry], [summary] = read_ledger(store, ID), read_summaries(store)
    assert (summary.feedback, summary.feedback_note) == ("wrong", entry.note)
    assert entry.note.startswith("The login had")
    assert "correct-horse" not in entry.note


def test_a_hold_is_placed_by_anyone_and_released_at_a_terminal(rca, store):
    opened(store)
    rca("hold", ID, "--note", "A dispute")
    assert hold(Record.load(store, ID)).channel == "command without a terminal"
    assert "A dispute" in at_terminal("hold", ID, "--release")[1]
    assert hold(Record.load(store, ID)) is None
