"""The manual cannot go stale: its commands run, its links resolve, and its reference page is generated."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from rca_azure.cli.main import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(group=cli, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [(*path, name)]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, tmp_path):
    shell = "".join(code for language, code in blocks(page) if language == "sh")
    python = "".join(code for language, code in blocks(page) if language == "python")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    (folder := tmp_path / "work").mkdir()
    for command in (["bash", "-euo", "pipefail", "-c", shell], [sys.executable, "-c", python]):
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-3000:] + run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_resolve(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_tool_reference_is_current(rca):
    assert (ROOT / "docs" / "tools.md").read_text() == rca("call", "--reference").stdout


@pytest.mark.parametrize("command", list(commands()), ids=" ".join)
def test_every_command_has_help_with_an_example(rca, command):
    assert f"rca-azure {' '.join(command)}" in rca(*command, "--help").stdout.partition("Example")[2]
