import pytest
from statsmodels.stats.multitest import multipletests

from companions import CompanionsError, holm


@pytest.mark.parametrize("p_value", [-0.1, 1.1, float("inf"), "small"])
def test_what_is_not_a_probability_is_refused(p_value):
    with pytest.raises(CompanionsError):
        holm([0.5, p_value])


def test_rule_22_tests_without_a_result_count_towards_the_family():
    assert holm([None, 0.01, float("nan")]) == [1, 0.03, 1]


def test_adjusted_p_values_are_those_of_statsmodels():
    family = [0.04, 0.01, 0.6, 0.01, 0.011, 0, 0.03, 0.7, 0.2]
    assert holm(family) == pytest.approx(multipletests(family, method="holm")[1])
