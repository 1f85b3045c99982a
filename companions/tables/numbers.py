"""Text to numbers, with either decimal mark and with digit grouping."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from companions.errors import CompanionsError

DecimalMark = Literal[".", ","]

_SPACING = "' \u00a0\u2009\u202f\u2019"
_GROUPING = {".": f"[,{_SPACING}]", ",": f"[.{_SPACING}]"}
_NUMBER = {
    mark: rf"^[-+{chr(0x2212)}]?(?:(?:(?:[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)$"
    for mark, grouping in _GROUPING.items()
}


def looks_like_a_number(text: str) -> bool:
    return any(re.match(pattern, text, re.ASCII) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The mark that these cells prove, as 0,5 does and 1,234 does not."""
    stripped = {cell.strip() for cell in cells}
    point, comma = ({cell for cell in stripped if re.match(_NUMBER[mark], cell)} for mark in ".,")
    if bool(point - comma) == bool(comma - point):
        return None
    return "." if point - comma else ","


def to_numbers(text: pa.Array, mark: DecimalMark | None) -> pa.Array:
    """``mark`` is the file's habit, if known; it decides only where the column itself could be read both ways."""
    if mark == "." and (plain := from_plain(text)) is not None:
        return plain
    fits = {option: pc.match_substring_regex(text, pattern) for option, pattern in _NUMBER.items()}
    readings = [option for option in fits if pc.all(fits[option]).as_py()]
    if not readings:
        odd = min((text.filter(pc.invert(fit)) for fit in fits.values()), key=len)
        raise CompanionsError(f"{odd[0].as_py()[:60]!r} is not a number.", "Correct it, or leave the cell empty.")
    chosen = readings[0] if len(readings) == 1 else mark or _only_sensible_mark(text)
    text = pc.replace_substring_regex(text, rf"{_GROUPING[chosen]}|^\+", "")
    numbers = from_plain(pc.replace_substring(pc.replace_substring(text, ",", "."), "\u2212", "-"))
    if numbers is None:
        raise CompanionsError("its digits are not numbers.", "Write them with 0 to 9.")
    return numbers


def _only_sensible_mark(text: pa.Array) -> DecimalMark:
    marked = text.filter(pc.match_substring_regex(text, "[.,]"))
    if len(marked) == 0 or pc.all(pc.match_substring(text, ".")).as_py():
        return "."
    raise CompanionsError(
        f"{marked[0].as_py()!r} could hold a decimal mark or a thousands separator.",
        "Save the file with decimal points and no thousands separators.",
    )


def from_plain(text: pa.Array) -> pa.Array | None:
    try:
        # Arrow would read 0x1F as an integer, so reals come first.
        text[:100].cast(pa.float64())
        reals = text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    try:
        text[:100].cast(pa.int64())
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        return reals
