import pytest

from rca_azure.sources.protocol import AbsentTableError
from tests.support import query_server
from tests.support import remote as fixtures
from tests.support.loopback import error
from tests.support.remote import ask, opened

server, waits = fixtures.server, fixtures.waits


@pytest.mark.parametrize("fault", [query_server.partial_error, query_server.partial_error_without_tables])
def test_rule_13_partial_error_under_status_200_is_no_evidence(server, fault):
    server.inject(fault)
    reply = ask(opened(server, "log-analytics"))
    assert (reply.status, reply.frame) == ("partial", None)
    assert "E_QUERY_RESULT_SET_TOO_LARGE" in reply.problem


def test_two_result_tables_are_refused(server):
    server.inject(lambda body: {"tables": body["tables"] * 2})
    assert ask(opened(server, "log-analytics")).status == "failed"


@pytest.mark.parametrize(
    ("resource", "workspaces", "status"),
    [
        ({"denyTables": ["AppRequests"]}, [{"resourceId": "/w/one"}], "denied"),
        ({}, [{"resourceId": "/w/one", "denyTables": ["requests"]}], "denied"),
        ({}, [], "denied"),
        ({"denyTables": ["SecurityEvent"]}, [{"resourceId": "/W/ONE", "denyTables": ["Tables.Custom"]}], "complete"),
    ],
)
def test_rows_left_out_for_lack_of_a_role_are_no_evidence(server, resource, workspaces, status):
    permissions = {"resources": [resource | {"dataSources": ["/w/one"]}], "dataSources": workspaces}
    server.inject(lambda body: body | {"permissions": permissions})
    assert ask(opened(server, "app-insights")).status == status


def test_basic_table_is_explained_and_never_searched(server):
    inner = {"code": "UnsupportedApiQueryValidationError", "message": "Not supported on this API."}
    server.inject(error(400, "BadArgumentError", "Invalid.", innererror=inner))
    with pytest.raises(AbsentTableError, match="billed"):
        opened(server, "log-analytics").columns("ContainerLogV2")
    assert [request.path.rpartition("/")[2] for request in server.requests] == ["query"]


@pytest.mark.parametrize(
    ("kind", "table", "twin"),
    [("log-analytics", "requests", "AppRequests"), ("app-insights", "AppRequests", "requests")],
)
def test_table_under_the_other_schema_s_name_gets_its_twin_as_advice(server, kind, table, twin):
    with pytest.raises(AbsentTableError, match=f"calls it {twin}"):
        opened(server, kind, tables=[table]).columns(table)


def test_component_is_read_under_either_schema_s_names(server):
    server.component |= server.workspace
    source = opened(server, "app-insights", tables=["requests", "AppRequests"])
    assert source.scope.tables == {"requests": "timestamp", "AppRequests": "TimeGenerated"}
    assert ask(source, "requests").rows()["name"].tolist() == ask(source, "AppRequests").rows()["Name"].tolist() != []


@pytest.mark.parametrize("kind", ["log-analytics", "app-insights"])
def test_request_names_the_past_window_and_bypasses_the_cache(server, kind):
    assert len(ask(opened(server, kind, {"query_seconds": 45})).rows()) == 3
    [request] = server.requests
    assert request.body["timespan"] == "2026-03-03T13:00:00Z/2026-03-03T14:00:00Z"
    assert request.headers["Prefer"] == "wait=45,include-permissions=true"
    assert request.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("kind", ["log-analytics", "kusto"])
def test_service_s_own_time_filter_does_not_empty_a_lookup_table(server, kind):
    source = opened(server, kind, tables={"AppRequests": "TimeGenerated", "Regions": None})
    assert ask(source, "AppRequests | join kind=inner Regions on Name").rows()["Name"].tolist() == ["=1+1"]
