"""Proposes suspects from the first part of an incident and keeps the rest unread."""

from __future__ import annotations

from collections.abc import Callable

from rca_azure.errors import InputError
from rca_azure.investigation.screening.suspects import Movement, Overrides, Screening, Suspect, Telemetry
from rca_azure.record.design import Design, Point, Series
from rca_azure.times import Window

_NO_OVERRIDES = Overrides()


def screen(
    telemetry: Telemetry,
    baseline: Window,
    incident: Window,
    overrides: Overrides = _NO_OVERRIDES,
    *,
    hold_out: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> Screening:
    """The stated onset is the start of ``incident``, which should end where the data ends."""
    middle = incident.start + incident.length / 2
    explored = Window(start=incident.start, end=middle) if hold_out else incident
    holdout = Window(start=middle, end=incident.end) if hold_out else None
    long = [name for name in telemetry.tables if {"service", "metric", "value"} <= set(telemetry.columns(name))]
    if not long:
        raise InputError("No table holds metrics.", "Give a table with the columns service, metric and value.")
    table = long[0]
    progress(f"Reading {table}")
    rows = telemetry.fetch(
        f"['{table}'] | summarize value = avg(value) by service, metric, moment = ['{telemetry.tables[table]}']",
        baseline.hull(explored),
    )
    wide = rows.pivot(index="moment", columns=["service", "metric"], values="value").sort_index()
    before, after = wide[wide.index < baseline.end], wide[wide.index >= explored.start]
    effect = ((after.mean() - before.mean()).abs() / (before.std() + 0.05 * before.mean().abs() + 1e-9)).dropna()
    suspects: dict[str, Suspect] = {}
    for (service, metric), score in effect.sort_values(ascending=False).items():
        if service in suspects or len(suspects) == 5:
            continue
        was, became = float(before[service, metric].mean()), float(after[service, metric].mean())
        points = [Point(at=at, value=value) for at, value in wide[service, metric].dropna().tail(200).items()]
        suspects[service] = Suspect(
            target=service,
            kind="service",
            score=float(score),
            moved=(Movement(metric, was, became, incident.start),),
            confirm=Design(
                kind="change",
                table=table,
                affected={"service": service, "metric": metric},
                control="none",
                mean="value",
            ),
            direction="higher" if became > was else "lower",
            next_test=f"Look for a deployment or a change of settings in {service} just before the onset.",
            series=(Series(label=service, measure=metric, points=points),),
        )
    ranked = tuple(suspects.values())
    clear = len(ranked) == 1 or (len(ranked) > 1 and ranked[0].score >= 2 * ranked[1].score)
    return Screening(incident.start, baseline, explored, holdout, ranked, clear)
