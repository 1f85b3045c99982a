"""Runs git on a repository's objects and nothing else of it.

A repository's configuration and attributes can name programs (filters, diff drivers, fsmonitor, gpg) and files
elsewhere, in more ways than flags can turn off. So git runs in an empty, temporary repository that borrows the
objects. Only names are resolved in the real one, by ``rev-parse``.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from rca_azure.errors import CollectionError, InputError, RefusedError

MAX_BYTES = 4_000_000
MAX_SECONDS = 30

_REVISION = re.compile(r"\w[\w./+-]{0,200}(?:[~^]\d{0,6}){0,8}")
_REGISTER_A_CLONE = "Register the top folder of a full clone."


class Output(NamedTuple):
    text: str
    complete: bool

    @property
    def cuts(self) -> list[str]:
        return [] if self.complete else [f"Reading stopped after {MAX_BYTES:,} bytes"]


class Git:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._git_dir = self._folder / ".git" if (self._folder / ".git").exists() else self._folder
        found = self._in_place("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format")
        if found is None:
            raise InputError(f"{folder} is not a git repository, or git is older than 2.31.", _REGISTER_A_CLONE)
        git_dir, common, self._hash = found.splitlines()
        self._common = Path(common).resolve()
        if not self._holds_its_own_objects(Path(git_dir)):
            raise RefusedError(f"{folder} borrows its history from another folder.", _REGISTER_A_CLONE)

    def resolve(self, revision: str) -> str:
        if not _REVISION.fullmatch(revision) or ".." in revision:
            raise RefusedError(
                f"{revision[:60]!r} is not a plain revision.", "Give a commit, a branch, a tag or HEAD~2."
            )
        commit = self._in_place("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if commit is None:
            raise InputError(f"The repository has no commit {revision}.", "Find one with log, or fetch the clone.")
        return commit

    def read(self, *arguments: str) -> Output:
        """``arguments`` name commits by their full hash, since the empty repository has no branches."""
        with tempfile.TemporaryDirectory(prefix="rca-git-") as name:
            empty = Path(name)
            (empty / "refs").mkdir()
            (empty / "HEAD").write_text("ref: refs/heads/none\n")
            settings = f"[core]\nrepositoryformatversion=1\nbare=true\n[extensions]\nobjectformat={self._hash}\n"
            (empty / "config").write_text(settings)
            if (shallow := self._common / "shallow").is_file():
                shutil.copyfile(shallow, empty / "shallow")
            borrowed = {"GIT_OBJECT_DIRECTORY": str(self._common / "objects")}
            status, output, problem = _run(empty, ["-c", "core.quotePath=false", *arguments], borrowed)
        # grep exits with 1 when nothing matches, but also carries on past an object that it cannot read.
        if output.complete and (status > 1 or problem.startswith("error")):
            raise InputError(f"git {arguments[0]}: {problem.removeprefix('fatal: ')}.", "Check the path and lines.")
        return output

    def _in_place(self, *arguments: str) -> str | None:
        status, output, _ = _run(self._git_dir, ["-c", "core.fsmonitor=false", "rev-parse", *arguments], {})
        return output.text.strip() if status == 0 else None

    def _holds_its_own_objects(self, git_dir: Path) -> bool:
        # A linked working tree keeps its objects in the main clone, which names it in return.
        back = git_dir / "gitdir"
        linked = back.is_file() and (git_dir / os.fsdecode(back.read_bytes()).strip()).resolve() == self._git_dir
        objects = self._common / "objects"
        entries = [objects, *objects.glob("*"), *objects.glob("pack/*"), self._common / "shallow"]
        return (
            (linked or self._common.is_relative_to(self._folder))
            and not (objects / "info" / "alternates").exists()
            and not any(entry.is_symlink() for entry in entries)
        )


def _run(git_dir: Path, arguments: list[str], environment: dict[str, str]) -> tuple[int, Output, str]:
    """The exit status, the output up to its limit, and the first line of any complaint."""
    program = shutil.which("git")
    if program is None:
        raise CollectionError("git is not installed.", "Install it to read repositories.")
    environment = environment | {
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        # A partial clone would fetch what it lacks, through a transport that its configuration chooses.
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "LC_ALL": "C",
    }
    command = [program, "--no-pager", f"--git-dir={git_dir}", *arguments]
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            command,
            cwd=git_dir.anchor,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as process,
    ):
        assert process.stdout
        timer = threading.Timer(MAX_SECONDS, process.kill)
        timer.start()
        content = process.stdout.read(MAX_BYTES + 1)
        if not (complete := len(content) <= MAX_BYTES):
            process.kill()
            content = content.rpartition(b"\n")[0]
        status = process.wait()
        timer.cancel()
        complaints.seek(0)
        problem = complaints.readline(300).decode(errors="replace").strip()
    if complete and status < 0:
        raise CollectionError(f"git gave no answer within {MAX_SECONDS} seconds.", "Narrow the call to a path.")
    return status, Output(content.decode(errors="replace"), complete), problem
