from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rca_azure.config import Limits
from rca_azure.errors import CollectionError, InputError
from rca_azure.sources import engine
from rca_azure.sources.engine import Table, run_kql

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
EVENTS = pd.DataFrame(
    {
        "At": pd.to_datetime(["2026-03-01T13:00:30+01:00", "2026-03-01T13:07:00+01:00", None]),
        "Code": [500.0, 200.0, None],
        "Text": ["a", None, "A"],
        "Ok": [True, False, None],
        "Count": pd.array([7, 2, None], "Int64"),
        "Ms": pd.array([1.5, float("nan"), 3.0], "float32"),
        "Bag": ['{"tier": "free"}', "not json", None],
    }
)
DECLARED = {"Code": "string", "Bag": "dynamic"}


def run(kql, **options):
    return run_kql(kql, {"Events": Table.of(EVENTS, DECLARED)}, **options)


@pytest.fixture
def on_disk(tmp_path):
    """A declared Parquet file beside files that no query may read."""
    EVENTS.to_parquet(tmp_path / "it's.parquet")
    EVENTS.to_parquet(tmp_path / "other.parquet")
    (tmp_path / "other.csv").write_text("secret\n42\n")
    return {"Events": Table((tmp_path / "it's.parquet",), pq.read_schema(tmp_path / "it's.parquet"), DECLARED)}


@pytest.mark.parametrize("name", ["other.csv", "other.parquet", "*.csv", "*.parquet"])
def test_query_cannot_read_a_file_that_was_not_declared(on_disk, tmp_path, name):
    reply = run_kql(f'["{tmp_path / name}"]', on_disk)
    assert (reply.status, reply.frame) == ("denied", None)


@pytest.mark.parametrize("kql", [".set-or-replace Events <| print 1", ".drop table Events", "print getenv('HOME')"])
def test_query_cannot_write_or_reach_the_process(kql):
    assert run(kql).status == "failed"


def test_query_cannot_read_a_python_variable():
    assert "There is no table tables" in run("tables | count").problem


@pytest.mark.parametrize(
    "sql", ["SET enable_external_access = true", "SET memory_limit = '9GB'", "COPY Events TO '{}'"]
)
def test_lock_holds_below_the_translator(on_disk, tmp_path, sql):
    with engine._locked_database(on_disk, 100) as database, pytest.raises(duckdb.Error, match=r"locked|disabled"):
        database.execute(sql.format(tmp_path / "copy.csv"))
    assert not (tmp_path / "copy.csv").exists()


def test_rule_13_result_over_a_cap_is_partial_and_has_no_rows():
    assert len(run("Events", limits=Limits(rows=3)).rows()) == 3
    over_rows = run("Events", limits=Limits(rows=2))
    over_bytes = run_kql(
        "Numbers", {"Numbers": Table.of(pa.table({"N": np.arange(200_000)}))}, limits=Limits(reply_megabytes=1)
    )
    assert [(reply.status, reply.frame) for reply in (over_rows, over_bytes)] == [("partial", None)] * 2
    with pytest.raises(CollectionError, match="more than 2 rows"):
        over_rows.rows()


def test_runaway_query_is_stopped():
    numbers = {"Numbers": Table.of(pa.table({"Key": [1] * 300_000, "N": range(300_000)}))}
    kql = "Numbers | join kind=inner Numbers on Key | summarize max(N * N1)"
    reply = run_kql(kql, numbers, limits=Limits.model_construct(query_seconds=0.1))
    assert reply.status == "failed" and "ran for more than" in reply.problem


def test_query_over_the_memory_limit_fails():
    numbers = Table.of(pa.table({"N": np.arange(2_000_000)}))
    reply = run_kql("Numbers | summarize count() by N", {"Numbers": numbers}, memory_megabytes=20)
    assert reply.status == "failed" and "20 MB of memory" in reply.problem


def test_mistyped_column_gets_the_nearest_name():
    assert run("Events | where Cuont > 1").advice == "Did you mean Count?"


def test_columns_that_differ_only_in_case_are_refused():
    with pytest.raises(InputError, match="differ only in case"):
        Table.of(pd.DataFrame({"ms": [1], "MS": [2]}))


def test_no_rows_is_empty_with_the_same_types():
    reply = run("Events | where Count > 9")
    assert reply.status == "empty"
    assert reply.rows().dtypes.equals(run("Events").rows().dtypes)


def test_parquet_in_place_and_memory_give_one_answer(on_disk):
    pd.testing.assert_frame_equal(run_kql("Events", on_disk).rows(), run("Events").rows())


@pytest.mark.parametrize(
    ("kql", "expected"),
    [
        ("where Text == '' | count", [1]),
        ("where Text == 'a' | count", [1]),
        ("where Code startswith '5' | project Code", ["500"]),
        ("where Ms > 2 | count", [1]),
        ("where Bag.tier == 'free' | project Bag", [{"tier": "free"}]),
        ("where Count == 2 | project Bag", ["not json"]),
        ("where Count == 7 | project Count / 2", [3]),
        ("summarize sum(Count)", [9]),
        ("where Count == 7 | project bin(At, 5m)", [NOON]),
        ("where Count == 7 | project At - now() - 1d", [pd.Timedelta(days=-1, seconds=30)]),
        ("where Count == 7 | project split('a,b', ',')", [["a", "b"]]),
    ],
)
def test_engine_answers_as_kusto_does(kql, expected):
    assert run(f"Events | {kql}", now=NOON).rows().iloc[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("kql", "here"),
    [
        ("print bin(datetime(2007-01-03), 7d)", datetime(2006, 12, 28, tzinfo=UTC)),
        ("events | where TEXT == 'a' | count", 1),
        ("Events | where isnotempty(Code) | summarize countif(Code == 500)", 1),
        ("print datetime(2026-03-01T12:00:00.0000001Z)", NOON),
    ],
)
def test_documented_differences_from_kusto_are_still_so(kql, here):
    assert run(kql).rows().iloc[0, 0] == here


def test_queries_in_several_threads_do_not_mix():
    with ThreadPoolExecutor(4) as threads:
        replies = threads.map(lambda number: run(f"Events | summarize max(Count + {number})"), range(4))
    assert [reply.rows().iloc[0, 0] for reply in replies] == [7, 8, 9, 10]
