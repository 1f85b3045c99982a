"""A table held in one or more files: its columns, which of them is its time, and its rows."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from companions.tables import TRUTH
from companions.tables.columns import SAMPLE, is_text, problem_of, with_types
from companions.tables.reader import PARQUET_MAGIC, is_whole, read_arrow
from rca_azure.errors import InputError, nearest
from rca_azure.policy.kql.literals import identifier
from rca_azure.sources.app_insights_schema import declared_type
from rca_azure.sources.engine import Table, run_kql
from rca_azure.sources.frames import type_of
from rca_azure.times import Window

_USUAL_TIMES = ("timegenerated", "timestamp", "time", "datetime", "eventtime", "precisetimestamp", "ts", "starttime")
_TIME_LIKE = re.compile(r"(time|timestamp|timegenerated|date|epoch|^ts|^t|^createdat)(utc|unix)?(s|ms|us|ns|nano)?$")
_MEASURE_LIKE = re.compile(r"^(duration|latency|elapsed|timetaken|responsetime)|^(itemcount|value|val)$")
_MANGLED_TIME = re.compile(r"[45]\d{4}[.,]\d+|\d\d?:\d\d[\d:.,]*")
# From 1990 to 2100, which tells seconds from milliseconds, and a time from a duration.
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)
_MICROSECONDS_A_STEP = (1_000_000, 1_000, 1, 0.001)


class TableFile:
    """Reads no more than it is asked for: a process may have been started for one query on another table."""

    def __init__(self, path: Path) -> None:
        self.path = path
        head = read_arrow(path, declared_type, peek=True)
        # Prometheus's name for its metric column is one that KQL reserves.
        self._renamed = {"__name__": "metric_name"} if "__name__" in head.column_names else {}
        self.head = head.rename_columns(self._renamed).replace_schema_metadata(head.schema.metadata)

    @cached_property
    def reads_in_place(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC and not self._renamed

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def rows(self) -> pa.Table:
        return self.head if is_whole(self.head) else read_arrow(self.path, declared_type).rename_columns(self._renamed)

    def time_column(self) -> str | None:
        try:
            return time_column(self.head)
        except InputError:
            # Later rows may settle whether the day or the month comes first.
            return time_column(self.rows())


def load(files: Sequence[TableFile]) -> Table:
    head = files[0].head
    # DuckDB would take a path with one of these characters for a pattern, and read other files.
    in_place = all(
        file.reads_in_place and file.head.schema == head.schema and not re.search(r"[*?\[]", str(file.path))
        for file in files
    )
    if in_place and with_times(head).schema == head.schema:
        return _described(tuple(file.path for file in files), head)
    table = in_memory(_joined([file.rows() for file in files]))
    pa.default_memory_pool().release_unused()  # The text of the cells, which the engine's allocator cannot reuse.
    # Left as text for one stray cell, a measure would silently drop out of every analysis.
    for column in table.schema:
        if _MEASURE_LIKE.search(_plain(column.name)):
            _check_readable(column)
        elif _plain(column.name) == "success" and is_text(column.type) and isinstance(table.content, pa.Table):
            _check_truth(column.name, table.content[column.name])
    return table


def _check_truth(name: str, cells: pa.ChunkedArray) -> None:
    for cell in pc.unique(cells).to_pylist():
        if cell and cell.lower() not in TRUTH:
            raise InputError(
                f"Column {name}: {cell[:60]!r} is neither true nor false.", "Correct it, or rename the column."
            )


def follow_each_other(files: Sequence[TableFile]) -> bool:
    """Whether each file takes up the time where another leaves it. Raises if they also overlap."""
    time = files[0].time_column()
    if time is None or any(file.time_column() != time for file in files):
        return False
    spans: list[tuple[Window, TableFile]] = []
    for file in files:
        if span := coverage(load([file]), time):
            if any(_same_period(span, known) for known, _ in spans):
                return False
            spans.append((span, file))
    for (one, first), (other, second) in pairwise(sorted(spans, key=lambda one: one[0].start)):
        # An export that was cut at a number of rows may be cut within one instant.
        if one.end - other.start > timedelta(microseconds=1):
            raise InputError(
                f"{first.path.name} and {second.path.name} both cover {Window(start=other.start, end=one.end)}, "
                "so those rows would count twice.",
                "Export periods that do not overlap, or give the files different names if they are different tables.",
            )
    return True


def _same_period(one: Window, other: Window) -> bool:
    """A host that started late or stopped early still shares the other end."""
    slack = min(one.length, other.length) / 10
    return abs(one.start - other.start) <= slack or abs(one.end - other.end) <= slack or one.hull(other) in (one, other)


def in_memory(rows: pa.Table) -> Table:
    rows = with_times(rows)
    return _described(rows, rows)


def _described(content: pa.Table | tuple[Path, ...], sample: pa.Table) -> Table:
    declared = {name: kind for name in sample.column_names if (kind := declared_type(name))}
    # An unsigned 64-bit ID does not fit KQL's long.
    unsigned = [column.name for column in sample.schema if column.type == pa.uint64()]
    declared |= {name: "string" for name in unsigned if (pc.max(sample[name]).as_py() or 0) >= 2**62}
    return Table(content, sample.schema, declared, _epochs(sample))


def _joined(parts: list[pa.Table]) -> pa.Table:
    if all(part.schema == parts[0].schema for part in parts):
        return pa.concat_tables(parts)
    # Each file was typed alone, so a column may be numbers in one and empty, or text, in the next.
    columns = {}
    for name in parts[0].column_names:
        pieces = [part[name] for part in parts]
        if len({piece.type for piece in pieces}) == 1:
            columns[name] = pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
        else:
            text = pa.chunked_array([chunk for piece in pieces for chunk in piece.cast(pa.string()).chunks], "string")
            columns[name] = with_types(pa.table({name: text}), declared_type).column(0)
    return pa.table(columns)


def with_times(rows: pa.Table) -> pa.Table:
    """Parquet files are taken at their word, except where they hold a time as text."""
    for place, column in enumerate(rows.schema):
        if is_text(column.type) and _is_time_like(column.name) and not problem_of(column):
            typed = with_types(pa.table({column.name: rows.column(place).cast(pa.string())}))
            if type_of(typed.field(0).type) == "datetime" or problem_of(typed.field(0)):
                rows = rows.set_column(place, typed.field(0), typed.column(0))
    return rows


def time_column(sample: pa.Table) -> str | None:
    """The column that says when each row happened. Raises when there is one that cannot be read."""
    sample = with_times(sample)
    times = [column.name for column in sample.schema if type_of(column.type) == "datetime"] + list(_epochs(sample))
    unread = [column for column in sample.schema if problem_of(column) and _is_time_like(column.name)]
    candidates = times + [column.name for column in unread if "is not a number" not in problem_of(column)]
    if not candidates:
        _refuse_mangled_times(sample)
        return None
    chosen: str = min(candidates, key=lambda name: (*_USUAL_TIMES, _plain(name)).index(_plain(name)))
    _check_readable(sample.field(chosen))
    return chosen


def _refuse_mangled_times(sample: pa.Table) -> None:
    """A spreadsheet saves times as it shows them, which may be as days since 1900 or as minutes and seconds."""
    for name in (name for name in sample.column_names if _plain(name) in ("timestamp", "timegenerated")):
        cells = [str(cell) for cell in sample[name][:SAMPLE].to_pylist() if cell]
        if cells and all(_MANGLED_TIME.fullmatch(cell) for cell in cells):
            raise InputError(
                f"Column {name}: {cells[0]!r} is not a date and time.",
                "Use the export as it was downloaded, or format the column as yyyy-mm-dd hh:mm:ss before saving.",
            )


def check_time_column(table: Table, time: str) -> None:
    if time not in table.columns:
        raise InputError(f"There is no column {time}.", nearest(time, table.columns))
    if table.columns[time] != "datetime":
        _check_readable(table.schema.field(time))
        raise InputError(f"The column {time} holds no times.", "Name the column that does.")


def coverage(table: Table, time: str) -> Window | None:
    """From the first time to just past the last; None when there is none."""
    kql = f"Rows | summarize First = min({identifier(time)}), Last = max({identifier(time)})"
    narrow = replace(table, schema=pa.schema([table.schema.field(time)]))
    span = run_kql(kql, {"Rows": narrow}).rows().dropna()
    if span.empty:
        return None
    try:
        first, last = (moment.to_pydatetime() for moment in span.iloc[0])
        return Window(start=first, end=last + timedelta(microseconds=1))
    except (ValueError, OverflowError):
        raise InputError(
            f"The column {time} has times before 1900 or after 2200.", "Remove the rows whose time is a placeholder."
        ) from None


def _check_readable(column: pa.Field) -> None:
    if problem := problem_of(column):
        raise InputError(problem)


def _plain(name: str) -> str:
    return re.sub(r"\[.*\]|[\W_]", "", name).lower()


def _is_time_like(name: str) -> bool:
    return bool(_TIME_LIKE.search(_plain(name)))


def _epochs(sample: pa.Table) -> dict[str, float]:
    epochs: dict[str, float] = {}
    for column in sample.schema:
        if type_of(column.type) in ("long", "real") and _is_time_like(column.name):
            low, high = pc.min_max(sample[column.name][:SAMPLE]).as_py().values()
            for step in _MICROSECONDS_A_STEP if low is not None else ():
                if _EPOCH_SECONDS[0] <= float(low) * step / 1e6 <= float(high) * step / 1e6 <= _EPOCH_SECONDS[1]:
                    epochs[column.name] = step
    return epochs
