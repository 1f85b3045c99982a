import json

import jsonschema
import pytest

from tests.support.answers import ANSWER

ASK = ("likelihood", "ask", "--mechanism", "2.4.1 leaks connections", "--provenance", "Logs", "--observation")


@pytest.mark.parametrize("content", [b"Strongly supports", b"\xff\x00\xfe", b"[" * 100_000, b" " * (1 << 21)], ids=len)
def test_answer_that_is_not_json_is_bad_input(rca, content):
    result = rca("likelihood", "check", "-", input=content)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 2)


@pytest.mark.parametrize("answer", [ANSWER | {"if_true": "p < 0.001 settles it"}, {}, []])
def test_answer_that_leans_on_statistics_or_lacks_parts_fails_the_check(rca, answer):
    result = rca("likelihood", "check", "-", input=json.dumps(answer))
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 2)


def test_observation_with_a_p_value_is_bad_input(rca):
    result = rca(*ASK, "More errors, p=0.01")
    assert (result.exit_code, "p=0.01" in result.stderr) == (2, True)


def test_question_comes_with_a_schema_that_a_good_answer_fits(rca):
    asked = json.loads(rca(*ASK, "More HTTP 503", "--alternative", "A bad host", "--json").stdout)
    jsonschema.validate(ANSWER, asked["answer_schema"])
    assert "> A bad host" in asked["question"]
    assert json.loads(rca(*ASK, "More HTTP 503").stdout.splitlines()[-1]) == asked["answer_schema"]


def test_evidence_is_exploratory_unless_said_otherwise(rca, tmp_path):
    (path := tmp_path / "answer.json").write_text(json.dumps(ANSWER), encoding="utf-8-sig")
    shown = rca("likelihood", "check", path).stdout
    assert "91% to 100%" in shown
    assert "may not raise confidence" in shown
    confirmed = json.loads(rca("likelihood", "check", path, "--confirmatory", "--json").stdout)
    assert confirmed["permitted_use"] == "raise_confidence"
