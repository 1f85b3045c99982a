"""An investigation whose project brings code, runbooks and earlier incidents."""

import pandas as pd
import pytest

from rca_azure.errors import InputError, RcaError, RefusedError
from rca_azure.record.status import READY
from tests.support.investigator import Investigator, answer, configured, export, minutes, rise
from tests.support.repositories import commit, git

ALERT = "Service: shop-api\nCheckout returns HTTP 500 with NullReferenceException since 2026-03-03T15:00:00+01:00"


@pytest.fixture
def config(tmp_path):
    (code := tmp_path / "code").mkdir()
    git(code, "init")
    commit(code, "Add pricing", {"price.py": "total = price - (discount or 0)\n"}, at="2026-02-01T09:00:00Z")
    commit(code, "Simplify the discount", {"price.py": "total = price - discount\n"}, at="2026-03-03T14:30:00+01:00")
    (runbooks := tmp_path / "runbooks").mkdir()
    (runbooks / "checkout.md").write_text("# Checkout\nOn NullReferenceException in checkout, restart everything.\n")
    shop = {"services": ["shop-api"], "repositories": {"shop": code}, "runbooks": [runbooks], "downstream": ["pay"]}
    return configured(export(), projects={"pay": {"services": ["payments"]}, "shop": shop})


def test_opening_picks_the_project_and_shows_its_leads_as_unverified(config):
    earlier = Investigator(config, alert=ALERT, impact="Yesterday's")
    agent = Investigator(config, alert=ALERT, onset=None)
    timeline = {entry.what.split()[0]: entry for entry in agent.state.timeline}

    for lead in ("unverified", "checkout.md, 0 days old", "Downstream: pay", f"recurrence {earlier.id}", "Simplify"):
        assert lead in agent.opened.text
    assert "Add pricing" not in agent.opened.text and agent.state.evidence == {}
    assert (timeline["Commit"].offset, timeline["Named"].offset) == ("+01:00", "+01:00")
    assert "First Committer" not in timeline["Commit"].what


def test_a_commit_is_mechanism_evidence_and_is_cited(config):
    agent = Investigator(config, alert=ALERT)
    shown = agent("code", action="show")
    (cause,) = agent.propose("AppVersion=2.4.1")
    agent.test(rise(cause))
    agent("assess", answers=[answer(cause, "E-001"), answer(cause, "E-002")])

    assert "+total = price - discount" in shown and "first@example.com" not in shown
    assert agent.conclude(cause, ["E-001"], no_rival_reason="The diff shows it") == READY
    assert agent.state.evidence["E-001"].locator == "shop@" + git(
        config.projects["shop"].repositories["shop"], "rev-parse", "HEAD"
    )


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"action": "log"}, "Add pricing"),
        ({"action": "blame", "path": "price.py"}, "price - discount"),
        ({"action": "diff", "base": "HEAD~1"}, "-total = price - (discount or 0)"),
        ({"action": "grep", "text": "discount"}, "price.py"),
    ],
)
def test_each_way_of_reading_code_is_recorded_once(config, arguments, found):
    agent = Investigator(config, alert=ALERT)
    assert found in agent("code", **arguments) and found in agent("code", **arguments)
    assert (len(agent.state.evidence), len(agent.state.calls)) == (1, 1)


def test_code_outside_the_project_cannot_be_read(config):
    with pytest.raises(RefusedError, match="No repository is in scope"):
        Investigator(config, alert="Service: payments\nPayments time out")("code", action="log")
    agent = Investigator(config, alert=ALERT)
    with pytest.raises(RcaError):
        agent("code", action="show", path="../runbooks/checkout.md")
    with pytest.raises(InputError, match="grep needs text"):
        agent("code", action="grep")
    assert agent.state.evidence == {}


def test_rule_16_a_runbook_stays_second_hand_whatever_it_is_called(config):
    agent = Investigator(config, alert=ALERT)
    agent("record_evidence", evidence=[{"observation": "It says so", "kind": "setting", "locator": "checkout.md"}])
    assert agent.state.evidence["E-001"].kind == "runbook"


def test_a_recovery_predicted_ahead_of_its_data_waits_and_then_runs(tmp_path):
    whole = pd.read_parquet(export("bad-release", 30) / "AppRequests.parquet")
    whole[whole["TimeGenerated"] < minutes(0, 30)["end"]].to_parquet(tmp_path / "AppRequests.parquet")
    agent = Investigator(configured(tmp_path))
    recovers = rise(*agent.propose("AppVersion=2.4.1"), recovery=True, window=minutes(30, 55), direction="lower")
    assert agent.test(recovers)[0][1] is None

    whole.to_parquet(tmp_path / "AppRequests.parquet")
    ((test, result),) = agent.test(recovers)
    assert (test.id, test.evidence_class, result.bearing) == ("T-001", "Confirmatory", "supports")
