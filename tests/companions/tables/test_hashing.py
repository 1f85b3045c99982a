import hashlib
import io
import struct

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from companions import read_table, table_sha256

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=25)
ROW = st.fixed_dictionaries(
    {
        "host": st.text('ab,"é\n', min_size=1, max_size=3).map(lambda text: f"h{text}h") | st.none(),
        "version": st.sampled_from(["2.1", "2.10", "2.9", "3.0"]),
        "count": st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3),
        "ms": st.floats(allow_infinity=False),
        "failed": st.booleans(),
        "at": st.integers(0, 2 * 10**15).map(lambda micros: pd.Timestamp(micros, unit="us", tz="UTC")),
    }
)
TABLES = st.lists(ROW, min_size=1, max_size=8).map(pd.DataFrame)


def documented_hash(columns):
    """The form in docs/files.md, written out for columns of floats and of text that spells no value."""
    missing, parts, words = -(2**63), [], []
    for name, cells in sorted(columns.items()):
        head = struct.pack("<q", len(name.encode())) + name.encode()
        if isinstance(cells[0], str):
            texts = sorted({cell.encode() for cell in cells if cell})
            parts.append(
                head + b"s" + struct.pack(f"<{len(texts) + 1}q", len(texts), *map(len, texts)) + b"".join(texts)
            )
            words.append([texts.index(cell.encode()) if cell else missing for cell in cells])
        else:
            parts.append(head + b"n")
            words.append([missing if c is None else struct.unpack("<q", struct.pack("<d", c))[0] for c in cells])

    def mix(row):
        mixed = 0
        for word in row:
            mixed ^= word % 2**64
            mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 % 2**64
        return mixed >> 32

    rows = sorted(zip(*words, strict=True), key=lambda row: (mix(row), row))
    body = [
        part + struct.pack(f"<{len(rows)}q", *cells) for part, cells in zip(parts, zip(*rows, strict=True), strict=True)
    ]
    clashes = len(set(rows)) - len(set(map(mix, set(rows))))
    content = b"companions table 1\n" + struct.pack("<qq", len(rows), len(parts)) + b"".join(body)
    return hashlib.sha256(content).hexdigest(), clashes


@SEEDED
@given(TABLES, ROW, st.sampled_from(["host", "count", "ms", "failed", "at"]))
def test_changing_one_cell_changes_the_hash(table, other, name):
    before, after = table.loc[0, name], other[name]
    changed = pd.DataFrame([{**table.to_dict("records")[0], name: after}, *table.to_dict("records")[1:]])
    same = (pd.isna(before) and pd.isna(after)) or before == after
    assert (table_sha256(changed) == table_sha256(table)) == same


def test_names_repeats_and_pairing_all_count():
    table = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    others = [
        table.rename(columns={"b": "c"}),
        pd.concat([table, table]),
        table.assign(a=[2, 1]),
        table.assign(b=["xy", ""]),
        table.assign(a=["01", "2"]),
        table.assign(a=["1", "1.0"]),
        table.assign(a=[1, 1]),
        table.assign(a=[0, None]),
        table.assign(a=[None, None]),
        table.iloc[:0],
    ]
    assert len({table_sha256(frame) for frame in (table, *others)}) == len(others) + 1


@SEEDED
@given(TABLES, st.randoms(use_true_random=False))
def test_format_row_order_and_column_order_do_not_count(table, random):
    shuffled = table.iloc[random.sample(range(len(table)), len(table)), random.sample(range(6), 6)]
    as_csv, as_parquet = io.StringIO(shuffled.to_csv(index=False)), io.BytesIO(shuffled.to_parquet())
    assert table_sha256(as_csv) == table_sha256(read_table(as_parquet)) == table_sha256(table)


def test_storage_types_do_not_count():
    text = "at,code,ms,ok,side\n2026-03-01T14:00:00Z,500,0.1,True,a\n2026-03-01T14:01:00Z,200,2.5,False,b\n"
    as_text = pd.read_csv(io.StringIO(text), dtype=str)
    narrow = as_text.astype({"code": "int16", "ms": "float32", "side": pd.CategoricalDtype(["z", "b", "a"])})
    narrow = narrow.assign(ok=[1, 0], at=pd.to_datetime(as_text["at"]).dt.tz_convert("Asia/Tokyo").dt.as_unit("ns"))
    assert table_sha256(io.StringIO(text)) == table_sha256(as_text) == table_sha256(narrow)


def test_hash_follows_the_documented_form_also_where_rows_mix_alike():
    random = np.random.default_rng(0)
    columns = {
        "ms": [*random.random(150_000).tolist(), None, 1.0, 1.0],
        "host": [*random.choice(["é", "b", "ab", ""], 150_000).tolist(), "b", "b", "b"],
    }
    expected, clashes = documented_hash(columns)
    assert clashes
    assert table_sha256(pd.DataFrame(columns)) == table_sha256(pd.DataFrame(columns).iloc[::-1]) == expected
