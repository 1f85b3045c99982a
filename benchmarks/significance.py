"""False alarms, power and interval coverage of the tests in companions, beside the usual recipe on the same data.

python -m benchmarks.significance [--data FOLDER] [--quick | --runs N] [--only PART]
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter

from companions import analyse, change_test, mean_test, rate_test

ALPHA = 0.05
SIZES = [(8, 200), (20, 500), (10, 10), (30, 30)]
SIZE_NAMES = [f"{m} v {n}" for m, n in SIZES]
SHAPES = {
    "normal": lambda rng, n: rng.normal(10, 1, n),
    "log-normal 1": lambda rng, n: rng.lognormal(0, 1, n),
    "log-normal 1.5": lambda rng, n: rng.lognormal(0, 1.5, n),
    "zero-inflated": lambda rng, n: rng.lognormal(0, 1, n) * (rng.random(n) < 0.2),
}
# The shape, what the fault does to the affected values, and the true difference of means.
EFFECTS = {
    "normal + 1 deviation": ("normal", lambda x: x + 1, 1),
    "log-normal 1 x 1.5": ("log-normal 1", lambda x: 1.5 * x, 0.5 * np.exp(0.5)),
    "log-normal 1 x 3": ("log-normal 1", lambda x: 3 * x, 2 * np.exp(0.5)),
    "log-normal 1 / 3": ("log-normal 1", lambda x: x / 3, -2 / 3 * np.exp(0.5)),
    "log-normal 1.5 x 3": ("log-normal 1.5", lambda x: 3 * x, 2 * np.exp(1.125)),
    "zero-inflated x 3": ("zero-inflated", lambda x: 3 * x, 0.4 * np.exp(0.5)),
}


def table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def shares(outcomes):
    return " / ".join(f"{share:.1%}" for share in np.mean(outcomes, axis=0))


def mean_results(runs, shape, sizes, fault=lambda x: x):
    rng = np.random.default_rng(sizes)
    draw = SHAPES[shape]
    return [mean_test(affected=fault(draw(rng, sizes[0])), unaffected=draw(rng, sizes[1])) for _ in range(runs)]


def rejections(results, alpha=ALPHA):
    return shares([(r.p_value <= alpha, bool(r.welch) and r.welch.p_value <= alpha) for r in results])


def coverage(results, truth):
    intervals = np.array([(r.interval, r.welch.interval) for r in results if r.interval_measured])
    if len(intervals) < len(results) / 10:
        return "rarely claimed"
    return shares((intervals[..., 0] <= truth) & (truth <= intervals[..., 1]))


def alarms(runs):
    nulls = {shape: (shape, lambda x: x) for shape in SHAPES}
    nulls["normal, affected spread x 3"] = ("normal", lambda x: 3 * x - 20)
    nulls["normal, affected spread / 3"] = ("normal", lambda x: (x + 20) / 3)
    table(
        f"False alarms at {ALPHA}, ours / Welch, {runs:,} runs a cell",
        ["Data", *SIZE_NAMES],
        (
            [name, *(rejections(mean_results(runs, shape, size, fault)) for size in SIZES)]
            for name, (shape, fault) in nulls.items()
        ),
    )


def power(runs):
    def cell(size, shape, fault, truth):
        results = mean_results(runs, shape, size, fault)
        return f"{rejections(results)}; {coverage(results, truth)}"

    table(
        f"Power, then coverage of the 95% interval, each ours / Welch, {runs:,} runs a cell",
        ["Effect", *SIZE_NAMES],
        ([name, *(cell(size, *effect) for size in SIZES)] for name, effect in EFFECTS.items()),
    )


def large(runs):
    def row(shape, size):
        results = mean_results(runs, shape, size)
        by_t = shares([[result.reference == "t"] for result in results])
        return [shape, "{:,} v {:,}".format(*size), by_t, *(rejections(results, alpha) for alpha in (ALPHA, 0.01))]

    table(
        f"False alarms with large cohorts (strata, or the t distribution), ours / Welch, {runs:,} runs a row",
        ["Data", "Sizes", "Handed to t", "At 0.05", "At 0.01"],
        (row(shape, size) for shape in list(SHAPES)[:3] for size in [(150, 3000), (2000, 10_000)]),
    )


def unit_table(affected, values, weights, rows=1):
    columns = {"affected": affected, "rows": rows, "weight": weights, "total": values * weights}
    return pd.DataFrame({"unit": "", "units": 1, "missing": 0} | columns)


def clustered(rng):
    affected = np.arange(20) < 10
    requests = rng.lognormal(rng.normal(0, 0.3, (20, 1)), 1, (20, 200))
    ours = analyse(unit_table(affected, requests.mean(axis=1), 200.0, rows=200), "mean")
    return ours.p_value, stats.ttest_ind(requests[:10].ravel(), requests[10:].ravel(), equal_var=False).pvalue


def sampled(rng, kind, keep_tail):
    """Equal cohorts of events. Each event is kept with a chance of one over its weight."""
    affected = np.arange(4000) < 1000
    values = (rng.random(4000) < 0.1) * 1.0 if kind == "rate" else rng.lognormal(size=4000)
    weights = rng.choice([1.0, 5, 20], 4000, p=[0.1, 0.4, 0.5])
    if keep_tail:
        weights[affected & (values >= 1)] = 1
    kept = rng.random(4000) < 1 / weights
    affected, values, weights = affected[kept], values[kept], weights[kept]
    expanded = [np.repeat(values[side], weights[side].astype(int)) for side in (affected, ~affected)]
    return analyse(unit_table(affected, values, weights), kind).p_value, stats.ttest_ind(*expanded).pvalue


def units(runs):
    rng = np.random.default_rng(0)
    designs = {
        "Requests clustered in 10 v 10 hosts": lambda: clustered(rng),
        "Rate, weights 1 to 20": lambda: sampled(rng, "rate", False),
        "Rate, one cohort keeps every failure": lambda: sampled(rng, "rate", True),
        "Log-normal mean, weights 1 to 20": lambda: sampled(rng, "mean", False),
        "Log-normal mean, one cohort keeps every slow row": lambda: sampled(rng, "mean", True),
    }
    table(
        f"False alarms at {ALPHA}, ours / a t-test with every request as a unit, {runs:,} runs a row",
        ["Data", "False alarms"],
        ([name, shares(np.array([run() for _ in range(runs)]) <= ALPHA)] for name, run in designs.items()),
    )


def rates(runs):
    rng = np.random.default_rng(0)

    def cell(sizes, truth):
        tables, times = np.unique(rng.binomial(sizes, truth, (runs, 2)), axis=0, return_counts=True)
        intervals = [rate_test(affected=(a, sizes[0]), unaffected=(b, sizes[1])).interval for a, b in tables]
        return f"{np.average([low <= truth[0] - truth[1] <= high for low, high in intervals], weights=times):.1%}"

    designs = [(10, 10), (12, 1200), (100, 100)]
    table(
        f"Coverage of the 95% interval for a difference of rates, {runs:,} runs a cell",
        ["True rates", *(f"{m} v {n:,}" for m, n in designs)],
        (
            [f"{truth[0]} v {truth[1]}", *(cell(sizes, truth) for sizes in designs)]
            for truth in [(0.02, 0.02), (0.1, 0.02), (0.4, 0.03), (0.5, 0.5), (0.9, 0.1)]
        ),
    )


def change_row(name, series, before, gap, after, shift=0.0):
    pairs = [(values[:before], values[before + gap :][:after] + shift) for values in series]
    results = [change_test(before=x, after=y, gap=gap) for x, y in pairs]
    with np.errstate(all="ignore"):
        usual = [
            stats.ttest_ind_from_stats(x.mean(), x.std(ddof=1), before, y.mean(), y.std(), after).pvalue
            for x, y in pairs
        ]
    p_values = np.column_stack([[result.p_value for result in results], usual])
    covered = [[r.interval[0] <= shift <= r.interval[1]] for r in results if r.interval_measured]
    cells = [shares(p_values <= alpha) for alpha in (ALPHA, 0.01, 0.001)]
    return [name, f"{before}, {gap}, {after}", *cells, shares(covered) if covered else "not claimed"]


def simulated_changes(runs):
    rng = np.random.default_rng(0)
    for correlation, before, gap, after, shift in [
        (0.8, 90, 0, 30, 0),
        (0.95, 60, 2, 2, 0),
        (0, 15, 2, 2, 0),
        (1, 60, 0, 30, 0),
        (0.8, 90, 0, 30, 3),
        (0, 90, 0, 30, 1),
        (0, 60, 2, 2, 5),
        (0, 15, 2, 2, 8),
    ]:
        series = lfilter([1], [1, -correlation], rng.normal(size=(runs, 400)))[:, 200:]
        name = f"AR(1) {correlation}" + (f" + {shift} deviations" if shift else "")
        yield change_row(name, series * np.sqrt(1 - correlation**2 or 1), before, gap, after, shift)


def healthy_series(folder):
    """Every distinct series of a data set, up to its incident's onset."""
    found = {}
    for case in sorted(folder.glob("*/case.json")):
        metrics = pd.read_parquet(case.with_name("metrics.parquet")).sort_values("timestamp")
        healthy = metrics[metrics["timestamp"] < pd.Timestamp(json.loads(case.read_text())["onset"])]
        for name, values in healthy.groupby(["service", "metric"], observed=True)["value"]:
            found[name, values.to_numpy().tobytes()] = values.to_numpy(float)
    return list(found.values())


