"""Ways to deal pooled values into two cohorts. A deal is a column: the smaller cohort's sum and sum of squares."""

import math
from collections.abc import Callable

import numpy as np

from companions._arrays import Floats, Integers
from companions._sample import SPELLED_OUT_UP_TO

Dealer = Callable[[int], Floats]
"""Makes that many random deals."""

_DEALT_SINGLY_UP_TO = 100
_VALUES_AT_ONCE = 1 << 17
_LARGEST_URN = 10**9  # NumPy's limit for drawing without replacement


def every_deal(pool: Floats, size: int) -> Floats:
    powers = np.array([pool, pool**2])
    sums = powers
    for k in range(2, size + 1):
        # In this order, the subsets of the first j values are the first comb(j, k - 1) columns.
        ends = range(k - 1, len(pool) - size + k)
        sums = np.concatenate([sums[:, : math.comb(j, k - 1)] + powers[:, j : j + 1] for j in ends], axis=1)
    return sums


def random_dealer(values: Floats, counts: Integers, size: int, rng: np.random.Generator) -> Dealer:
    """``values`` are standardised and ascending."""
    return (_single_values if size <= _DEALT_SINGLY_UP_TO else _strata)(values, counts, size, rng)


def _single_values(values: Floats, counts: Integers, size: int, rng: np.random.Generator) -> Dealer:
    ends = np.cumsum(counts)
    units = int(ends[-1])
    deck = np.repeat(values, counts) if units <= SPELLED_OUT_UP_TO else None

    def hands(wanted: int) -> Floats:
        wanted = min(wanted, _VALUES_AT_ONCE // size)
        if deck is not None and units <= _VALUES_AT_ONCE:
            # One shuffle is cut into as many hands as it holds, each of them a uniformly random subset.
            decks = np.tile(deck, (math.ceil(wanted / (units // size)), 1))
            return rng.permuted(decks, axis=1, out=decks)[:, : units - units % size].reshape(-1, size)[:wanted]
        # A hand is under a thousandth of this pool, so drawing with replacement changes next to nothing.
        drawn = rng.integers(units, size=(wanted, size))
        return values[np.searchsorted(ends, drawn, side="right")] if deck is None else deck[drawn]

    def deal(wanted: int) -> Floats:
        sums = []
        while wanted:
            dealt = hands(wanted)
            sums.append(np.array([dealt @ np.ones(size), np.einsum("ij,ij->i", dealt, dealt)]))
            wanted -= len(dealt)
        return np.concatenate(sums, axis=1)

    return deal


def _strata(values: Floats, counts: Integers, size: int, rng: np.random.Generator) -> Dealer:
    """Deals in a time that does not grow with the cohorts.

    The pool is cut into narrow strata. How many a hand takes from each is drawn exactly, which carries the skew and the
    outliers; only the little variation left within the strata is drawn as normal.
    """
    ends = np.cumsum(counts)
    quartiles = np.searchsorted(ends, ends[-1] * np.array([0.25, 0.5, 0.75]))
    by_value = np.searchsorted(values, np.sinh(np.arange(-11, 11, 0.6)))
    starts = np.unique(np.concatenate([[0], quartiles, by_value[by_value < len(values)]]))
    sizes = np.add.reduceat(counts, starts)
    means = np.add.reduceat(values * counts, starts) / sizes
    squares = np.square(values - np.repeat(means, np.diff(starts, append=len(values))))
    variances = np.add.reduceat(squares * counts, starts) / sizes
    # Within a stratum a square moves by twice the mean for each unit that the value moves.
    scatter = np.array([variances, 2 * means * variances]).T * (sizes / np.maximum(sizes - 1, 1))[:, np.newaxis]

    def deal(wanted: int) -> Floats:
        if ends[-1] < _LARGEST_URN:
            taken = rng.multivariate_hypergeometric(sizes, size, wanted).astype(float)
        else:
            taken = rng.multinomial(size, sizes / ends[-1], wanted).astype(float)
        variance, covariance = (np.maximum(taken * (1 - taken / sizes), 0) @ scatter).T
        noise = rng.standard_normal(wanted) / np.sqrt(np.maximum(variance, 1e-300))
        return np.array([taken @ means + noise * variance, taken @ (means**2 + variances) + noise * covariance])

    return deal
