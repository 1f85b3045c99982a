"""The one decision that every call gets: auto, approval or deny, with reasons (rule 8)."""

from __future__ import annotations

from rca_azure.config import Config
from rca_azure.policy.calls import Decision, QueryCall, Scope, ToolCall
from rca_azure.policy.query_calls import decide_query


def decide(call: QueryCall | ToolCall, scope: Scope, config: Config) -> Decision:
    if isinstance(call, QueryCall):
        return decide_query(call, scope, config)
    from rca_azure.policy.tools.decision import decide_tool  # It loads the catalog, which a query does not need.

    return decide_tool(call, scope, config)
