"""The peak over all rates of a binomial mixture, bounded from above by branch and bound.

With ``theta`` the rate's logit, ``f = G(theta) / exp(psi(theta))``, where ``log G`` is convex (a log-sum-exp) and
``psi''`` is the binomial variance. So between two points ``w`` apart, ``f`` is at most the larger end times
``exp(variance * w**2 / 8)``. The same holds for the part of ``f`` above the lowest coefficient nearby, which makes the
bound tight where ``f`` is nearly flat, as it is for large tables.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from companions._arrays import Floats, log_binomials

_CUTS = np.linspace(0, 1, 5)
_TERMS_AT_ONCE = 1 << 16
# Bernstein's inequality leaves under 2 * exp(-_DEPTH) of a binomial outside the terms that are summed.
_DEPTH = 25


def supremum(coefficients: Floats) -> float:
    """The largest ``sum(c[s] * binomial_pmf(s, N, rate))``: never below it, and at most 0.07% above.

    The coefficients are probabilities, of which the first and the last are 0.
    """
    units = len(coefficients) - 1
    slack = 1e-6 if units <= 10_000 else 5e-4
    mixture = _Mixture(np.maximum(coefficients, 0))
    # Every term rises below a rate of 1/N and falls above 1 - 1/N. Even steps in this angle are one deviation each.
    edge = math.asin(units**-0.5)
    angles = np.linspace(edge, math.pi / 2 - edge, math.ceil(math.pi * math.sqrt(units)))
    logits = 2 * np.log(np.tan(angles))[np.newaxis]
    best = 0.0
    while logits.size:
        values, floors = mixture.at(logits)
        best = max(best, float(values.max()))
        low, high = logits[:, :-1], logits[:, 1:]
        floor = np.minimum(floors[:, :-1], floors[:, 1:])
        growth = np.exp(_variance(units, np.clip(0, low, high)) * (high - low) ** 2 / 8)
        bounds = floor + (np.maximum(values[:, :-1], values[:, 1:]) - floor) * growth
        unsettled = bounds > best * (1 + slack)
        logits = low[unsettled, np.newaxis] + (high - low)[unsettled, np.newaxis] * _CUTS
    return best * (1 + 1.3 * slack)  # the extra covers rounding and the terms left out


def _variance(units: int, logits: Floats) -> Floats:
    variances: Floats = units / (2 + 2 * np.cosh(logits))
    return variances


class _Mixture:
    def __init__(self, coefficients: Floats) -> None:
        self.units = len(coefficients) - 1
        self.terms = np.array([coefficients, log_binomials(self.units)])

    def at(self, logits: Floats) -> tuple[Floats, Floats]:
        """The mixture at each logit, and the lowest coefficient that had a part in it."""
        flat = logits.ravel()
        reaches = np.sqrt(2 * _DEPTH * _variance(self.units, flat)) + 2 * _DEPTH / 3 + 1
        step = max(1, _TERMS_AT_ONCE // int(2 * reaches.max()))
        parts = [self._sum(flat[i : i + step], int(reaches[i : i + step].max()) + 1) for i in range(0, flat.size, step)]
        values, floors = np.concatenate(parts, axis=1)
        return values.reshape(logits.shape), floors.reshape(logits.shape)

    def _sum(self, logits: Floats, reach: int) -> Floats:
        width = min(2 * reach + 1, self.units + 1)
        starts = np.clip(self.units / (1 + np.exp(-logits)) - reach, 0, self.units + 1 - width).astype(np.intp)
        coefficients, logs = sliding_window_view(self.terms, width, axis=1)[:, starts]
        logs += np.outer(logits, np.arange(width))
        logs += (starts * logits - self.units * np.logaddexp(0, logits))[:, np.newaxis]
        return np.array([np.vecdot(coefficients, np.exp(logs, out=logs)), coefficients.min(axis=1)])
