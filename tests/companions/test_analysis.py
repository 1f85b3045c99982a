import numpy as np
import pandas as pd
import pytest

from companions import CompanionsError, Outcome, analyse, analyse_change, change_test, mean_test, rate_test

NOISE = np.random.default_rng(0).normal(size=(2, 40))


def units(affected, control, **columns):
    """A per-unit table from each cohort's values."""
    table = pd.DataFrame({"affected": [True] * len(affected) + [False] * len(control), "value": [*affected, *control]})
    table = table.assign(**{"unit": "", "units": 1, "rows": 1, "weight": 1.0, "missing": 0} | columns)
    return table.assign(total=table["value"] * table["weight"])


def buckets(affected, control=(), *, onset, minutes=None):
    """A per-bucket table from each cohort's series."""
    minutes = list(minutes or range(len(affected)))
    lines = [
        (pd.Timestamp("2025-01-01", tz="UTC") + pd.Timedelta(minutes=minutes[at]), at >= onset, side, 4, 4.0, 4 * value)
        for side, series in ((True, affected), (False, control))
        for at, value in enumerate(series)
        if value is not None
    ]
    return pd.DataFrame(lines, columns=["bucket", "after", "affected", "rows", "weight", "total"])


def assert_blocked(outcome, reason):
    assert reason in outcome.reason
    assert outcome == Outcome(status="Blocked", reason=outcome.reason)


def test_rule_20_unit_in_both_cohorts_blocks_the_test():
    assert_blocked(analyse(units([1, 2], [3, 4], unit=["a", "b", "b", "c"]), "mean"), "both cohorts, such as 'b'")


def test_rule_20_empty_cohort_blocks_the_test():
    assert_blocked(analyse(units([], [3, 4]), "mean"), "affected cohort is empty")
    assert_blocked(analyse(units([1], [0], rows=[1, 0], weight=[1.0, 0]), "rate"), "control cohort has no values")
    assert_blocked(analyse_change(buckets([1, 2, 3], onset=3)), "No bucket after")
    assert_blocked(analyse_change(buckets([1, 2, 3], [None, None, 1], onset=2)), "No bucket before")


def test_value_or_weight_that_makes_no_sense_blocks_the_test():
    assert_blocked(analyse(units([1, np.inf], [3, 4]), "mean"), "not finite")
    assert_blocked(analyse(units([1, 2], [3, 4], weight=[1, -1, 1, 1]), "mean"), "weight is negative")
    assert_blocked(analyse_change(buckets([1, np.nan, 3], onset=2)), "not finite")


def test_malformed_table_or_method_of_another_test_is_refused():
    with pytest.raises(CompanionsError, match="lacks weight"):
        analyse(units([1], [2]).drop(columns="weight"), "mean")
    with pytest.raises(CompanionsError, match="several lines"):
        analyse(units([1, 2], [3], unit=["a", "a", "b"]), "mean")
    with pytest.raises(CompanionsError, match="permutation or welch"):
        analyse(units([1], [2]), "mean", method="barnard")


def test_grouped_single_rows_get_the_exact_test():
    outcome = analyse(units([1, 0], [1, 0], units=[5, 7, 40, 1160], missing=[0, 0, 3, 0]), "rate")
    assert outcome.p_value == rate_test(affected=(5, 12), unaffected=(40, 1200)).p_value
    assert (outcome.direction, outcome.affected_units, outcome.control_units) == ("higher", 12, 1200)
    assert outcome.effect == pytest.approx(5 / 12 - 40 / 1200)
    assert "Left out: 3 rows without a value." in outcome.notes


def test_units_of_many_rows_count_once_and_their_proportions_get_the_mean_test():
    x, y, rows = [0.5, 0.4, 0.9, 0.6], [0.1, 0.2, 0.0, 0.1], [10, 10, 5000, 10, 10, 10, 10, 10]
    outcome = analyse(units(x, y, unit=list("abcdefgh"), rows=rows, weight=rows), "rate")
    assert outcome.p_value == mean_test(affected=x, unaffected=y).p_value
    assert (outcome.affected_units, outcome.affected_value) == (4, pytest.approx(0.6))
    assert "5,070 rows were reduced" in outcome.notes[0]
    assert -1 <= outcome.interval[0] <= outcome.interval[1] <= 1


