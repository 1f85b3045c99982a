"""From a per-unit or per-bucket table to an outcome: the one entry for `compare`, investigations and `verify`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from companions._arrays import LARGEST_VALUE, Floats, Integers, readings, refuse_times
from companions._change import change_test
from companions._means import compare_samples
from companions._outcome import MeanMethod, Outcome, RateMethod, Result, check_alpha, check_method, counted
from companions._rates import LARGEST_EXACT, rate_test
from companions._sample import Sample
from companions.errors import CompanionsError

if TYPE_CHECKING:
    from pandas import DataFrame

_SUMS = ["rows", "weight", "total"]
_COHORTS = {True: "affected", False: "control"}


class _Lines(NamedTuple):
    """One cohort's lines that have a value. Each stands for ``counts`` identical units."""

    values: Floats
    weights: Floats
    counts: Integers


def analyse(
    table: DataFrame, kind: Literal["rate", "mean"], *, method: str | None = None, alpha: float = 0.05
) -> Outcome:
    """Compare the cohorts of a per-unit table. Row order does not matter.

    Columns: ``unit`` (a name, or "" where each row is its own unit), ``affected``, ``units`` (how many identical units
    the line stands for), ``missing`` (its rows without a value), and for each unit ``rows``, ``weight`` (their summed
    sampling weights) and ``total`` (their summed weight times value).
    """
    check_alpha(alpha)
    if kind not in ("rate", "mean"):
        raise CompanionsError(f"{kind!r} is not a kind of measure.", "Use rate or mean.")
    if method:
        check_method(method, get_args(MeanMethod) + (get_args(RateMethod) if kind == "rate" else ()))
    if reason := _unusable(table, ["unit", "affected", "units", "missing"]) or _shared_unit(table):
        return Outcome(status="Blocked", reason=reason)

    affected, counts = table["affected"].to_numpy(bool), table["units"].to_numpy(np.int64)
    rows, weights, totals = (table[column].to_numpy(float) for column in _SUMS)
    valued = (rows > 0) & (weights > 0) & (counts > 0)
    x, y = (_Lines(totals[at] / weights[at], weights[at], counts[at]) for at in (valued & affected, valued & ~affected))
    for is_affected, lines in ((True, x), (False, y)):
        if not lines.values.size:
            lack = "has no values" if (affected == is_affected).any() else "is empty"
            return Outcome(status="Blocked", reason=f"The {_COHORTS[is_affected]} cohort {lack}.")

    notes = [f"Left out: {counted(lost, 'row')} without a value."] if (lost := int(table["missing"].sum())) else []
    single_rows = bool(rows.max() == 1)
    if not single_rows:
        reduced = "proportion, and the proportions got the mean test" if kind == "rate" else "mean"
        notes.append(f"{int(rows @ counts):,} rows were reduced to one value a unit, its {reduced}.")
    # A unit of many rows counts once however busy it is; a sampled row stands for the rows that were dropped.
    weighted = single_rows and any(np.ptp(lines.weights) > 0 for lines in (x, y))
    if kind == "rate" and single_rows and all(np.isin(lines.values, (0, 1)).all() for lines in (x, y)):
        outcome = _compare_rates(x, y, method if method in get_args(RateMethod) else "boschloo", alpha, weighted)
    else:
        outcome = _compare_means(x, y, method if method in get_args(MeanMethod) else "permutation", alpha, weighted)
        if kind == "rate" and outcome.interval:  # rates cannot differ by more than 1
            outcome = outcome.model_copy(update={"interval": tuple(np.clip(outcome.interval, -1, 1).tolist())})
    if weighted:
        notes.append("Sampling weights vary: they weigh the estimates and add nothing to the sample size.")
        outcome = outcome.model_copy(update={"interval_measured": False})
    return outcome.model_copy(update={"notes": (*notes, *outcome.notes)})


def analyse_change(table: DataFrame, *, alpha: float = 0.05) -> Outcome:
    """Test the change in a per-bucket table: against its controls if it has any, or else against its own past.

    Columns: ``bucket`` (its start), ``after``, ``affected``, and ``rows``, ``weight`` and ``total`` as in ``analyse``.
    The outcome's values and units are those after the onset (as affected) and before it (as control).
    """
    check_alpha(alpha)
    if reason := _unusable(table, ["bucket", "after", "affected"]):
        return Outcome(status="Blocked", reason=reason)
    controlled = not table["affected"].all()
    keys = ["after", "bucket", "affected"]
    sums = table[table["weight"] > 0].astype({"after": bool, "affected": bool}).groupby(keys)[_SUMS].sum()
    levels = (sums["total"] / sums["weight"]).unstack().reindex(columns=[True, False][: 1 + controlled]).dropna()
    late = levels.index.get_level_values("after").to_numpy(bool)
    if late.all() or not late.any():
        side, whose = "after" if not late.any() else "before", "both cohorts" if controlled else "the affected cohort"
        return Outcome(status="Blocked", reason=f"No bucket {side} the onset has a value for {whose}.")

    cohorts = levels.to_numpy(float).T
    series = _difference(*cohorts) if controlled else cohorts[0]
    times = levels.index.get_level_values("bucket").to_numpy("datetime64[us]").astype(float)
    result = change_test(before=series[~late], after=series[late], gap=_gap(times[~late], times[late]), alpha=alpha)

    before, after = cohorts[:, ~late].mean(axis=1).tolist(), cohorts[:, late].mean(axis=1).tolist()
    if not controlled:
        result = result.noting("There are no controls, so anything else that changed at the onset could be the cause.")
    else:
        result = result.noting("Values are affected minus control; the claim covers these units only.")
        if result.p_value <= alpha and abs(after[1] - before[1]) > abs(after[0] - before[0]):
            result = result.noting("The controls moved more than the affected did.")
    outcome = _outcome(result, (result.after_mean, result.before_mean), (result.after_size, result.before_size))
    moves = {f"{name}_levels": pair for name, *pair in zip(_COHORTS.values(), before, after, strict=False)}
    return outcome.model_copy(update={"detail": outcome.detail | moves})


