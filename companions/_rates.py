"""Did a rate differ between two cohorts of independent units?"""

from companions._outcome import Frozen


class RateResult(Frozen):
    method: str
    p_value: float
    difference: float


def rate_test(*, affected: tuple[int, int], unaffected: tuple[int, int], method: str = "boschloo") -> RateResult:
    from scipy import stats

    (k1, n1), (k2, n2) = affected, unaffected
    table = [[k1, k2], [n1 - k1, n2 - k2]]
    if n1 + n2 > 400:
        method, test = "fisher", stats.fisher_exact
    else:
        test = stats.boschloo_exact if method == "boschloo" else stats.barnard_exact
    return RateResult(method=method, p_value=min(1.0, test(table).pvalue), difference=k1 / n1 - k2 / n2)
