from datetime import timedelta

import pytest

from rca_azure.errors import InputError
from rca_azure.investigation.simulation import ONSET, simulate


def test_an_unknown_scenario_is_refused():
    with pytest.raises(InputError, match="Did you mean slow-sql"):
        simulate("slow-sq")


def test_a_seed_gives_the_same_export():
    first, again, other = (simulate(seed=seed, requests=500).tables["AppRequests"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_bad_release_and_its_exceptions_last_from_the_onset_to_the_fix():
    incident = simulate(requests=5_000, fixed_after=timedelta(minutes=20))
    released = incident.tables["AppRequests"].query("AppVersion == '2.4.1'")
    thrown = incident.tables["AppExceptions"].query("ExceptionType == 'System.NullReferenceException'")
    assert released["TimeGenerated"].between(ONSET, incident.fixed_at).all()
    assert set(released["AppRoleInstance"]) == {"web-1", "web-3"}
    assert set() < set(thrown["OperationId"]) <= set(released.query("not Success")["OperationId"])


def test_handshakes_fail_on_one_instance_and_never_before_the_onset():
    exceptions = simulate("expired-certificate", requests=5_000).tables["AppExceptions"]
    handshakes = exceptions[exceptions["OuterMessage"].str.contains("handshake")]
    assert set(handshakes["AppRoleInstance"]) == {"web-4"}
    assert ONSET <= handshakes["TimeGenerated"].min() < ONSET + timedelta(minutes=1)
