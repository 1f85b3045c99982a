"""From a per-unit or per-bucket table to an outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from companions._change import change_test
from companions._means import mean_test
from companions._outcome import Outcome
from companions._rates import rate_test

if TYPE_CHECKING:
    from pandas import DataFrame


def _outcome(result: Any, x: Any, y: Any) -> Outcome:
    return Outcome(
        status="Executed",
        method=result.method,
        p_value=result.p_value,
        effect=result.difference,
        direction="higher" if result.difference > 0 else "lower" if result.difference < 0 else "none",
        affected_value=np.mean(x),
        control_value=np.mean(y),
        affected_units=len(x),
        control_units=len(y),
        smallest_p=0,
        detail=result.model_dump(mode="json"),
    )


def analyse(
    table: DataFrame, kind: Literal["rate", "mean"], *, method: str | None = None, alpha: float = 0.05
) -> Outcome:
    table = table[table["rows"] > 0]
    a, b = table[table["affected"]], table[~table["affected"]]
    if a.empty or b.empty:
        return Outcome(status="Blocked", reason="A cohort is empty.")
    if (set(a["unit"]) & set(b["unit"])) - {""}:
        return Outcome(status="Blocked", reason="A unit is in both cohorts.")
    x, y = (np.sort(np.repeat((c["total"] / c["weight"]).to_numpy(float), c["units"].to_numpy(int))) for c in (a, b))
    if kind == "rate" and (table["rows"] == 1).all():
        counts = [(round(v.sum()), len(v)) for v in (x, y)]
        return _outcome(rate_test(affected=counts[0], unaffected=counts[1], method=method or "boschloo"), x, y)
    return _outcome(mean_test(affected=x, unaffected=y), x, y)


def analyse_change(table: DataFrame, *, alpha: float = 0.05) -> Outcome:
    table = table[table["rows"] > 0]
    values = table.assign(value=table["total"] / table["weight"]).set_index(["after", "bucket"]).sort_index()
    series = values.loc[values["affected"], "value"]
    if not values["affected"].all():
        series = (series - values.loc[~values["affected"], "value"]).dropna()
    late = series.index.get_level_values("after").to_numpy(bool)
    before, after = series[~late].to_numpy(float), series[late].to_numpy(float)
    if len(before) < 2 or not len(after):
        return Outcome(status="Blocked", reason="There are no buckets on one side of the onset.")
    return _outcome(change_test(before=before, after=after), after, before)
