"""Did a mean differ between two cohorts of independent units?"""

import numpy as np
from numpy.typing import ArrayLike

from companions._outcome import Frozen


class MeanResult(Frozen):
    method: str
    p_value: float
    difference: float


def mean_test(*, affected: ArrayLike, unaffected: ArrayLike, method: str = "welch") -> MeanResult:
    from scipy.special import stdtr

    x, y = np.sort(np.asarray(affected, float)), np.sort(np.asarray(unaffected, float))
    difference = x.mean() - y.mean()
    if min(len(x), len(y)) < 2:
        return MeanResult(method="welch", p_value=1, difference=difference)
    a, b = x.var(ddof=1) / len(x), y.var(ddof=1) / len(y)
    if a + b == 0:
        return MeanResult(method="welch", p_value=float(difference == 0), difference=difference)
    df = (a + b) ** 2 / (a**2 / (len(x) - 1) + b**2 / (len(y) - 1))
    return MeanResult(method="welch", p_value=2 * stdtr(df, -abs(difference) / (a + b) ** 0.5), difference=difference)
