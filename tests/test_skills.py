import re
import subprocess
import sys
from pathlib import Path

import pytest

from rca_azure.assets import asset_folder
from tests.support.investigator import Investigator

SKILLS = asset_folder("skills")
MAIN = SKILLS / "root-cause-analysis"
RECIPES = re.findall(r"```kql\n(.*?)```", (MAIN / "references" / "recipes.md").read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "skill", ["root-cause-analysis", "statistical-hypothesis-testing", "causal-evidence-likelihood"]
)
def test_skill_is_valid_small_and_its_links_resolve(skill):
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", SKILLS / skill], check=True)
    text = (SKILLS / skill / "SKILL.md").read_text()

    assert len(text.encode()) <= 8000
    assert [link for link in re.findall(r"\]\((.+?)\)", text) if not (SKILLS / skill / link).is_file()] == []


def test_every_recipe_passes_the_guard_and_runs_on_the_embedded_engine():
    agent = Investigator()
    for recipe in RECIPES:
        agent.query(recipe)

    statuses = [(call.decision, call.status) for call in agent.state.calls]
    assert len(statuses) == len(RECIPES) >= 6
    assert sorted(statuses) == [("auto", "complete")] * (len(RECIPES) - 1) + [
        ("auto", "empty")
    ]  # Nothing is throttled.
