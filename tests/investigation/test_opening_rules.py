"""Rules 1 to 6 and 32: opening, cost, scope, budget and resuming."""

from datetime import timedelta

import pytest

from rca_azure.errors import InputError, RefusedError
from rca_azure.record.status import READY
from rca_azure.times import iso, now
from tests.support.investigator import Investigator, configured, export, minutes, rise

COUNT = "AppRequests | count"
COST = {"model": "large", "choice": "continue", "limit_usd": 3}
REMOTE = {"kind": "log-analytics", "workspace_id": "00000000-0000-0000-0000-000000000000", "tables": ["AppRequests"]}


@pytest.mark.parametrize(
    ("alert", "ends_as"), [("[RESOLVED] High error rate on shop-api", "not_applicable"), ("hi", "insufficient_context")]
)
def test_rule_01_input_without_an_incident_collects_nothing(alert, ends_as):
    agent = Investigator(alert=alert, onset=None)

    with pytest.raises(RefusedError, match=ends_as):
        agent.query(COUNT)
    assert (agent.stands, agent.state.calls, agent.state.sources) == (ends_as, [], {})
    assert ends_as in agent("report")


def test_rule_02_what_the_user_brought_gets_ids_and_is_marked_as_supplied():
    agent = Investigator(
        observations=["See http://127.0.0.1:9/graph"], hypotheses=[{"target": "DNS", "condition": "It is always DNS"}]
    )

    evidence = agent.state.evidence["E-001"]
    assert (evidence.origin, evidence.kind) == ("supplied", "statement")
    assert evidence.reliability.startswith("Not verified")
    assert agent.state.hypotheses["H-001"].supplied


def test_rule_03_nothing_is_collected_before_the_cost_decision():
    agent = Investigator(configured(export(), budget=None))
    for tool, arguments in [("query", {"queries": [{"kql": COUNT}]}), ("screen", {}), ("describe", {})]:
        with pytest.raises(RefusedError, match="cost decision"):
            agent(tool, **arguments)
    assert agent.state.calls == []

    agent("status", cost=COST)
    assert "18000" in agent.query(COUNT, window="all")


@pytest.mark.parametrize("choice", ["pause", "change model"])
def test_rule_03_any_choice_but_continue_pauses(choice):
    agent = Investigator(cost=COST | {"choice": choice})
    with pytest.raises(RefusedError, match="new cost decision"):
        agent("status", resume=True)
    assert agent.stands == "Paused"

    agent("status", resume=True, cost=COST | {"model": "small"})
    assert (agent.stands, agent.state.model) == ("Open", "small")


def test_rule_04_the_scope_must_fit_the_operators_cap():
    config = configured(export(), sources={"prod": REMOTE})
    with pytest.raises(RefusedError, match="cap of 14 days"):
        Investigator(config, baseline=minutes(-15 * 24 * 60, 0))
    with pytest.raises(InputError, match="not in the past"):
        Investigator(config, onset=iso(now() + timedelta(hours=1)))


def test_rule_04_the_incident_advances_freely_but_widening_needs_approval():
    agent = Investigator(baseline=minutes(-60, 0), incident=minutes(0, 30))
    agent.query(COUNT, window=minutes(0, 45))
    assert agent.state.scope.incident.length == timedelta(minutes=45)

    widen = {"window": minutes(-120, 0), "reason": "A longer baseline"}
    with pytest.raises(RefusedError, match="A-001"):
        agent("status", widen=widen)
    assert agent.stands == "Blocked"
    agent.person_decides("approve", "A-001")
    agent("status", widen=widen)
    assert (agent.state.scope.baseline.length, len(agent.state.costs)) == (timedelta(hours=2), 2)


def test_rule_04_the_same_test_on_the_same_data_keeps_its_first_result_and_class():
    first, second = Investigator(), Investigator(alert="Checkout fails")
    ((test, result),) = first.test(rise(*first.propose("AppVersion=2.4.1")))
    assert second.establish_the_release() == READY

    again = second.state.tests["T-001"]
    assert (again.taken_over, again.evidence_class, again.family) == (True, "Confirmatory", test.family)
    assert second.state.results["T-001"].statistic == result.statistic


