import errno
import os
import stat

import pytest

from rca_azure.errors import StoreError
from rca_azure.record.log import Record
from rca_azure.record.stores.local import LocalStore
from rca_azure.record.summary import save_summary
from tests.support.records import ID, append, decided, note, opened, rewrite_log


def fill_disk(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)


def filled(store):
    record = decided(opened(store), "feedback", "correct")
    store.write_file(ID, "tables/a.parquet", b"rows")
    store.pseudonym_key(ID)
    save_summary(record)


def test_a_home_that_is_a_file_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="RCA_AZURE_HOME"):
        opened(LocalStore(tmp_path / "file"))


def test_a_full_disk_fails_the_first_write_and_leaves_nothing(local, home, monkeypatch):
    fill_disk(monkeypatch)
    with pytest.raises(StoreError, match=r"No space left on device\. Free space"):
        opened(local)
    assert list((home / "records").iterdir()) == []


def test_a_full_disk_keeps_the_earlier_version_of_a_file(local, home, monkeypatch):
    local.write_file(ID, "report.md", b"earlier")
    fill_disk(monkeypatch)
    with pytest.raises(StoreError):
        local.write_file(ID, "report.md", b"later")
    assert [path.read_bytes() for path in (home / "records" / ID).iterdir()] == [b"earlier"]


def test_space_running_out_in_mid_entry_leaves_a_record_that_can_go_on(local):
    resource = pytest.importorskip("resource")
    record, limits = opened(local), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(local.read_log(ID)) + 50, limits[1]))
    try:
        with pytest.raises(StoreError, match="Free space"):
            append(record, note("lost"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    append(Record.load(local, ID), note("kept"))
    assert [entry.what for entry in Record.load(local, ID).state.timeline] == ["kept"]


@pytest.mark.parametrize("missing", [1, 2, 150])
def test_a_torn_last_line_is_ignored_and_then_overwritten(local, missing):
    append(opened(local), note("torn " * 100))
    rewrite_log(local, lambda lines: [lines[0], lines[1][:-missing]])
    append(Record.load(local, ID), note("next"))
    assert [entry.what for entry in Record.load(local, ID).state.timeline] == ["next"]
    assert local.read_file(ID, "events.jsonl") == local.read_log(ID)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_rule_15_only_the_owner_can_read_the_store_whatever_the_umask(local, home):
    before = os.umask(0)
    try:
        filled(local)
    finally:
        os.umask(before)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (home, *home.rglob("*"))}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_deleting_a_record_leaves_no_file_of_it(local, home):
    filled(local)
    assert len(list(home.rglob(ID))) == 3
    local.delete(ID)
    assert list(home.rglob(f"*{ID}*")) == []
