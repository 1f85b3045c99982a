"""Exported files as a source: one table a file, queried in KQL on the embedded engine."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from companions.errors import CompanionsError
from companions.tables.hashing import table_sha256
from companions.tables.layout import NotATableError
from rca_azure.config import Limits
from rca_azure.errors import InputError, nearest
from rca_azure.policy.calls import ApprovedQuery, SourceScope
from rca_azure.sources.engine import Table, run_kql
from rca_azure.sources.file_tables import TableFile, check_time_column, coverage, follow_each_other, load
from rca_azure.sources.protocol import ColumnType, Reply
from rca_azure.times import Window

MAX_FILES = 5000
# Where one table was saved in several formats, the first of these is read.
_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx")
_SHARD = re.compile(r"(?i)(?:^|[-_. ])(?:(?:part|shard|chunk)[-_]?\d.*|0\d\d+|\d{4}-\d\d-\d\d(?:[T_-][\d-]+)?)$")
_NUMBERED = re.compile(r"[-_. ]*(?:\d{1,3}|\(\d+\))$")

Likeness = tuple[str, str, frozenset[str]]
"""The stem, the format and the columns of a file."""
Groups = dict[Likeness, list[tuple[Path, TableFile]]]


class FileSource:
    """``tables`` keeps only those named; as a mapping it also gives each one's time column, or None for no time."""

    def __init__(
        self,
        name: str,
        paths: Iterable[Path | str],
        *,
        tables: Sequence[str] | Mapping[str, str | None] | None = None,
        personal_columns: Iterable[str] = (),
        limits: Limits | None = None,
    ) -> None:
        self._paths = [Path(path).resolve() for path in paths]
        self._limits = limits
        self._loaded: dict[str, Table] = {}
        self._coverage: dict[str, Window | None] = {}
        found = _tables_in(self._paths)
        for table in tables or ():
            if table not in found:
                raise InputError(f"{self.locator} holds no table {table}.", nearest(table, found))
        self._files = {table: found[table] for table in tables or found}
        times = dict(tables) if isinstance(tables, Mapping) and tables else self._find_times()
        self.scope = SourceScope(name, "files", times, personal_columns=frozenset(personal_columns))

    @property
    def locator(self) -> str:
        return ", ".join(map(str, self._paths))

    @property
    def files(self) -> list[Path]:
        """Every file that is read, with links followed."""
        return [file.path for files in self._files.values() for file in files]

    def lineage(self, table: str) -> str:
        hashes = sorted(file.sha256 for file in self._files_of(table))
        return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()

    def columns(self, table: str) -> Mapping[str, ColumnType]:
        return self._table(table).columns

    def coverage(self, table: str) -> Window | None:
        """From the first time to just past the last; None for a table that is timeless or empty."""
        if table not in self._coverage:
            rows, time = self._table(table), self.scope.tables[table]
            self._coverage[table] = coverage(rows, time) if time else None
        return self._coverage[table]

    def run(self, query: ApprovedQuery) -> Reply:
        try:
            tables = {table: self._table(table) for table in query.tables}
        except (InputError, CompanionsError) as error:
            return Reply("failed", problem=error.message, advice=error.advice)
        return run_kql(query.text, tables, now=query.window.end, limits=self._limits)

    def _find_times(self) -> dict[str, str | None]:
        return {table: files[0].time_column() for table, files in self._files.items()}

    def _files_of(self, table: str) -> list[TableFile]:
        if table not in self._files:
            raise InputError(f"There is no table {table}.", nearest(table, self._files))
        return self._files[table]

    def _table(self, name: str) -> Table:
        if name not in self._loaded:
            table, time = load(self._files_of(name)), self.scope.tables[name]
            if time is not None:
                check_time_column(table, time)
            self._loaded[name] = table
        return self._loaded[name]


def table_name(stem: str) -> str:
    """A name that KQL takes without brackets."""
    name = re.sub(r"\W+", "_", stem, flags=re.ASCII).strip("_") or "Table"
    return f"_{name}" if name[0].isdigit() else name


def _tables_in(paths: list[Path]) -> dict[str, list[TableFile]]:
    # Files are one table when they share a name, but for a shard's number, and a format and columns.
    groups: Groups = {}
    for path, file in _table_files(paths):
        stem = _SHARD.sub("", path.stem) or path.parent.name
        groups.setdefault((stem, path.suffix.lower(), frozenset(file.head.column_names)), []).append((path, file))
    if not groups:
        raise InputError(f"{', '.join(map(str, paths))} holds no table.", f"Export to {', '.join(_SUFFIXES)}.")

    tables: dict[str, list[TableFile]] = {}
    for (stem, suffix, _), members in _with_sequels_joined(groups).items():
        files = [file for _, file in members]
        files = list({file.sha256: file for file in files}.values()) if _has_equal_sizes(files) else files
        name = table_name(stem if len(members) > 1 else members[0][0].stem)
        if name in tables and _same_content(tables[name], files):
            continue
        # The engine ignores the case of names.
        taken = {known.lower() for known in tables}
        options = [name, table_name(name + suffix), *(f"{name}_{number}" for number in range(2, len(tables) + 3))]
        tables[next(option for option in options if option.lower() not in taken)] = files
    return tables


def _with_sequels_joined(groups: Groups) -> Groups:
    """A number may count the parts of an export or its hosts. Only parts follow each other in time."""
    namesakes: dict[Likeness, list[Likeness]] = {}
    for stem, suffix, columns in groups:
        namesakes.setdefault((_NUMBERED.sub("", stem) or stem, suffix, columns), []).append((stem, suffix, columns))
    joined: Groups = {}
    for shared, keys in namesakes.items():
        members = [member for key in keys for member in groups[key]]
        if len(keys) > 1 and follow_each_other([file for _, file in members]):
            joined[shared] = members
        else:
            joined |= {key: groups[key] for key in keys}
    return joined


def _has_equal_sizes(files: list[TableFile]) -> bool:
    """Only then can one be a copy of another, whose rows would count twice."""
    return len({file.path.stat().st_size for file in files}) < len(files)


def _same_content(one: list[TableFile], other: list[TableFile]) -> bool:
    if set(one[0].head.column_names) != set(other[0].head.column_names):
        return False
    return {table_sha256(file.rows()) for file in one} == {table_sha256(file.rows()) for file in other}


def _table_files(paths: list[Path]) -> Iterator[tuple[Path, TableFile]]:
    for path in paths:
        if not path.is_dir():
            yield path, TableFile(path)
            continue
        for member in _folder_members(path):
            try:
                yield member, TableFile(member.resolve())
            except NotATableError:
                continue


def _folder_members(folder: Path) -> list[Path]:
    """The folder's own files, and the shards in folders directly below it."""
    try:
        members = [
            path
            for path in (*folder.iterdir(), *folder.glob("*/part-*"))
            if path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~$")) and path.is_file()
        ]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.", "Check the path.") from None
    if len(members) > MAX_FILES:
        raise InputError(f"{folder} holds over {MAX_FILES:,} files.", "Name the files of this incident.")
    return sorted(members, key=lambda path: (_SUFFIXES.index(path.suffix.lower()), path))
