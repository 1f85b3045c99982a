import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from companions import CompanionsError, rate_test
from companions._supremum import supremum
from tests.support import exact_oracle

METHODS = ["boschloo", "barnard"]


def cohorts(largest):
    return st.integers(1, largest).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total)))


@pytest.mark.parametrize(
    "cohort",
    [(8, 7), (-1, 7), (0, 0), (1.5, 7), (1, float("inf")), (float("nan"), 3), (1, 10**30), (1, 2, 3), "7/15", None],
)
def test_what_is_not_a_count_out_of_a_total_is_refused(cohort):
    with pytest.raises(CompanionsError, match="affected cohort"):
        rate_test(affected=cohort, unaffected=(1, 5))


@pytest.mark.parametrize("option", [{"method": "fisher"}, {"alpha": 0}, {"alpha": 5}, {"alpha": float("nan")}])
def test_unknown_method_or_impossible_threshold_is_refused(option):
    with pytest.raises(CompanionsError):
        rate_test(affected=(1, 5), unaffected=(1, 5), **option)


def test_past_the_size_limit_barnard_refuses_and_boschloo_gives_a_labelled_bound():
    large = {"affected": (5300, 1_000_000), "unaffected": (20_000, 4_000_000)}
    with pytest.raises(CompanionsError, match="2,000,000"):
        rate_test(**large, method="barnard")
    result = rate_test(**large)
    assert result.upper_bound
    assert "upper bound" in result.notes[0]
    assert result.p_value == pytest.approx(2 * stats.hypergeom.sf(5299, 5_000_000, 1_000_000, 25_300), rel=1e-5)


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(affected=cohorts(14), unaffected=cohorts(40))
@example(affected=(7, 15), unaffected=(12, 15))  # equal sizes tie every table with its mirror image
@example(affected=(6, 10), unaffected=(24, 40))  # equal rates, where the second side is the smaller
def test_p_value_is_never_below_the_supremum_and_within_a_thousandth_of_it(method, affected, unaffected):
    truth = getattr(exact_oracle, method)(*affected, *unaffected)
    p_value = rate_test(affected=affected, unaffected=unaffected, method=method).p_value
    assert truth * (1 - 1e-13) <= p_value <= truth * 1.001


@pytest.mark.parametrize("method", METHODS)
def test_reference_tables_are_matched(shared_data, method):
    for line in (shared_data / "statistics" / "two-by-two.jsonl").read_text().splitlines():
        case = json.loads(line)
        p_value = rate_test(affected=case["affected"], unaffected=case["unaffected"], method=method).p_value
        assert 1 - 1e-7 <= p_value / case[method] <= 1.001, case


def test_peak_of_a_large_ragged_mixture_is_bounded_closely():
    coefficients = np.pad(np.random.default_rng(0).uniform(0.9, 1, 19_999), 200)
    rates = np.sin(np.linspace(0.05, np.pi / 2 - 0.05, 4001))[:, None] ** 2
    units = len(coefficients) - 1
    totals = np.clip(np.rint(rates * units).astype(int) + np.arange(-450, 451), 0, units)
    truth = (coefficients[totals] * stats.binom.pmf(totals, units, rates)).sum(axis=1).max()
    assert truth <= supremum(coefficients) <= truth * 1.001


def test_large_table_is_exact_and_just_under_fishers_bound():
    result = rate_test(affected=(1100, 100_000), unaffected=(1000, 100_000))
    fisher = 2 * stats.hypergeom.sf(1099, 200_000, 100_000, 2100)
    assert not result.upper_bound
    assert 0.98 * fisher < result.p_value < fisher


@pytest.mark.parametrize("method", METHODS)
def test_p_value_too_small_for_a_float_is_a_labelled_bound(method):
    result = rate_test(affected=(5000, 5000), unaffected=(0, 5000), method=method)
    assert (result.p_value, result.upper_bound) == (1e-280, True)


@pytest.mark.parametrize("counts", [(7, 15, 12, 15), (0, 9, 3, 400), (20, 20, 0, 4)])
def test_interval_is_the_score_interval_of_statsmodels(counts):
    interval = rate_test(affected=counts[:2], unaffected=np.array(counts[2:]), alpha=0.01).interval
    assert interval == pytest.approx(confint_proportions_2indep(*counts, method="newcomb", alpha=0.01))


def test_small_sparse_and_extreme_cohorts_are_flagged():
    assert rate_test(affected=(4, 4), unaffected=(9, 90)).flags == ("small_cohort", "sparse_cells", "rate_at_limit")
    assert rate_test(affected=(2, 40), unaffected=(9, 90)).flags == ("sparse_cells",)
    assert rate_test(affected=(20, 40), unaffected=(9, 90)).flags == ()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n1", "n2"), [(1, 1), (2, 4), (3, 3), (1, 30), (5, 2)])
def test_smallest_p_is_that_of_all_against_none(method, n1, n2):
    result = rate_test(affected=(0, n1), unaffected=(0, n2), method=method)
    assert result.smallest_p == pytest.approx(getattr(exact_oracle, method)(n1, n1, 0, n2), rel=1e-3)


def test_rule_20_design_too_small_for_its_threshold_says_what_would_work():
    result = rate_test(affected=(2, 2), unaffected=(0, 2))
    assert result.detectable_effect is None
    assert "no result could reach 0.05. Use 3 units a cohort" in result.notes[-1]


@pytest.mark.parametrize("n", [200, 20_000])
def test_result_that_is_not_significant_states_the_effect_that_would_have_been(n):
    control = (n // 10, n)
    shown = n * rate_test(affected=control, unaffected=control).detectable_effect
    assert rate_test(affected=(n // 10 + round(1.03 * shown), n), unaffected=control).p_value <= 0.05
    assert rate_test(affected=(n // 10 + round(0.85 * shown), n), unaffected=control).p_value > 0.05