def _unusable(table: DataFrame, columns: list[str]) -> str | None:
    if lacking := [column for column in columns + _SUMS if column not in table]:
        raise CompanionsError(f"The table lacks {', '.join(lacking)}.", f"It needs {', '.join(columns + _SUMS)}.")
    refuse_times(table["total"], "total")
    rows, weights, totals = (table[column].to_numpy(float, na_value=np.nan) for column in _SUMS)
    if not ((rows == 0) | (np.isfinite(weights) & (weights >= 0))).all():
        return "A sampling weight is negative or not finite."
    if not ((rows == 0) | (np.abs(totals) / LARGEST_VALUE <= weights)).all():
        return "The measure has values that are not finite; filter them out."
    return None


def _shared_unit(table: DataFrame) -> str | None:
    named = table.loc[table["unit"] != "", ["unit", "affected"]]
    if not named["unit"].duplicated().any():
        return None
    sides = named.drop_duplicates()["unit"]
    shared = sides[sides.duplicated()]
    if shared.empty:
        raise CompanionsError("A unit has several lines in the per-unit table.", "Sum them into one.")
    return (
        f"{counted(len(shared), 'unit')} in both cohorts, such as {shared.min()!r:.80}. "
        "Choose a unit that belongs to one cohort, or test the change against controls."
    )


def _compare_rates(x: _Lines, y: _Lines, method: Any, alpha: float, weighted: bool) -> Outcome:
    (x_rate, x_counts), (y_rate, y_counts) = _rate(x), _rate(y)
    if method == "barnard" and x_counts[1] + y_counts[1] > LARGEST_EXACT:
        return Outcome(
            status="Blocked", reason=f"Barnard's test takes at most {LARGEST_EXACT:,} units; use Boschloo's."
        )
    result = rate_test(affected=x_counts, unaffected=y_counts, method=method, alpha=alpha)
    if weighted:
        result = result.noting(
            "The test ran on effective counts, {:,}/{:,} against {:,}/{:,}, so it is approximate.".format(
                *x_counts, *y_counts
            )
        )
    return _outcome(result, (x_rate, y_rate), (int(x.counts.sum()), int(y.counts.sum())))


def _rate(lines: _Lines) -> tuple[float, tuple[int, int]]:
    """The weighted rate, and the counts of an unweighted sample that is no more precise (Korn and Graubard 1998)."""
    values, weights, counts = lines
    weights = weights / weights.max()
    total = math.fsum(weights * counts)  # exact sums do not depend on row order
    rate = math.fsum(weights * counts * values) / total
    size = total**2 / math.fsum(weights**2 * counts)
    if 0 < rate < 1:
        size = min(size, rate * (1 - rate) * total**2 / math.fsum((weights * (values - rate)) ** 2 * counts))
    return rate, (round(rate * max(1, round(size))), max(1, round(size)))


def _compare_means(x: _Lines, y: _Lines, method: Any, alpha: float, weighted: bool) -> Outcome:
    xs, ys = (Sample.of(readings(_linearised(c) if weighted else c.values, "unit").values, c.counts) for c in (x, y))
    return _outcome(compare_samples(xs, ys, method, alpha), (xs.mean, ys.mean), (xs.size, ys.size))


def _linearised(lines: _Lines) -> Floats:
    """Values whose plain mean and its variance are those of the weighted mean."""
    values, weights, counts = lines
    if np.ptp(values) == 0:
        return values
    total = Sample.of(weights, counts).mean
    mean = Sample.of(weights * values, counts).mean / total
    return mean + weights / total * (values - mean)


def _difference(affected: Floats, control: Floats) -> Floats:
    """Rounded to the precision of its terms, so that rounding noise does not pass for variation."""
    scale = float(max(np.abs(affected).max(), np.abs(control).max())) or 1.0
    difference = affected - control
    return np.where(np.abs(difference - difference[0]) <= 1e-12 * scale, difference[0], difference)


def _gap(before: Floats, after: Floats) -> int:
    """How many buckets would fit between two runs of times."""
    steps = np.concatenate([np.diff(before), np.diff(after)])
    return max(0, round((after[0] - before[-1]) / np.median(steps)) - 1) if steps.size else 0


def _outcome(result: Result, values: tuple[float, float], units: tuple[int, int]) -> Outcome:
    effect = values[0] - values[1] if result.method in get_args(RateMethod) else result.difference
    return Outcome(
        status="Executed",
        direction="higher" if effect > 0 else "lower" if effect < 0 else "none",
        effect=effect,
        affected_value=values[0],
        control_value=values[1],
        affected_units=units[0],
        control_units=units[1],
        detail=result.model_dump(mode="json"),
        **result.model_dump(include=set(Result.model_fields) - {"difference", "alpha"}),
    )
