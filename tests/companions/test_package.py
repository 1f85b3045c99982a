import doctest
import subprocess
import sys

import pytest

import companions


def loaded_by(code):
    script = f"import sys, companions\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_likelihood_needs_no_numerical_library():
    assert not loaded_by("companions.Answer, companions.Outcome, companions.holm") & {"numpy", "pandas", "scipy"}


def test_the_tests_load_only_the_light_part_of_scipy():
    assert not loaded_by("companions.analyse") & {"scipy.stats", "statsmodels", "pandas"}


@pytest.mark.parametrize("name", ["rate_test", "mean_test", "change_test", "holm", "likelihood_question"])
def test_docstring_example_holds(name):
    result = doctest.testmod(sys.modules[getattr(companions, name).__module__])
    assert (result.failed, result.attempted > 0) == (0, True)
