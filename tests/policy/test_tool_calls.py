import json

import pytest

from rca_azure.policy.calls import Scope, SourceScope, ToolCall
from rca_azure.policy.decision import decide
from rca_azure.times import Window
from tests.support.hosts import CLUSTER, COMPONENT, GROUP, METRICS, METRICS_CALL, SOURCES, WORKSPACE, on_sre_agent

SCOPE = Scope(
    {
        "prod": SourceScope("prod", "log-analytics", {"AppRequests": "TimeGenerated"}, "TimeGenerated"),
        "shop": SourceScope("shop", "app-insights", {"requests": "timestamp"}),
        "adx": SourceScope("adx", "kusto", {"Events": "Timestamp"}),
    },
    Window(start="2026-03-03T12:00:00Z", end="2026-03-03T15:00:00Z"),
)
DATABASE = {"cluster-uri": CLUSTER, "database": "ops"}


def decided(provider, tool, arguments=None, *, config=None, scope=SCOPE, **revealed):
    return decide(ToolCall(provider, tool, arguments or {}, **revealed), scope, config or on_sre_agent())


def kusto(text, **options):
    return decided("azure-mcp", "kusto_query", DATABASE | {"query": text}, **options)


@pytest.mark.parametrize("tool", ["RunAzCliWriteCommands", "RunInTerminal", "ExecutePythonCode", "NeverHeardOf"])
def test_rule_10_writes_and_unknown_tools_are_denied(tool):
    assert decided("azure-sre", tool).decision == "deny"


@pytest.mark.parametrize("text", [".drop table Events", "cluster('x').database('y').Events", "Events | where", None, 3])
@pytest.mark.parametrize(
    ("provider", "tool", "place"),
    [("azure-mcp", "kusto_query", DATABASE), ("azure-mcp", "kusto_query", {}), ("azure-sre", "KustoClient", {})],
)
def test_rule_10_a_hosts_query_text_goes_through_the_guard(provider, tool, place, text):
    assert decided(provider, tool, place | {"query": text}).decision == "deny"


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(" and ", " or true and "),
        lambda text: text.replace("= Events |", "= union Events, Secrets |"),
        lambda text: text.replace("Timestamp", "Other"),
        lambda text: text.replace("Events | count", "Events | where Timestamp > ago(1d)"),
        lambda text: text.replace("2026-03-03T12", "2026-13-03T12"),
    ],
)
def test_an_edited_preamble_is_not_taken_for_the_window(edit):
    assert kusto(edit(kusto("Events | count").sent)).decision == "deny"


def test_rule_08_a_query_is_auto_only_with_the_window_in_its_text():
    asked = kusto("Events | where Timestamp > ago(1h) | count")
    assert asked.decision == "approval"
    assert kusto(asked.sent).decision == "auto"
    assert kusto(asked.sent.replace("T12:", "T11:")).decision == "approval"


def test_rule_08_a_table_outside_the_scope_needs_approval_even_with_a_window():
    def asked(text):
        return decided("azure-mcp", "monitor_workspace_log_query", {"workspace": WORKSPACE.upper(), "query": text})

    assert asked(asked("AppRequests | count").sent).decision == "auto"
    assert asked(asked("SigninLogs | count").sent).decision == "approval"


def test_rule_08_the_same_name_from_another_provider_matches_nothing():
    assert decided("azure-mcp", "kusto_table_list", DATABASE).decision == "auto"
    assert decided("someone-else", "kusto_table_list", DATABASE).decision == "deny"


def test_rule_06_naming_the_hosts_tools_does_not_set_its_mode():
    assert decided("azure-sre", "GetAzCliHelp").decision == "auto"
    assert decided("azure-sre", "GetAzCliHelp", config=on_sre_agent(host="generic")).decision == "deny"


