import pandas as pd
import pytest

from rca_azure.sources.engine import Table, run_kql
from rca_azure.sources.frames import from_wire

COLUMNS = [
    ("B", "bool"),
    ("T", "datetime"),
    ("D", "dynamic"),
    ("L", "int"),
    ("R", "decimal"),
    ("S", "guid"),
    ("P", "timespan"),
]
LOG_ANALYTICS = [[True, "2026-03-01T12:00:00.1234567Z", '{"a":[1]}', 7, 1.5, "x", "-1.02:03:04.5000001"], [None] * 7]
KUSTO = [[1, "2026-03-01T12:00:00.1234567Z", {"a": [1]}, 7, "1.5", "x", -937845000000], [None] * 7]


@pytest.mark.parametrize(
    ("kind", "cell"),
    [("long", "many"), ("long", 2**70), ("datetime", "soon"), ("datetime", 5), ("timespan", "1h"), ("bool", {})],
)
def test_cell_of_another_type_is_an_error(kind, cell):
    with pytest.raises(ValueError, match=r"cell|many"):
        from_wire([("X", kind)], [[cell]], json_text=True)


def test_short_row_is_an_error():
    with pytest.raises(ValueError, match="fewer cells"):
        from_wire(COLUMNS, [[True]], json_text=True)


def test_every_kind_of_source_gives_one_frame():
    frame = from_wire(COLUMNS, LOG_ANALYTICS, json_text=True)
    assert list(map(str, frame.dtypes)) == [
        "boolean",
        "datetime64[us, UTC]",
        "object",
        "Int64",
        "float64",
        "str",
        "timedelta64[us]",
    ]
    assert frame.loc[1, ["D", "S"]].tolist() == [None, ""]
    pd.testing.assert_frame_equal(from_wire(COLUMNS, KUSTO, json_text=False), frame)
    pd.testing.assert_frame_equal(run_kql("Rows", {"Rows": Table.of(frame)}).rows(), frame)


def test_frame_can_be_written_to():
    frame = from_wire([("R", "real"), ("L", "long")], [[1.5, 2]], json_text=True)
    frame.loc[0, ["R", "L"]] = 0
    assert frame.to_numpy().tolist() == [[0, 0]]


def test_dynamic_string_stays_a_string():
    assert from_wire([("D", "dynamic")], [["12"]], json_text=False)["D"].tolist() == ["12"]
    assert from_wire([("D", "dynamic")], [["plain"]], json_text=True)["D"].tolist() == ["plain"]


def test_extreme_values_survive():
    frame = from_wire([("T", "datetime"), ("R", "real")], [["0001-01-01T00:00:00Z", "-Infinity"]], json_text=False)
    assert (frame["T"][0].year, frame["R"][0]) == (1, float("-inf"))
