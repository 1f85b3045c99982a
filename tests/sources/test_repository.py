from datetime import UTC, datetime

import pytest

from rca_azure.config import Config
from rca_azure.errors import InputError, RefusedError
from rca_azure.policy.redaction import Redactor, is_pseudonym
from rca_azure.sources import git as git_module
from rca_azure.sources.repository import MAX_LINES, Repository, open_repository
from rca_azure.times import Window
from tests.support.redaction_cases import SETTINGS
from tests.support.repositories import commit, git

KEY_LINE = "MIIEvQIBADANBgkq" * 4


@pytest.fixture
def clone(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    git(folder, "init")
    commit(folder, "Add the pool", {"pool.py": "import db\nSIZE = 50\n"}, at="2026-03-01T09:00:00Z")
    commit(
        folder,
        "Shrink the pool\n\nCo-authored-by: Second Committer <second@example.com>",
        {"pool.py": "import db\nSIZE = 5\n"},
    )
    return folder


def opened(folder):
    return Repository("shop", folder, Redactor(b"key"))


def everything(repository):
    reads = repository.log(), repository.show(), repository.show(path="pool.py"), repository.blame("pool.py")
    return [*reads, repository.diff("HEAD~1"), repository.grep("size")]


@pytest.mark.parametrize("revision", ["--output=x", "HEAD:pool.py", "a..b", "HEAD; id", ":/pool", "@{1}", ""])
def test_a_revision_cannot_be_an_option_or_anything_but_a_commit(clone, revision):
    with pytest.raises(RefusedError, match="not a plain revision"):
        opened(clone).show(revision)


@pytest.mark.parametrize("path", ["../outside.txt", "/outside.txt", "a/../../outside.txt"])
def test_a_path_outside_the_repository_is_refused(clone, path):
    with pytest.raises(RefusedError, match="not inside"):
        opened(clone).blame(path)


def test_a_link_is_shown_and_not_followed(clone):
    (clone.parent / "outside.txt").write_text("kept elsewhere")
    (clone / "link").symlink_to("../outside.txt")
    commit(clone, "Link", {})
    assert opened(clone).show(path="link").text == "1: ../outside.txt"
    assert opened(clone).grep("kept elsewhere").text == ""


def test_history_borrowed_from_another_folder_is_refused(clone, tmp_path):
    git(tmp_path, "clone", "--shared", clone, "shared")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / ".git").symlink_to(clone / ".git")
    for name in ("shared", "linked"):
        with pytest.raises(RefusedError, match="borrows"):
            opened(tmp_path / name)


def test_a_folder_inside_a_repository_does_not_open_the_whole(clone):
    (clone / "docs").mkdir()
    with pytest.raises(InputError, match="not a git repository"):
        opened(clone / "docs")


def test_the_repositorys_configuration_runs_no_program_and_nothing_is_written(clone, tmp_path, monkeypatch):
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    commit(clone, "Attributes", {".gitattributes": "* diff=x filter=x\n", "pool.py": "SIZE = 4\n"})
    for key in ("diff.external", "diff.x.textconv", "filter.x.clean", "core.fsmonitor", "core.pager", "gpg.program"):
        git(clone, "config", key, program)
    git(clone, "diff", "HEAD~1", "HEAD")
    (tmp_path / "ran").unlink()  # Plain git did run it.
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert all(excerpt.text for excerpt in everything(opened(clone)))
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_search_text_and_paths_are_never_options(clone):
    commit(clone, "Flags", {"--all": "--open-files-in-pager=x\n"})
    assert opened(clone).grep("--open-files-in-pager=x", path="--all").text == "--all:1:--open-files-in-pager=x"


def test_what_is_missing_is_named(clone):
    repository = opened(clone)
    with pytest.raises(InputError, match="no commit v9"):
        repository.log("v9")
    with pytest.raises(InputError, match=r"gone\.py"):
        repository.show(path="gone.py")
    with pytest.raises(InputError, match="range of lines"):
        repository.blame("pool.py", lines=(3, 1))
    with pytest.raises(InputError, match="Did you mean shop"):
        open_repository("shp", Config(projects={"retail": {"repositories": {"shop": clone}}}), Redactor(b"key"))


