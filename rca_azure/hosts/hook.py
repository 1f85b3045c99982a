"""The PreToolUse hook: reads a host's event, rules on it, and answers in Azure SRE Agent's form.

Its text is embedded after that of ``matching``, so it too keeps to the standard library.
"""

from __future__ import annotations

import json
import sys

from rca_azure.policy.tools.matching import Ruling, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from rca_azure.policy.tools.matching import Json

MAX_EVENT_BYTES = 20_000_000
FAILED = Ruling("deny", "The guard could not read this call, or itself failed. Go on without it.", "medium")


def read_event() -> dict[str, Any]:
    """Of the host's own repeated keys the first counts, as in Microsoft's sample. In arguments they are refused."""
    ambiguous = []

    def keep_first(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        first = dict(reversed(pairs))
        if len(first) < len(pairs) and first != dict(pairs):
            ambiguous.append(first)
        return first

    event = json.loads(sys.stdin.buffer.read(MAX_EVENT_BYTES), object_pairs_hook=keep_first)
    # Parsers differ on which of two equal keys counts, so the argument checked might not be the one used.
    if not isinstance(event, dict) or any(found is not event for found in ambiguous):
        raise ValueError("the event is not one unambiguous object")
    return event


def rule_on(event: Json, rules: Json) -> Ruling:
    name, arguments = event["tool_name"], event.get("tool_input")
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        return FAILED
    entry = rules["tools"].get(name)
    if entry and "language" in entry and entry["operation"] != "write":
        # The hook has no parser, and the host would return the rows unredacted and unrecorded.
        return Ruling("deny", f"Send this KQL through {rules['query_tool']}, which bounds, redacts and records it.")
    return judge(name[:100], entry, arguments or {}, rules["bounds"])


def answer_sre_agent(rules: Json) -> None:
    try:
        ruling = rule_on(read_event(), rules)
    except Exception:  # noqa: BLE001 - whatever went wrong, the call must not pass.
        ruling = FAILED
    if ruling.verdict == "auto":
        # No opinion. An explicit allow would override even the agent's global deny list.
        print(json.dumps({"ok": True}))
        return
    asks = ruling.verdict == "approval" and rules["attended"]
    reason = ruling.reason
    if ruling.verdict == "approval" and not asks:
        reason += " Nobody is here to approve it. Correct the call, or go on without it and report the gap."
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask" if asks else "deny",
        "permissionDecisionReason": reason,
    }
    print(json.dumps({"ok": asks, "reason": reason, "hookSpecificOutput": decision}))
