"""Read-only log, show, blame, diff and grep. Only commits are read, never the working tree, so no link is followed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from rca_azure.config import Config
from rca_azure.errors import InputError, RefusedError, nearest
from rca_azure.policy.redaction import Redactor
from rca_azure.sources.git import MAX_BYTES, Git
from rca_azure.times import Window

MAX_LINES = 400
MAX_LINE_CHARACTERS = 400
MAX_LOG_COMMITS = 50
MAX_WINDOW_COMMITS = 1_000

_TRAILER = re.compile(r"(?im)^([a-z-]+-by|cc|author): *(?:[^<\n]*<([^>\n]*)>|(.*)).*$")
# Taken alone, by grep or a range of lines, a line of a private key has no heading to give it away.
_KEY_LINE = re.compile(
    r"(?m)(?:^|(?<=[\s:]))([+-]?)(?=\S{0,63}[A-Z])(?=\S{0,63}[a-z])[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?$"
)
_PATCH = ("--stat=120", "--patch", "--find-renames")
_HIT = re.compile(r"[0-9a-f]+:([^\0]*+)\0(\d+)\0.*+\n")
_BLOBS = re.compile(r"index (\w+)\.\.(\w+)")
_HUNK = re.compile(r"(@@ -(\d+)\S* \+(\d+)\S* @@) ?(.*)")
_UNREAD = "[not shown: the file could not be read this far]"


@dataclass(frozen=True)
class Excerpt:
    repository: str
    commit: str
    text: str
    cut: str | None
    """What was left out, and how to see it."""
    subject: str
    """Of the commit."""


@dataclass(frozen=True)
class Commit:
    sha: str
    time: datetime
    """When it was committed, with the committer's offset."""
    author: str
    subject: str


@dataclass(frozen=True)
class _File:
    """A value's name may stand on another line, so every line that is shown comes from a redaction of the whole."""

    lines: list[str]
    redacted: Callable[[int], str]

    def line(self, number: int) -> str:
        return self.redacted(number - 1) if 0 < number <= len(self.lines) else _UNREAD


def open_repository(name: str, config: Config, redactor: Redactor) -> Repository:
    registered = [pair for project in config.projects.values() for pair in project.repositories.items()]
    folders = {folder for known, folder in registered if known == name}
    if not folders:
        raise InputError(f"No repository is registered as {name!r}.", nearest(name, dict(registered)))
    if len(folders) > 1:
        raise InputError(f"Several repositories are registered as {name}.", "Give each a name of its own.")
    return Repository(name, folders.pop(), redactor)


