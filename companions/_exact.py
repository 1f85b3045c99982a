"""Boschloo's and Barnard's unconditional tests of a 2x2 table, in time linear in the number of units.

Given the total ``s`` of successes, the affected cohort's share of them is hypergeometric whatever the common rate, and
the tables at least as extreme as the observed one are a tail of that distribution. The start of the tail moves by 0 or
1 as ``s`` grows, so each tail follows from the one before. The p-value is the peak of their binomial mixture.
"""

import math
from array import array
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from companions._arrays import SMALLEST_P, Floats, log_binomials
from companions._supremum import supremum


class Counts(NamedTuple):
    """``k1`` successes among ``n1`` units, against ``k2`` among ``n2``."""

    k1: int
    n1: int
    k2: int
    n2: int

    def higher_first(self) -> "Counts":
        return self if self.k1 * self.n2 >= self.k2 * self.n1 else self.swapped()

    def swapped(self) -> "Counts":
        return Counts(self.k2, self.n2, self.k1, self.n1)


def boschloo(counts: Counts) -> float:
    """Twice the smaller one-sided p-value, with tables ranked by Fisher's one-sided p-value (Boschloo 1970)."""
    counts = counts.higher_first()
    smaller = _one_sided_boschloo(counts)
    if smaller > 0.4:  # only with rates this close can the other side be the smaller
        smaller = min(smaller, _one_sided_boschloo(counts.swapped()))
    return min(1.0, max(2 * smaller, SMALLEST_P))


def barnard(counts: Counts) -> float:
    """The p-value with tables ranked by the absolute pooled score statistic (Barnard 1947; Suissa and Shuster 1985)."""
    k1, n1, k2, n2 = counts = counts.higher_first()
    if k1 * n2 == k2 * n1:
        return 1.0
    tails = _tails_beyond(_last_ordinary_scores(counts), n1, n2)
    # Exchanging successes and failures turns the upper tail at s into the lower tail at N - s.
    return min(1.0, max(supremum(tails + tails[::-1]), SMALLEST_P))


def boschloo_bound(counts: Counts) -> float:
    """Twice Fisher's smaller one-sided p-value, which Boschloo's never exceeds."""
    counts = counts.higher_first()
    return min(1.0, max(2 * _fisher(counts), SMALLEST_P))


def _fisher(counts: Counts) -> float:
    """The chance of ``k1`` or more in the first cohort given the total, plus what rounding may have taken from it."""
    k1, n1, k2, n2 = counts
    if k1 == 0 or k2 == n2:
        return 1.0
    units, total = n1 + n2, k1 + k2
    # Terms past twelve deviations from the mean add nothing that a float could hold.
    reach = max(0, total * n1 // units - k1) + 6 * math.isqrt(min(n1, n2, total, units - total)) + 50
    moved = np.arange(min(n1 - k1, k2, reach) + 1.0)
    cells = np.array([k1 + moved, n1 - k1 - moved, k2 - moved, n2 - k2 + moved])
    margins = gammaln(np.array([n1, n2, total, units - total]) + 1.0).sum() - gammaln(units + 1.0)
    rounding = 4e-15 * units * math.log(units)
    return float(np.exp(margins - gammaln(cells + 1).sum(axis=0)).sum()) * (1 + rounding)


def _one_sided_boschloo(counts: Counts) -> float:
    limit = _fisher(counts)  # its allowance for rounding keeps tied tables in the region
    if not SMALLEST_P / 2 < limit < 1 - 1e-9:
        return min(limit, 1.0)
    return min(limit, supremum(_tails_up_to(limit, counts.n1, counts.n2)))


def _tails_up_to(limit: float, n1: float, n2: float) -> Floats:
    """For each total, the largest hypergeometric upper tail that does not exceed ``limit``.

    Walks along the region's edge. ``(a, b)`` is the last table outside it and ``mass`` that table's probability.
    """
    a = b = tail = 0.0
    mass, left = 1.0, float(n1 + n2)
    tails = array("d", [0.0])
    while left:
        entering = mass * (n1 - a) / left
        if tail + entering <= limit:
            tail += entering
            mass *= (n2 - b) * (a + b + 1.0) / ((b + 1.0) * left)
            b += 1.0
        else:
            a += 1.0
            leaving = entering * b / a
            tail -= leaving
            mass = entering + leaving
        tails.append(tail)
        left -= 1.0
    return np.frombuffer(tails)


def _last_ordinary_scores(counts: Counts) -> Floats:
    """For each total, the most successes in the first cohort whose score statistic is below the observed one."""
    k1, n1, k2, n2 = counts
    units = n1 + n2
    excess, spread = k1 * n2 - k2 * n1, (k1 + k2) * (units - k1 - k2)
    totals = np.arange(units + 1.0)
    edge = (totals * n1 + excess * np.sqrt(totals * (units - totals) / spread)) / units
    last = np.ceil(edge) - 1
    for s in np.flatnonzero(np.abs(edge - np.rint(edge)) < 1e-6).tolist():  # too close for floats: integers decide
        a = round(edge[s])
        lead = a * units - s * n1
        last[s] = a - (lead > 0 and lead**2 * spread >= excess**2 * s * (units - s))
    return np.asarray(np.minimum(last, np.minimum(totals, n1)))


def _tails_beyond(last: Floats, n1: int, n2: int) -> Floats:
    """For each total, the chance that the first cohort has more than ``last`` successes: the same walk, vectorised."""
    a = last[:-1].astype(np.intp)
    b = np.arange(n1 + n2) - a
    mass = np.exp(log_binomials(n1)[a] + log_binomials(n2)[b] - log_binomials(n1 + n2)[:-1])
    entering = mass * (n1 - a) / (n1 + n2 - a - b)
    return np.cumulative_sum(np.where(np.diff(last), -entering * b / (a + 1), entering), include_initial=True)