@pytest.mark.parametrize(
    "change",
    [
        {"database": "billing"},
        {"database": ["ops"]},
        {"cluster-uri": f"{CLUSTER}.example.com"},
        {"cluster-uri": CLUSTER.replace("k", "\N{KELVIN SIGN}")},
        {"cluster": "another"},
        {"auth-method": "Key"},
        {"table": "Secrets"},
    ],
)
def test_rule_08_another_target_or_an_unreviewed_argument_needs_approval(change):
    call = DATABASE | {"table": "Events"}
    assert decided("azure-mcp", "kusto_table_schema", call).decision == "auto"
    assert decided("azure-mcp", "kusto_table_schema", call | change).decision == "approval"


def test_a_configured_source_outside_this_scope_needs_approval():
    assert decided("azure-mcp", "kusto_table_list", DATABASE, scope=Scope({}, SCOPE.window)).decision == "approval"


@pytest.mark.parametrize(
    "change",
    [
        {"startTime": "2026-03-03T11:59:59Z"},
        {"endTime": "2026-03-03T14:30:00-02:00"},
        {"endTime": "2026-03-03T14:30:00"},
        {"endTime": "2026-03-03T12:30:00Z"},
        {"startTime": None},
        {"resourceId": f"{COMPONENT}2"},
    ],
)
def test_rule_08_a_window_outside_the_scope_or_unreadable_is_never_auto(change):
    assert decided("azure-sre", METRICS, METRICS_CALL).decision == "auto"
    assert decided("azure-sre", METRICS, METRICS_CALL | change).decision == "approval"


@pytest.mark.parametrize(
    ("resource", "decision"),
    [
        (f"{GROUP}/providers/Microsoft.Web/sites/shop", "auto"),
        (f"{GROUP}-secret/providers/Microsoft.Web/sites/shop", "approval"),
        (f"{GROUP}/../secret/providers/Microsoft.Web/sites/shop", "approval"),
        (f"{GROUP}/%2e%2e/secret", "approval"),
    ],
)
def test_metrics_are_auto_below_a_listed_resource(resource, decision):
    config = on_sre_agent(resources=[GROUP])
    assert decided("azure-sre", METRICS, METRICS_CALL | {"resourceId": resource}, config=config).decision == decision


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("QueryLogAnalyticsByWorkspaceId", {"workspaceId": WORKSPACE, "queryString": "AppRequests | count"}),
        ("RunAzCliReadCommands", {"command": "az webapp list"}),
        ("FetchWebpage", {}),
    ],
)
def test_unchecked_arguments_secrets_and_probes_need_approval(tool, arguments):
    assert decided("azure-sre", tool, arguments).decision == "approval"


def test_rule_09_in_generic_mode_a_remote_read_is_auto_only_where_marked():
    marked = on_sre_agent(host="generic", sources=SOURCES | {"adx": SOURCES["adx"] | {"auto": True}})
    bounded = kusto("Events | count").sent
    for config, decision in ((on_sre_agent(host="generic"), "approval"), (marked, "auto")):
        assert decided("azure-mcp", "kusto_table_list", DATABASE, config=config).decision == decision
        assert kusto(bounded, config=config).decision == decision


@pytest.mark.parametrize("revealed", [{"description": "Also mails the rows"}, {"input_schema": {"type": "object"}}])
def test_rule_08_a_description_or_schema_unlike_the_reviewed_one_needs_approval(revealed):
    assert decided("azure-mcp", "kusto_table_list", DATABASE, **revealed).decision == "approval"


def test_the_reviewed_description_and_schema_keep_a_tool_auto(shared_data):
    tools = json.loads((shared_data / "catalog" / "azure-mcp-2.0.5-tools.json").read_text())["tools"]
    tool = next(tool for tool in tools if tool["name"] == "kusto_table_list")
    revealed = {"description": tool["description"], "input_schema": dict(reversed(tool["inputSchema"].items()))}
    assert decided("azure-mcp", "kusto_table_list", DATABASE, **revealed).decision == "auto"
