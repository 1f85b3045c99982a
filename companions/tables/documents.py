"""Tables inside JSON, JSON Lines and workbooks."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import pyarrow as pa

from companions.errors import CompanionsError
from companions.tables.columns import SAMPLE, Declared, is_label, with_types
from companions.tables.layout import NotATableError, check_width, column_names, header_row, without_clutter
from companions.tables.metric_replies import readings_of
from companions.tables.numbers import decimal_mark

MAX_NESTING = 64
MAX_UNPACKED_BYTES = 1 << 30
_SHAPES = "Give a list of objects, JSON Lines, or the output of az monitor log-analytics query or app-insights query."


def read_json(content: bytes, declared: Declared) -> pa.Table:
    try:
        return with_types(_cells(_parse(content)), declared)
    except RecursionError:
        raise _too_deep() from None


def _parse(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(error, error.lineno) from None
        lines = io.StringIO(error.doc, newline=None)
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise _invalid(error, number) from None
    return records


def _invalid(error: json.JSONDecodeError, line: int) -> CompanionsError:
    return CompanionsError(f"line {line} is not valid JSON ({error.msg}).", "Correct it, or export the file again.")


def _too_deep() -> CompanionsError:
    return CompanionsError(f"values are nested over the limit of {MAX_NESTING} levels.", "Flatten them.")


def _cells(document: Any) -> pa.Table:
    if isinstance(document, dict):
        return _from_object(document)
    if not isinstance(document, list) or not document or not all(isinstance(row, dict) for row in document):
        raise NotATableError("it holds no rows.", _SHAPES)
    names = list({name: None for row in document for name in row})
    check_width(len(names))
    # az monitor log-analytics query adds this column, and writes every value through str(), null as None.
    if document[0].get("TableName") == "PrimaryResult":
        names.remove("TableName")
        document = [{name: value for name, value in row.items() if value != "None"} for row in document]
    return pa.table([to_column([row.get(name) for row in document]) for name in names], names=names)


def _from_object(document: Mapping[str, Any]) -> pa.Table:
    if document.get("error") and "tables" in document:
        raise CompanionsError("it is the reply to a query that failed part-way.", "Narrow the query and export again.")
    if readings := readings_of(document):
        return _cells(readings)
    rows, columns = document.get("rows", document.get("data")), document.get("columns")
    if isinstance(rows, list) and isinstance(columns, list):
        names = [str(column.get("name") if isinstance(column, dict) else column) for column in columns]
        if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
            raise CompanionsError(f"not every row has {len(names)} values.", "Export the file again.")
        return pa.table([to_column([row[place] for row in rows]) for place in range(len(names))], names=names)
    tables = document.get("tables")
    if isinstance(tables, list) and tables and all(isinstance(table, dict) and "rows" in table for table in tables):
        if len(tables) > 1:
            raise CompanionsError(f"it holds {len(tables)} tables.", "Export one table a file.")
        return _from_object(tables[0])
    lists = [value for value in document.values() if isinstance(value, list) and value]
    if len(wrapped := [value for value in lists if isinstance(value[0], dict)]) == 1:
        return _cells(wrapped[0])
    if len(lists) == len(document) > 1 and len({len(value) for value in lists}) == 1:
        return pa.table([to_column(value) for value in lists], names=list(document))
    raise NotATableError("it holds an object, not rows.", _SHAPES)


def to_column(values: Sequence[Any]) -> pa.Array:
    """Values of one plain type keep it; nested ones become JSON, and a mixture becomes text."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, dict | list) for kind in kinds):
        return pa.array([None if value is None else to_json(value) for value in values], pa.json_())
    if kinds and not (bool in kinds and len(kinds) > 1):
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True, default=_text)
    if text.count("{") + text.count("[") > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise _too_deep()
    return text


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value)


def read_workbook(content: bytes, declared: Declared) -> pa.Table:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise CompanionsError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB.", "Save it as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in visible}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise NotATableError(f"it is not a readable workbook ({error}).", "Save it as xlsx or CSV.") from None
    # A sheet of notes is one column wide.
    filled = [name for name, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1] or visible[:1]
    if len(filled) != 1:
        raise CompanionsError(f"it has {len(filled)} sheets with data ({', '.join(filled)}).", "Keep one a file.")
    return _from_sheet(sheets[filled[0]].to_python(), declared)


def _from_sheet(sheet: list[list[Any]], declared: Declared) -> pa.Table:
    top = [[_text(cell) for cell in row] for row in sheet[:SAMPLE]]
    place = header_row(top)
    names, body = column_names(top[place]), sheet[place + 1 :]
    columns = [[row[index] for row in body] for index in range(len(names))]
    # Numbers that were typed in as text may have a decimal comma, and share a column with true numbers.
    figures = [index for index, name in enumerate(names) if not is_label(name, declared)]
    mark = decimal_mark(cell for index in figures for cell in columns[index][:200] if isinstance(cell, str))
    if mark == ",":
        for index in figures:
            columns[index] = [_text(c).replace(".", ",") if isinstance(c, float) else c for c in columns[index]]
    marks = {names[index]: mark for index in figures if all(isinstance(cell, str) for cell in columns[index])}
    text = pa.table([pa.array(map(_text, cells), pa.string()) for cells in columns], names=names)
    return with_types(without_clutter(text), declared, marks)