def test_each_read_names_its_commit_and_no_person(clone):
    head = git(clone, "rev-parse", "HEAD")
    log, show, file, blame, diff, grep = excerpts = everything(opened(clone))
    assert {(excerpt.commit, excerpt.cut) for excerpt in excerpts} == {(head, None)}
    assert not any("Committer" in excerpt.text or "@example" in excerpt.text for excerpt in excerpts)
    author = Redactor(b"key").pseudonym("author", "first@example.com")
    assert log.text.split("\n")[0] == f"{head[:12]} 2026-03-03T13:00:00+01:00 {author} Shrink the pool"
    assert "-SIZE = 50\n+SIZE = 5" in show.text
    assert "-SIZE = 50\n+SIZE = 5" in diff.text
    assert file.text == "1: import db\n2: SIZE = 5"
    assert blame.text.split("\n")[1] == f"{head[:12]} 2026-03-03 {author} 2: SIZE = 5"
    assert grep.text == "pool.py:2:SIZE = 5"
    assert opened(clone).log(text="add the").text.endswith(f"{author} Add the pool")


def test_commits_in_a_window_keep_their_offset(clone):
    noon = datetime(2026, 3, 3, 12, tzinfo=UTC)
    (found,) = opened(clone).commits(Window(start=noon, end=noon.replace(hour=13)))
    assert (found.subject, found.time.isoformat()) == ("Shrink the pool", "2026-03-03T13:00:00+01:00")
    assert is_pseudonym(found.author)
    assert opened(clone).commits(Window(start=noon.replace(hour=11), end=noon)) == []


def test_rule_15_secrets_in_code_are_removed_even_line_by_line(clone):
    key = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"
    commit(clone, "Oops", {"id.pem": key, ".env": "DB_PASSWORD=hunter2\n"})
    repository = opened(clone)
    for excerpt in (repository.show(), repository.show(path="id.pem", lines=(2, 2)), repository.grep("MIIE")):
        assert "[removed-key]" in excerpt.text
        assert "MIIE" not in excerpt.text
        assert "hunter2" not in excerpt.text


def test_long_output_is_bounded_and_says_what_was_cut(clone, monkeypatch):
    commit(clone, "Generate", {"big.txt": "row\n" * 1000, "wide.txt": "x " * 1000})
    repository = opened(clone)
    for excerpt in (repository.show(path="big.txt"), repository.blame("big.txt"), repository.grep("row")):
        assert excerpt.text.count("\n") == MAX_LINES - 1
        assert "first 400 lines" in excerpt.cut
    assert "cut at 400 characters" in repository.show(path="wide.txt").cut
    assert repository.show(path="big.txt", lines=(1000, 2000)).text == "1000: row"
    monkeypatch.setattr(git_module, "MAX_BYTES", 500)
    for excerpt in (repository.show(), repository.diff("HEAD~1"), repository.grep("row"), repository.blame("big.txt")):
        assert "bytes" in excerpt.cut


def test_shallow_and_bare_clones_and_linked_working_trees_are_read(clone, tmp_path):
    git(tmp_path, "clone", "--depth=1", clone.as_uri(), "shallow")
    git(tmp_path, "clone", "--bare", clone, "bare")
    git(clone, "worktree", "add", tmp_path / "tree")
    assert [opened(tmp_path / name).log().text.count("pool") for name in ("shallow", "bare", "tree")] == [1, 2, 2]


@pytest.mark.parametrize(("around", "value", "category"), [*SETTINGS, ("mysql \\\n -p{}", "hunter2", "password")])
def test_rule_15_a_setting_is_hidden_even_where_its_name_is_not_shown(clone, around, value, category):
    commit(clone, "Add", {"a:1.conf": around.format(f"{value}0")})
    commit(clone, "Rotate", {"a:1.conf": around.format(value)})
    number = around.partition("{}")[0].count("\n") + 1
    repository, alone = opened(clone), {"path": "a:1.conf", "lines": (number, number)}
    reads = repository.show(**alone), repository.blame(**alone), repository.grep(value)
    for excerpt in (*reads, repository.show(), repository.show("HEAD~1"), repository.diff("HEAD~1")):
        assert f"[removed-{category}]" in excerpt.text
        assert value not in excerpt.text


def test_rule_15_a_patch_hides_what_is_named_outside_its_hunk_and_keeps_the_rest(clone):
    start = "name = 'DB_PASSWORD'\n" + " # note\n" * 9 + "value = 'hunter2'\n" + " # note\n" * 9
    commit(clone, "Add", {"app.conf": start + " pool = 50\n"})
    commit(clone, "Shrink", {"app.conf": start + " pool = 5\n"})
    commit(clone, "Rotate", {"app.conf": start.replace("hunter2", "hunter3") + " pool = 5\n"})
    shrink, rotate = opened(clone).show("HEAD~1"), opened(clone).show()
    assert shrink.text.endswith("@@ value = '[removed-password]'\n" + "  # note\n" * 3 + "- pool = 50\n+ pool = 5")
    assert "-value = '[removed-password]'\n+value = '[removed-password]'" in rotate.text
    assert (shrink.subject, rotate.subject) == ("Shrink", "Rotate")
