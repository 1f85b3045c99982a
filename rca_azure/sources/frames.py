"""The pandas dtypes that every kind of source returns, so that the same data gives the same frame.

string: ``str``, never null. datetime: ``datetime64[us, UTC]``. timespan: ``timedelta64[us]``. bool: ``boolean``.
long: ``Int64``. real: ``float64``, null as NaN. dynamic: parsed JSON, null as None.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from rca_azure.sources.protocol import ColumnType

if TYPE_CHECKING:
    import pandas as pd

_ARROW: dict[ColumnType, pa.DataType] = {
    "bool": pa.bool_(),
    "datetime": pa.timestamp("us", "UTC"),
    "dynamic": pa.string(),
    "long": pa.int64(),
    "real": pa.float64(),
    "string": pa.large_string(),
    "timespan": pa.duration("us"),
}
_WIDENED: dict[str, ColumnType] = {"int": "long", "decimal": "real", **{name: name for name in _ARROW}}
_TIMESPAN = re.compile(r"(-)?(?:(\d+)\.)?(\d+):(\d+):(\d+)(?:\.(\d{1,6})\d*)?")


def column_type(kql_type: str) -> ColumnType:
    """From the name of a type in a reply or in ``getschema``."""
    return _WIDENED.get(kql_type.lower(), "string")


def type_of(kind: pa.DataType) -> ColumnType:
    if pa.types.is_dictionary(kind):
        return type_of(kind.value_type)
    tests: dict[ColumnType, bool] = {
        "bool": pa.types.is_boolean(kind),
        "datetime": pa.types.is_timestamp(kind) or pa.types.is_date(kind),
        "dynamic": isinstance(kind, pa.JsonType) or pa.types.is_nested(kind),
        "long": pa.types.is_integer(kind),
        "real": pa.types.is_floating(kind) or pa.types.is_decimal(kind),
        "timespan": pa.types.is_duration(kind) or pa.types.is_interval(kind),
    }
    return next((name for name, holds in tests.items() if holds), "string")


def from_wire(columns: Sequence[tuple[str, str]], rows: Sequence[Sequence[Any]], *, json_text: bool) -> pd.DataFrame:
    """From the JSON of a reply: each column's name and KQL type, and the rows as they were sent.

    Log Analytics sends a dynamic cell as ``json_text``; Kusto sends the value itself. Raises ``ValueError`` when a
    cell is not of its column's type.
    """
    if any(len(row) != len(columns) for row in rows):
        raise ValueError("a row has more or fewer cells than there are columns")
    types = {name: column_type(kql_type) for name, kql_type in columns}
    try:
        arrays = [
            _from_cells([row[place] for row in rows], types[name], json_text) for place, (name, _) in enumerate(columns)
        ]
    except (TypeError, OverflowError, pa.ArrowException) as error:
        raise ValueError("a cell is not of its column's type") from error
    return from_arrow(pa.table(arrays, names=[name for name, _ in columns]), types)


def from_arrow(table: pa.Table, types: dict[str, ColumnType]) -> pd.DataFrame:
    """Dynamic columns are given as JSON text."""
    import pandas as pd

    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}
    series = {}
    for name, kind in types.items():
        column = table[name].cast(_ARROW[kind], safe=False)
        if kind == "dynamic":
            series[name] = pd.Series([_parsed(text) for text in column.to_pylist()], dtype=object)
        elif kind == "string":
            series[name] = pd.Series(column.fill_null("").to_pandas(), dtype="str")
        else:
            series[name] = column.to_pandas(types_mapper=nullable.get)
    return pd.DataFrame(series, copy=True)  # Arrow's own buffers are read-only.


def _from_cells(cells: list[Any], kind: ColumnType, json_text: bool) -> pa.Array:
    if kind == "datetime":
        # Cut to microseconds as text, since years such as 0001 do not fit in nanoseconds.
        return pc.replace_substring_regex(pa.array(cells, pa.string()), r"(\.\d{6})\d+", r"\1").cast(_ARROW[kind])
    if kind not in ("dynamic", "timespan"):
        # Cell by cell only where the wire has another form: "NaN", a decimal as text, 0 and 1 for a bool.
        with suppress(TypeError, pa.ArrowException):
            return pa.array(cells, _ARROW[kind])
    read: Any = {
        "bool": lambda cell: {True: True, False: False}.get(cell, cell),
        "dynamic": lambda cell: cell if json_text and isinstance(cell, str) else json.dumps(cell),
        "long": int,
        "real": float,
        "string": str,
        "timespan": _timespan,
    }[kind]
    return pa.array([None if cell is None else read(cell) for cell in cells], _ARROW[kind])


def _timespan(cell: str | int) -> timedelta:
    if isinstance(cell, int):
        return timedelta(microseconds=cell // 10)  # Ticks of 100 ns.
    if not (match := _TIMESPAN.fullmatch(cell)):
        raise ValueError("a cell is not a timespan")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:5])
    span = timedelta(days, seconds, int((match[6] or "").ljust(6, "0")), minutes=minutes, hours=hours)
    return -span if match[1] else span


def _parsed(text: str | None) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return text  # Log Analytics sends a dynamic string without its quotes.
