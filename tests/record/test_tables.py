import pandas as pd
import pytest

from rca_azure.errors import AlteredRecordError
from rca_azure.record.tables import load_table, save_table
from tests.support.records import ID, opened

TABLE = pd.DataFrame({"unit": ["a", "b"], "affected": [True, False], "total": [1.5, 2.0]})


@pytest.mark.parametrize(
    ("content", "message"),
    [(TABLE.assign(total=[1.5, 2.1]).to_parquet(), "was edited"), (b"PAR1", "is damaged"), (b"", "is damaged")],
    ids=["edited", "cut", "emptied"],
)
def test_an_altered_table_is_detected(local, content, message):
    record = opened(local)
    sha256 = save_table(record, TABLE)
    local.write_file(ID, f"tables/{sha256}.parquet", content)
    with pytest.raises(AlteredRecordError, match=message):
        load_table(record, sha256)


def test_a_missing_table_is_detected(local):
    with pytest.raises(AlteredRecordError, match="is missing"):
        load_table(opened(local), "0" * 64)


def test_a_table_comes_back_by_its_hash(store):
    record = opened(store)
    pd.testing.assert_frame_equal(load_table(record, save_table(record, TABLE)), TABLE)
