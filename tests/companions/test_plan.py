import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from companions import CompanionsError
from companions.plan import plan_schema, read_plan

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas" / "plan.schema.json"
PLAN = "cohort: version\naffected: 2.10\ncontrol: [2.1, no]\nunit: host\nbucket:\ntests:\n  - {rate: failed}\n"


def plan_from(tmp_path, text, name="plan.yaml"):
    (tmp_path / name).write_text(text)
    return read_plan(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAN + "alhpa: 0.01\n", "alhpa: Extra inputs"),
        (PLAN + "tests:\n  - {mean: ms}\n", "tests is given twice"),
        (PLAN + "alpha: 5\n", "alpha: Input should be less than 1"),
        (PLAN + "each_row: true\n", "takes the place of"),
        (PLAN.replace("unit: host\n", ""), "say what is independent"),
        (PLAN.replace("affected: 2.10\n", ""), "go together"),
        (PLAN.replace("failed", "failed, mean: ms"), "tests.0: give either rate or mean"),
        (PLAN.replace("failed", "failed, method: welch"), "boschloo or barnard"),
        (PLAN + "where: [\n", "Cannot read the plan"),
        ("- " * 2000, "Cannot read the plan"),
        ("#" * 1_000_001, "limit of 1,000,000 bytes"),
    ],
    ids=range(11),
)
def test_faulty_plan_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(CompanionsError, match=cause):
        plan_from(tmp_path, text)


def test_values_are_read_as_written_in_yaml_and_json(tmp_path):
    plan = plan_from(tmp_path, PLAN)
    assert (plan.affected, plan.control, plan.bucket) == (["2.10"], ["2.1", "no"], None)
    text = '{"cohort": "v", "affected": 2.10, "control": [true], "each_row": true, "tests": [{"mean": "x"}]}'
    plan = plan_from(tmp_path, text, "plan.json")
    assert (plan.affected, plan.control, plan.each_row) == (["2.10"], ["true"], True)


def test_published_schema_is_current():
    """To renew it: python -m companions.plan > docs/schemas/plan.schema.json"""
    assert json.loads(PUBLISHED.read_text()) == plan_schema()


def test_published_schema_takes_a_plan_and_refuses_a_typo():
    validator = jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text()))
    assert validator.is_valid(yaml.safe_load(PLAN))
    assert not validator.is_valid(yaml.safe_load(PLAN + "alhpa: 0.01\n"))
