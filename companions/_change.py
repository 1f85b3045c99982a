"""Did a series of time buckets change after an onset?"""

import numpy as np
from numpy.typing import ArrayLike

from companions._outcome import Frozen


class ChangeResult(Frozen):
    method: str
    p_value: float
    difference: float


def change_test(*, before: ArrayLike, after: ArrayLike) -> ChangeResult:
    from scipy.special import stdtr

    x, y = np.asarray(before, float), np.asarray(after, float)
    difference = y.mean() - x.mean()
    spread = max(x.std(), y.std() / len(y) ** 0.5, 1e-9 * abs(difference), 1e-300)
    return ChangeResult(method="change", p_value=2 * stdtr(4, -abs(difference) / spread), difference=difference)
