from datetime import timedelta

import pytest

from rca_azure.errors import AlteredRecordError
from rca_azure.record import decisions
from rca_azure.record import models as m
from rca_azure.record.hashing import digest
from rca_azure.record.ledger import read_ledger
from rca_azure.record.status import READY, approval_status, established, state_of
from rca_azure.times import now
from tests.support.records import ID, append, concluded, decided, note, opened, outside_evidence, request, verdict


def test_an_edited_decision_is_detected(local, home):
    decided(opened(local), "hold")
    [path] = (home / "ledger" / ID).iterdir()
    path.write_bytes(path.read_bytes().replace(b"oncall", b"someone"))
    with pytest.raises(AlteredRecordError, match="was edited"):
        read_ledger(local, ID)


def test_rule_12_a_decision_copied_to_another_investigation_counts_for_nothing(local):
    decided(opened(local), "hold")
    [(name, content)] = local.read_decisions(ID).items()
    local.add_decision("20260302-00000000", name, content)
    assert read_ledger(local, "20260302-00000000") == []


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ([], "Requested"),
        (["approve"], "Approved"),
        (["reject", "approve"], "Rejected"),
        (["approve", "revoke", "approve"], "Revoked"),
    ],
)
def test_rule_12_a_refusal_outranks_any_grant(local, kinds, expected):
    record = append(opened(local), asked := request())
    for kind in kinds:
        record = decided(record, kind, asked.id, digest(asked))
    assert approval_status(record, asked) == expected


def test_rule_12_a_grant_of_another_request_is_unverifiable(local):
    record = decided(append(opened(local), asked := request()), "approve", asked.id, digest(request(count=9)))
    assert approval_status(record, asked) == "Unverifiable"


def test_rule_12_a_grant_ends_at_its_expiry(local):
    asked = request(expires_at=now() - timedelta(seconds=1))
    assert (
        approval_status(decided(append(opened(local), asked), "approve", asked.id, digest(asked)), asked) == "Expired"
    )


def test_rule_12_a_grant_made_while_paused_holds_until_the_next_pause(local):
    record = append(opened(local), asked := request(), m.Paused(at=now(), reason="Stopped"))
    record = append(decided(record, "approve", asked.id, digest(asked)), m.Resumed(at=now(), host="generic"))
    assert approval_status(record, asked) == "Approved"
    assert approval_status(append(record, m.Paused(at=now(), reason="Stopped")), asked) == "Expired"


def test_rule_29_a_sign_off_holds_for_one_head(local):
    record = decided(concluded(local), "sign-off")
    assert state_of(record) == "Complete"
    assert state_of(append(record, note("later"))) == READY


def test_rule_29_complete_needs_every_domain_review(local):
    record = decided(concluded(local, review_domains=["privacy", "legal"]), "sign-off")
    record = decided(record, "domain-review", "privacy")
    assert state_of(record) == READY
    assert state_of(decided(record, "domain-review", "legal")) == "Complete"


def test_rule_29_a_disagreement_reopens_a_signed_record_even_from_a_slow_clock(local, monkeypatch):
    record = decided(concluded(local), "sign-off")
    monkeypatch.setattr(decisions, "now", lambda: now() - timedelta(hours=1))
    record = decided(record, "disagree")
    assert [entry.kind for entry in record.ledger] == ["sign-off", "disagree"]
    assert (state_of(record), established(record)) == ("Provisional", [])


def test_rule_23_a_finding_lapses_with_the_attestation_that_it_rests_on(local):
    record = append(concluded(local), evidence := outside_evidence(), verdict(attested=["E-003"]))
    record = decided(record, "attest", evidence.id, digest(evidence))
    assert established(record) == ["H-001"]
    assert established(decided(record, "revoke", evidence.id, digest(evidence))) == []
