"""The per-unit tables behind the statistics, stored under the hash of their content."""

from __future__ import annotations

import hashlib
import io
from typing import TYPE_CHECKING

from rca_azure.errors import AlteredRecordError
from rca_azure.record.log import Record
from rca_azure.record.models import TestResult

if TYPE_CHECKING:
    import pandas as pd


def save_table(record: Record, table: pd.DataFrame) -> str:
    from companions import table_sha256

    sha256 = table_sha256(table)
    record.store.write_file(record.id, f"tables/{sha256}.parquet", table.to_parquet(index=False))
    return sha256


def file_sha256(record: Record, sha256: str) -> str:
    return hashlib.sha256(record.store.read_file(record.id, f"tables/{sha256}.parquet") or b"").hexdigest()


def check_table(record: Record, result: TestResult) -> None:
    """Parses the table only if its bytes have changed."""
    if result.table_sha256 and file_sha256(record, result.table_sha256) != result.file_sha256:
        load_table(record, result.table_sha256)


def load_table(record: Record, sha256: str) -> pd.DataFrame:
    import pandas as pd
    import pyarrow

    from companions import table_sha256

    def altered(how: str) -> AlteredRecordError:
        return AlteredRecordError(f"Table {sha256} of {record.id} {how}.", "Restore the record from a backup.")

    content = record.store.read_file(record.id, f"tables/{sha256}.parquet")
    if content is None:
        raise altered("is missing")
    try:
        table = pd.read_parquet(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError, ValueError):
        raise altered("is damaged") from None
    if table_sha256(table) != sha256:
        raise altered("was edited: its hash differs")
    return table
