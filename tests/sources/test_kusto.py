import pytest

from rca_azure.policy.calls import ApprovedQuery
from tests.support import query_server
from tests.support import remote as fixtures
from tests.support.remote import WINDOW, ask, opened

server, waits = fixtures.server, fixtures.waits


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (query_server.error_among_rows, "TOO_LARGE"),
        (query_server.error_in_completion_table, "TOO_LARGE"),
        (query_server.error_in_last_frame, "TOO_LARGE"),
        (query_server.cancelled, "cancelled"),
        (query_server.without_last_frame, "breaks off"),
    ],
)
def test_rule_13_late_failure_under_status_200_is_no_evidence(server, fault, cause):
    server.inject(fault)
    reply = ask(opened(server, "kusto"))
    assert (reply.status, reply.frame) == ("partial", None)
    assert cause in reply.problem


@pytest.mark.parametrize("fault", [query_server.progressive, lambda frames: [*frames[:3], *frames[2:]]])
def test_reply_without_exactly_one_primary_table_fails(server, fault):
    server.inject(fault)
    assert ask(opened(server, "kusto")).status == "failed"


def test_rule_10_command_that_got_past_the_guard_never_reaches_the_management_route(server):
    reply = opened(server, "kusto").run(ApprovedQuery(" .drop table AppRequests", WINDOW, ()))
    assert (reply.status, [request.path for request in server.requests]) == ("failed", ["/v2/rest/query"])


def test_request_carries_every_protection_and_nothing_that_hides_missing_rows(server):
    ask(opened(server, "kusto", {"rows": 1000, "reply_megabytes": 2, "query_seconds": 90}))
    [request] = server.requests
    assert query_server.options_of(request) == {
        "request_readonly": True,
        "request_readonly_hardline": True,
        "request_callout_disabled": True,
        "request_external_data_disabled": True,
        "request_external_table_disabled": True,
        "request_remote_entities_disabled": True,
        "request_sandboxed_execution_disabled": True,
        "request_impersonation_disabled": True,
        "query_language": "kql",
        "query_datetimescope_column": "TimeGenerated",
        "query_datetimescope_from": "2026-03-03T13:00:00Z",
        "query_datetimescope_to": "2026-03-03T14:00:00Z",
        "query_now": "2026-03-03T14:00:00Z",
        "servertimeout": "0:01:30",
        "truncationmaxrecords": 1000,
        "truncationmaxsize": 2 << 20,
    }