@pytest.mark.parametrize("kind", ["rate", "mean"])
def test_sampling_weights_never_inflate_the_sample_size(kind):
    plain = analyse(units([1, 0], [1, 0], units=[7, 8, 12, 3]), kind)
    assert analyse(units([1, 0], [1, 0], units=[7, 8, 12, 3], weight=[100.0, 100, 5, 5]), kind) == plain


@pytest.mark.parametrize("kind", ["rate", "mean"])
def test_keeping_every_failure_of_one_cohort_and_a_tenth_of_its_successes_is_no_difference(kind):
    outcome = analyse(units([1, 0], [1, 0], units=[100, 90, 100, 900], weight=[1.0, 10, 1, 1]), kind)
    assert (outcome.affected_value, outcome.control_value) == pytest.approx((0.1, 0.1))
    assert outcome.p_value > 0.5
    assert (outcome.affected_units, outcome.interval_measured) == (190, False)


def test_billions_of_grouped_rows_are_tested_without_spelling_them_out():
    table = units([1, 900], [1, 900], units=[200, 9, 3 * 10**9, 10**7])
    assert analyse(table, "mean").p_value < 0.001
    assert analyse(table.assign(total=table["total"] // 900), "rate").p_value < 0.001


@pytest.mark.parametrize("weight", [1.0, np.tile([1.0, 3, 7, 2], 20)])
def test_outcome_is_independent_of_row_order_and_survives_json(weight):
    table = units(*np.exp(NOISE), weight=weight)
    outcome = analyse(table, "mean")
    assert analyse(table.sample(frac=1, random_state=1), "mean") == outcome
    assert Outcome.model_validate_json(outcome.model_dump_json()) == outcome


def test_rule_19_change_that_the_controls_share_is_no_change():
    step = 50.0 * (np.arange(40) >= 30)
    assert analyse_change(buckets(NOISE[0] + step, onset=30)).p_value < 0.001
    assert analyse_change(buckets(NOISE[0] + step, NOISE[1] + step, onset=30)).p_value > 0.05


def test_rule_19_persistent_difference_is_no_change_but_a_new_one_is():
    assert analyse_change(buckets(NOISE[0] + 50, NOISE[1], onset=30)).p_value > 0.05
    outcome = analyse_change(buckets(NOISE[0] + 50 + 20 * (np.arange(40) >= 30), NOISE[1], onset=30))
    assert outcome.p_value < 0.001
    assert (outcome.direction, outcome.affected_units, outcome.control_units) == ("higher", 10, 30)
    assert outcome.detail["affected_levels"] == pytest.approx([50, 70], abs=1)


def test_change_that_comes_from_the_controls_is_pointed_out():
    outcome = analyse_change(buckets(NOISE[0], NOISE[1] - 20 * (np.arange(40) >= 30), onset=30))
    assert "The controls moved more than the affected did." in outcome.notes


def test_only_buckets_with_both_cohorts_count():
    assert analyse_change(buckets(NOISE[0], [None] * 5 + list(NOISE[1, 5:]), onset=30)).control_units == 25


def test_gap_and_order_come_from_the_times():
    walk = NOISE[0].cumsum() + 5 * (np.arange(40) >= 38)
    table = buckets(walk, onset=38, minutes=[5 * step for step in [*range(38), 100, 101]])
    outcome = analyse_change(table.sample(frac=1, random_state=1))
    assert outcome.p_value == pytest.approx(change_test(before=walk[:38], after=walk[38:], gap=62).p_value)
    assert outcome.p_value != pytest.approx(change_test(before=walk[:38], after=walk[38:]).p_value)