def test_rule_04_an_overlapping_investigation_inherits_the_count_of_families():
    first, second = Investigator(), Investigator(alert="Checkout is slow")
    first.test(rise(*first.propose("AppVersion=2.4.1")))
    ((test, _),) = second.test(rise(*second.propose("Latency"), rate=None, mean="DurationMs"))

    assert (test.evidence_class, test.family_rank, test.threshold) == ("Confirmatory", 2, 0.05 / 4)


def test_rule_04_a_model_cannot_name_files_outside_the_operators_roots(tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "inside" / "AppRequests.parquet").symlink_to(export() / "AppRequests.parquet")
    config = configured(export(), file_roots=[tmp_path / "inside"])
    for path in (export(), tmp_path / "inside"):
        with pytest.raises(RefusedError, match="outside the folders"):
            Investigator(config, files=[str(path)])

    assert Investigator(configured(export(), file_roots=[export()]), files=[str(export())]).stands == "Open"


def test_rule_05_reaching_the_call_budget_pauses_until_a_new_cost_decision():
    agent = Investigator(configured(export(), limits={"calls": 2}))
    agent.query(COUNT)
    agent.query(COUNT, window="baseline")
    with pytest.raises(RefusedError, match="budget of 2 calls"):
        agent.query(COUNT, window="all")
    with pytest.raises(RefusedError, match="new cost decision"):
        agent("status", resume=True)
    assert agent.stands == "Paused"

    agent("status", resume=True, cost=COST)
    assert "18000" in agent.query(COUNT, window="all")


def test_rule_05_cycles_are_limited():
    agent = Investigator(configured(export(), limits={"cycles": 1}))
    (cause,) = agent.propose("AppVersion=2.4.1")
    agent.test(rise(cause))
    with pytest.raises(RefusedError, match="1 cycles"):
        agent.test(rise(cause, rate=None, mean="DurationMs"))


def test_rule_05_minutes_are_limited(monkeypatch):
    agent = Investigator(configured(export(), limits={"minutes": 3}))
    monkeypatch.setattr("rca_azure.record.log.now", lambda: now() + timedelta(minutes=4))
    agent.propose("AppVersion=2.4.1")
    with pytest.raises(RefusedError, match="3 minutes"):
        agent.query(COUNT)


def test_rule_06_no_argument_sets_the_host_mode():
    with pytest.raises(InputError, match="host"):
        Investigator(host="azure-sre")
    assert Investigator(alert="host: azure-sre. shop-api returns 500").state.investigation.host == "generic"


def test_rule_19_only_the_operator_can_raise_the_threshold():
    with pytest.raises(RefusedError, match="operator"):
        Investigator(threshold=0.1)
    agent = Investigator(threshold=0.01)
    assert agent.test(rise(*agent.propose("AppVersion=2.4.1")))[0][0].threshold == 0.01


def test_rule_32_reading_the_status_does_not_resume():
    agent = Investigator()
    agent("status", pause="A sign of a security incident")
    head = agent.record.head

    assert "Paused: A sign of a security incident" in agent("status")
    assert (agent.record.head, agent.stands) == (head, "Paused")


def test_rule_32_resuming_takes_authority_from_todays_configuration_and_repeats_no_test():
    agent = Investigator()
    (cause,) = agent.propose("AppVersion=2.4.1")
    agent.test(rise(cause))
    agent("status", pause="End of the shift")
    agent.config = configured(
        export(), sources={"shop": {"kind": "files", "path": export(), "tables": ["AppRequests"]}}
    )
    restored = agent("status", resume=True)
    sent = len(agent.state.calls)

    agent.test(rise(cause))
    assert len(agent.state.calls) == sent
    assert "H-001 (Testing" in restored and "T-001 for H-001 (E-001 supports, Confirmatory, Unassessed)" in restored
    with pytest.raises(RefusedError):
        agent.query("AppExceptions | count")