def false_onsets(runs, data):
    rng = np.random.default_rng(1)
    for folder in sorted(path for path in (data / "incidents").iterdir() if path.is_dir()):
        series = healthy_series(folder)
        longest = int(np.median([len(values) for values in series]))
        for gap, after in [(1, 1), (2, 2), (longest // 10, longest // 4)]:
            before = min(400, longest - gap - after)
            length = before + gap + after
            fitting = [values for values in series if len(values) >= length]
            picked = [fitting[at] for at in rng.integers(len(fitting), size=runs)]
            cut = [values[rng.integers(len(values) - length + 1) :] for values in picked]
            yield change_row(folder.name, cut, before, gap, after)


def changes(runs, data):
    columns = ["Series", "Before, gap, after", "At 0.05", "At 0.01", "At 0.001", "Coverage"]
    table(f"Changes called, ours / a t-test on buckets, {runs:,} runs a row", columns, simulated_changes(runs))
    if data:
        table(f"The same at false onsets in real baselines, {runs:,} runs a row", columns, false_onsets(runs, data))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds incidents/")
    parser.add_argument("--runs", type=int, default=10_000, help="for each cell of the first table; others get fewer")
    parser.add_argument("--quick", dest="runs", action="store_const", const=100, help="100 runs")
    parser.add_argument("--only", choices=["alarms", "power", "large", "units", "rates", "changes"])
    options = parser.parse_args()
    parts = {
        "alarms": lambda: alarms(options.runs),
        "power": lambda: power(options.runs // 20),
        "large": lambda: large(options.runs // 5),
        "units": lambda: units(options.runs // 5),
        "rates": lambda: rates(options.runs // 5),
        "changes": lambda: changes(options.runs // 5, options.data),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
