"""The time of the exact rate tests and the permutation test, beside SciPy's on the same data.

python -m benchmarks.exact_speed [--quick]
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.significance import table
from companions import mean_test, rate_test

SCIPY = {"boschloo": stats.boschloo_exact, "barnard": stats.barnard_exact}
TABLES = [((7, 15), (12, 15)), ((30, 100), (40, 100)), ((300, 999), (350, 999))]
LARGE = [((5000, 500_000), (5300, 500_000)), ((5, 12), (40_000, 999_988)), ((500_000, 10**6), (501_000, 10**6))]


def seconds(call):
    """The best processor time of as many calls as fit in half a second."""
    times = []
    while sum(times) < 0.5:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def side_by_side(ours, theirs):
    mine, other = seconds(ours), seconds(theirs)
    return [f"{1000 * mine:,.1f} ms", f"{1000 * other:,.1f} ms", f"{other / mine:,.1f}"]


def label(*cohorts):
    return " v ".join(f"{present:,}/{total:,}" for present, total in cohorts)


def small_rows(tables):
    for method, theirs in SCIPY.items():
        for (k1, n1), (k2, n2) in tables:
            ours = partial(rate_test, affected=(k1, n1), unaffected=(k2, n2), method=method)
            columns = [[k1, k2], [n1 - k1, n2 - k2]]
            yield [method, label((k1, n1), (k2, n2)), *side_by_side(ours, partial(theirs, columns))]


def large_rows(tables):
    for method in SCIPY:
        for affected, unaffected in tables:
            ours = partial(rate_test, affected=affected, unaffected=unaffected, method=method)
            yield [method, label(affected, unaffected), f"{seconds(ours):.2f} s"]


def peak_megabytes(method, affected, unaffected):
    tracemalloc.start()
    rate_test(affected=affected, unaffected=unaffected, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def welch(x, y, axis):
    return (x.mean(axis) - y.mean(axis)) / np.sqrt(sum(v.var(axis, ddof=1) / v.shape[axis] for v in (x, y)))


def mean_rows(sizes):
    rng = np.random.default_rng(0)
    for m, n in sizes:
        for factor in (1, 5):
            x, y = factor * rng.lognormal(size=m), rng.lognormal(size=n)
            ours = partial(mean_test, affected=x, unaffected=y)
            deals = ours().relabellings
            theirs = partial(stats.permutation_test, (x, y), welch, n_resamples=deals, batch=1000)
            yield [f"{m:,} v {n:,}", f"x {factor}", f"{deals:,}", *side_by_side(ours, theirs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the tables are fixed")
    parser.add_argument("--quick", action="store_true", help="the small inputs only")
    upto = 1 if parser.parse_args().quick else None
    times = ["Ours", "SciPy", "Times faster"]
    table("Exact tests; ours includes the interval and notes", ["Test", "Table", *times], small_rows(TABLES[:upto]))
    table("Tables beyond SciPy's reach", ["Test", "Table", "Ours"], large_rows(LARGE[:upto]))
    table(
        "Peak memory allocated for 1,000,000 units",
        ["Test", "Memory"],
        ([method, f"{peak_megabytes(method, *LARGE[0]):.0f} MB"] for method in SCIPY),
    )
    table(
        "Permutation test, with SciPy given as many relabellings as ours chose",
        ["Sizes", "Slowdown", "Relabellings", *times],
        mean_rows([(8, 200), (10, 10), (30, 30), (150, 1000)][:upto]),
    )


if __name__ == "__main__":
    main()
