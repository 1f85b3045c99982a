"""The exact tests by their definitions: every table ranked in rational arithmetic, and a dense search over rates."""

from fractions import Fraction
from functools import cache
from math import comb

import numpy as np


def barnard(k1, n1, k2, n2):
    def squared_score(a, b):
        spread = (a + b) * (n1 + n2 - a - b)
        return Fraction((a * n2 - b * n1) ** 2, spread) if spread else 0

    return _peak(n1, n2, lambda a, b: squared_score(a, b) >= squared_score(k1, k2))


def boschloo(k1, n1, k2, n2):
    return min(1, 2 * _one_sided(k1, n1, k2, n2), 2 * _one_sided(k2, n2, k1, n1))


def _one_sided(k1, n1, k2, n2):
    @cache
    def fisher(a, b):
        ways = sum(comb(n1, a + moved) * comb(n2, b - moved) for moved in range(b + 1))
        return Fraction(ways, comb(n1 + n2, a + b))

    return _peak(n1, n2, lambda a, b: fisher(a, b) <= fisher(k1, k2))


def _peak(n1, n2, is_extreme):
    ways = np.zeros(n1 + n2 + 1)
    for a in range(n1 + 1):
        for b in range(n2 + 1):
            ways[a + b] += comb(n1, a) * comb(n2, b) * float(is_extreme(a, b))
    rates, totals = np.sin(np.linspace(0, np.pi / 2, 3001))[:, None] ** 2, np.arange(n1 + n2 + 1)
    return (rates**totals * (1 - rates) ** totals[::-1] @ ways).max()