class Repository:
    def __init__(self, name: str, folder: Path, redactor: Redactor) -> None:
        self.name = name
        self._git = Git(folder)
        self._redactor = redactor
        self._file = lru_cache(maxsize=4)(self._read_file)

    def commits(self, window: Window) -> list[Commit]:
        """Those on HEAD, newest first."""
        since, until = (f"{moment:%Y-%m-%d %H:%M:%S} +0000" for moment in (window.start, window.end))
        found = self._commits(
            f"-{MAX_WINDOW_COMMITS}", f"--since={since}", f"--until={until}", self._git.resolve("HEAD")
        )
        return [commit for commit in found if window.start <= commit.time < window.end]

    def log(self, revision: str = "HEAD", path: str | None = None, text: str | None = None) -> Excerpt:
        """``text`` keeps the commits whose message holds it."""
        commit = self._git.resolve(revision)
        wanted = ["--fixed-strings", "--regexp-ignore-case", f"--grep={_one_line(text)}"] if text else []
        found = self._commits(f"-{MAX_LOG_COMMITS + 1}", *wanted, commit, "--", *_pathspec(path))
        lines = [f"{entry.sha[:12]} {entry.time.isoformat()} {entry.author} {entry.subject}" for entry in found]
        older = [f"Older commits are left out; continue from {entry.sha[:12]}" for entry in found[MAX_LOG_COMMITS:]]
        return self._excerpt(commit, lines[:MAX_LOG_COMMITS], *older)

    def show(self, revision: str = "HEAD", path: str | None = None, lines: tuple[int, int] | None = None) -> Excerpt:
        """A file or folder as of a commit; without a path, the commit's message and changes."""
        commit = self._git.resolve(revision)
        if path is None:
            heading = self._git.read("log", "-1", "--format=%ae%n%cI%n%B", commit).text
            author, time, message = heading.split("\n", 2)
            message = _TRAILER.sub(lambda named: f"{named[1]}: {self._author(named[2] or named[3] or '')}", message)
            patch = self._git.read("show", "--format=", "--diff-merges=first-parent", *_PATCH, commit)
            told = _lines(f"{commit} {time} {self._author(author)}\n{message}")
            return self._excerpt(commit, chain(told, self._patch(patch.text)), *patch.cuts)
        first, last = _line_range(lines)
        content = self._git.read("cat-file", "-p", f"{commit}:{''.join(_pathspec(path))}")
        if "\0" in content.text:
            return self._excerpt(commit, [], "The file is binary, so it is not shown")
        file = self._redacted(content.text)
        numbers = range(first, min(last, len(file.lines)) + 1)
        return self._excerpt(commit, (f"{number}: {file.line(number)}" for number in numbers), *content.cuts)

    def blame(self, path: str, revision: str = "HEAD", lines: tuple[int, int] | None = None) -> Excerpt:
        commit = self._git.resolve(revision)
        first, last = _line_range(lines)
        chosen = f"-L{first},{min(last, first + MAX_LINES)}"
        output = self._git.read("blame", "--line-porcelain", chosen, commit, "--", *_pathspec(path))
        file = self._file(f"{commit}:{''.join(_pathspec(path))}")
        blamed, fields = [], dict[str, str]()
        for line in _lines(output.text):
            if not line.startswith("\t"):
                fields.setdefault(*line.partition(" ")[::2])
                continue
            sha, place = next(iter(fields.items()))
            day = datetime.fromtimestamp(int(fields["committer-time"]), UTC).date()
            author = self._author(fields["author-mail"].strip("<>"))
            number = int(place.split()[1])
            blamed.append(f"{sha[:12]} {day} {author} {number}: {file.line(number)}")
            fields = {}
        return self._excerpt(commit, blamed, *output.cuts)

    def diff(self, base: str, revision: str = "HEAD", path: str | None = None) -> Excerpt:
        older, commit = self._git.resolve(base), self._git.resolve(revision)
        patch = self._git.read("diff-tree", "-r", *_PATCH, older, commit, "--", *_pathspec(path))
        heading = [f"Changes since {older}"] if patch.text else []
        return self._excerpt(commit, chain(heading, self._patch(patch.text)), *patch.cuts)

    def grep(self, text: str, revision: str = "HEAD", path: str | None = None) -> Excerpt:
        commit = self._git.resolve(revision)
        flags = ("--line-number", "--null", "-I", "--fixed-strings", "--ignore-case")
        output = self._git.read("grep", *flags, "-e", _one_line(text), commit, "--", *_pathspec(path))
        found = (hit.groups() for hit in _HIT.finditer(output.text + "\n"))
        hits = (f"{name}:{number}:{self._file(f'{commit}:{name}').line(int(number))}" for name, number in found)
        return self._excerpt(commit, hits, *output.cuts)

    def _read_file(self, blob: str) -> _File:
        try:
            return self._redacted(self._git.read("cat-file", "blob", blob).text)
        except InputError:  # Its name is not UTF-8, for instance.
            return self._redacted("")

    def _redacted(self, content: str) -> _File:
        lines = _lines(content)
        return _File(lines, self._redactor.in_context(lines, self.name))

    def _patch(self, patch: str) -> Iterator[str]:
        blobs, old, new, in_hunk = ("", ""), 0, 0, False
        for line in _lines(patch):
            sign, text = line[:1], line[1:]
            if line.startswith("diff "):
                in_hunk = False
            elif index := _BLOBS.match(line):
                blobs = index[1], index[2]
            elif hunk := _HUNK.match(line):
                old, new, in_hunk = int(hunk[2]), int(hunk[3]), True
                line = f"{hunk[1]} {self._heading(blobs[0], old, hunk[4])}".rstrip()
            elif in_hunk and sign in ("+", "-", " ") and not text.startswith("Subproject commit "):
                # A line that stays is a secret if it is one before or after the change.
                sides = [] if sign == "-" else [self._file(blobs[1]).line(new)]
                sides += [] if sign == "+" else [self._file(blobs[0]).line(old)]
                line = sign + next((side for side in sides if side != text), text)
            if in_hunk:
                old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
            yield line

    def _heading(self, blob: str, hunk_start: int, heading: str) -> str:
        """Git heads a hunk with the start of an earlier line, which may be a secret too."""
        if not heading:
            return ""
        file = self._file(blob)
        earlier = range(min(hunk_start - 1, len(file.lines)), 0, -1)
        number = next((number for number in earlier if file.lines[number - 1].startswith(heading)), 0)
        return file.line(number) if number else ""

    def _commits(self, *arguments: str) -> list[Commit]:
        output = self._git.read("log", "--format=%H%x00%cI%x00%ae%x00%s", *arguments)
        entries = [line.split("\0", 3) for line in _lines(output.text)]
        return [
            Commit(sha, datetime.fromisoformat(time), self._author(email), self._redactor.text(subject, self.name))
            for sha, time, email, subject in entries
        ]

    def _author(self, email: str) -> str:
        return self._redactor.pseudonym("author", email.lower())

    def _excerpt(self, commit: str, found: Iterable[str], *cuts: str) -> Excerpt:
        lines = list(islice(found, MAX_LINES + 1))
        # Lines are shortened only after redaction, which would not know half a secret.
        redacted = self._redactor.text("\n".join(lines[:MAX_LINES]), self.name)
        shown = _lines(_KEY_LINE.sub(r"\1[removed-key]", redacted))
        if len(lines) > MAX_LINES:
            cuts += (f"Only the first {MAX_LINES} lines are shown; ask for a path or a range of lines",)
        if any(len(line) > MAX_LINE_CHARACTERS for line in shown):
            cuts += (f"Lines are cut at {MAX_LINE_CHARACTERS} characters",)
        text = "\n".join(line[:MAX_LINE_CHARACTERS] for line in shown)
        subject = self._redactor.text(self._git.read("log", "-1", "--format=%s", commit).text.strip(), self.name)
        return Excerpt(self.name, commit, text, ". ".join(cuts) or None, subject)


def _lines(text: str) -> list[str]:
    """As git counts them; ``splitlines`` would also break at a form feed."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _pathspec(path: str | None) -> list[str]:
    inside = PurePosixPath(_one_line(path or "."))
    if inside.is_absolute() or ".." in inside.parts:
        raise RefusedError(f"{path} is not inside the repository.", "Give a path from its top folder.")
    return [str(inside)] if inside.parts else []


def _one_line(text: str) -> str:
    if not text or len(text) > 1_000 or not text.replace("\t", " ").isprintable():
        raise InputError("A path or search text must be one line of 1 to 1,000 characters.", "Shorten it.")
    return text


def _line_range(lines: tuple[int, int] | None) -> tuple[int, int]:
    first, last = lines or (1, MAX_BYTES)
    if not 1 <= first <= last:
        raise InputError(f"{first} to {last} is not a range of lines.", "Give the first and the last, counted from 1.")
    return first, last
