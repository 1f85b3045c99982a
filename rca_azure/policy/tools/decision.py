"""The decision on a call that the host would make with one of its own tools.

1. The catalog has an entry for this provider and tool, on this host (rules 6 and 8).
2. ``matching`` finds that it does not write, and that its targets and window are in scope (rules 8 and 10).
3. Query text passes the KQL guard, and carries the window that the guard would impose (rules 8 and 10).
4. The description and schema, where revealed, match the reviewed hashes (rule 8).
5. A remote source is read unasked only on Azure SRE Agent or where the operator said so (rule 9).

The strictest answer holds. Rule 11 needs the record, so ``authorize`` applies it to ``Decision.contract``.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rca_azure.config import Config
from rca_azure.errors import InputError
from rca_azure.policy.calls import Decision, QueryCall, Scope, ToolCall
from rca_azure.policy.kql.guard import read_query
from rca_azure.policy.query_calls import decide_query
from rca_azure.policy.tools import matching
from rca_azure.policy.tools.bounds import local_bounds
from rca_azure.policy.tools.catalog import load_catalog
from rca_azure.policy.tools.catalog_format import Entry, contract_hashes
from rca_azure.times import Window

# Only a guess at where the guard's own preamble ends: the text counts as bounded if the guard rewrites it the same.
_PREAMBLE = re.compile(r"let [^\n]{1,600} >= datetime\(([\w:.-]+)\) and [^\n]{1,300} < datetime\(([\w:.-]+)\);\n")
_HOLDS_A_QUERY = re.compile(r"(?i)query|kql|csl|command")


def decide_tool(call: ToolCall, scope: Scope, config: Config) -> Decision:
    catalog = load_catalog(config)
    listed = catalog.tools.get((call.provider, call.tool))
    if listed is None or catalog.providers[call.provider].host not in (None, config.host):
        unknown = f"{call.provider}/{call.tool}".removeprefix("/")
        return Decision("deny", (matching.judge(unknown, None, {}, {}).reason,))
    entry, rules = listed.entry, listed.entry.rules()
    bounds = _within_scope(local_bounds(config, catalog), scope)
    ruling = matching.judge(call.tool, rules, call.arguments, bounds)
    if ruling.verdict == "deny":
        return Decision("deny", (ruling.reason,))

    source = matching.source_of(rules, call.arguments, bounds)
    name = source["name"] if source else None
    query = _decide_text(entry, call.arguments, name, scope, config) if entry.language else Decision("auto", ())
    if query.decision == "deny":
        return query

    reviewed = entry.model_dump(include={"description_sha256", "schema_sha256"}, exclude_none=True)
    revealed = contract_hashes(call.description, call.input_schema)
    needs = [ruling.reason] if ruling.verdict == "approval" else []
    needs += query.reasons if query.decision == "approval" else ()
    needs += [
        f"Its {key.removesuffix('_sha256')} differs from the reviewed one."
        for key, value in revealed.items()
        if reviewed.get(key, value) != value
    ]
    remote = not set(entry.target or ()).isdisjoint(matching.SOURCE_ROLES)
    if remote and not entry.language and config.host != "azure-sre" and not (name and config.sources[name].auto):
        needs.append("It reads a remote target that the operator has not marked auto.")
    contract = {"operation": entry.operation, "sensitivity": entry.sensitivity, **reviewed, **revealed}
    return replace(
        query, decision="approval" if needs else "auto", reasons=tuple(needs or [ruling.reason]), contract=contract
    )


def split_window(text: str) -> tuple[Window | None, str]:
    """The window that the guard's preamble imposes, if the text starts with one, and the query after it."""
    position, found = 0, None
    while match := _PREAMBLE.match(text, position):
        position, found = match.end(), match
    try:
        return found and Window.model_validate({"start": found[1], "end": found[2]}), text[position:]
    except ValueError:
        return None, text


def _within_scope(bounds: dict[str, Any], scope: Scope) -> dict[str, Any]:
    sources = [
        source | {"tables": list(scope.sources[source["name"]].tables)}
        for source in bounds["sources"]
        if source["name"] in scope.sources
    ]
    return bounds | {"sources": sources, "window": [scope.window.start.timestamp(), scope.window.end.timestamp()]}


def _decide_text(
    entry: Entry, arguments: Mapping[str, Any], source: str | None, scope: Scope, config: Config
) -> Decision:
    text = arguments.get(entry.query or "")
    if source is None or not isinstance(text, str):
        return _decide_unplaced_text(entry, arguments)
    window, bare = split_window(text)
    decision = decide_query(QueryCall(source, bare, window or scope.window), replace(scope, by_person=False), config)
    if decision.decision == "deny" or decision.sent == text:
        return decision
    if bare != text:  # The guard has not read what stands before the query.
        return Decision("deny", ("The window's preamble is not the guard's own. Give the query without it.",))
    unbounded = "The host would send the text as it is, without the window imposed."
    reasons = decision.reasons if decision.decision == "approval" else ()
    return replace(decision, decision="approval", reasons=(*reasons, unbounded))


def _decide_unplaced_text(entry: Entry, arguments: Mapping[str, Any]) -> Decision:
    """With no source to hold it to, a query can still be shown to be one that no approval could allow."""
    if entry.query:
        texts = [arguments.get(entry.query)]
    else:
        texts = [
            value
            for name, value in arguments.items()
            if _HOLDS_A_QUERY.search(name) and isinstance(value, str) and "time" not in name.lower()
        ]
    if not texts or not all(isinstance(text, str) for text in texts):
        return Decision("deny", (f"No query text was found in {entry.query or 'the arguments'}, so none was read.",))
    try:
        readings = [read_query(str(text)) for text in texts]
    except InputError as refusal:
        return Decision("deny", (str(refusal),))
    return Decision(
        "approval",
        ("Its tables and window cannot be held to the scope.",),
        tables=tuple(table for reading in readings for table in reading.tables),
        names=frozenset(name for reading in readings for name in reading.names),
    )
