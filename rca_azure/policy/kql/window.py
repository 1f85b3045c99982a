"""Imposes the window. Proving a query's own time filter sound is hopeless, so every table is filtered beforehand."""

from __future__ import annotations

from collections.abc import Mapping

from rca_azure.policy.kql.adapter import prepend
from rca_azure.policy.kql.guard import Reading
from rca_azure.policy.kql.literals import identifier, literal
from rca_azure.times import Window


def impose_window(reading: Reading, time_columns: Mapping[str, str | None], window: Window) -> str:
    start, end = literal(window.start), literal(window.end)
    shadows = [
        f"let {identifier(table)} = {identifier(table)}"
        f" | where {identifier(column)} >= {start} and {identifier(column)} < {end};"
        for table, column in time_columns.items()
        if column is not None
    ]
    query = _with_clock_pinned(reading, end)
    return prepend("\n".join(shadows), query) if shadows else query


def _with_clock_pinned(reading: Reading, now: str) -> str:
    edits = []
    for call in reading.clock_calls:
        name, *offset = call.children
        if offset:
            sign = "-" if "ago" in reading.text[name.start : name.end] else "+"
            edits += [(call.start, offset[0].start, f"({now} {sign} ("), (offset[0].end, call.end, "))")]
        else:
            edits.append((call.start, call.end, now))
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [reading.text[position:start], replacement]
        position = end
    return "".join(pieces) + reading.text[position:]
