import shutil
from datetime import timedelta

import pytest

from rca_azure.errors import StoreError
from rca_azure.record import log, retention
from rca_azure.record.summary import read_summaries, save_summary
from rca_azure.times import now
from tests.support.records import ID, append, decided, note, opened, rewrite_log

KEPT_LONGER = "20260302-00000004"


@pytest.fixture(autouse=True)
def a_month_later(monkeypatch):
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=31))


def outcomes(store, **options):
    return {disposal.investigation: disposal.outcome for disposal in retention.purge(store, **options)}


def test_a_held_record_is_kept_until_it_is_released(store):
    record = decided(opened(store), "hold")
    assert outcomes(store) == {ID: "held"}
    decided(record, "release")
    assert outcomes(store) == {ID: "deleted"}


def test_a_record_whose_hold_was_removed_by_hand_is_kept(local, home):
    save_summary(decided(opened(local), "hold"))
    shutil.rmtree(home / "ledger")
    assert (outcomes(local), local.investigations()) == ({ID: "failed"}, [ID])


def test_a_record_that_cannot_be_read_is_kept_and_stops_no_other(local):
    for name in (ID, KEPT_LONGER):
        save_summary(opened(local, name))
    rewrite_log(local, lambda lines: [lines[0].replace(b'"retention_days":30', b'"retention_days":1')])
    assert (outcomes(local), local.investigations()) == ({ID: "failed", KEPT_LONGER: "deleted"}, [ID])


def test_a_dry_run_deletes_nothing(local):
    opened(local)
    assert (outcomes(local, dry_run=True), local.investigations()) == ({ID: "would be deleted"}, [ID])


def test_the_record_and_not_a_stale_summary_says_when_retention_ends(local, monkeypatch):
    save_summary(record := opened(local))
    monkeypatch.setattr(log, "now", lambda: now() + timedelta(days=20))
    append(record, note("Still at work"))
    assert outcomes(local) == {}


def test_each_record_has_the_retention_that_it_recorded(store):
    save_summary(opened(store))
    save_summary(opened(store, KEPT_LONGER, retention_days=32))
    key = store.pseudonym_key(ID)
    assert outcomes(store) == {ID: "deleted"}
    assert [summary.id for summary in read_summaries(store)] == store.investigations() == [KEPT_LONGER]
    assert store.pseudonym_key(ID) != key


def test_a_deletion_that_was_cut_short_is_finished_by_the_next_purge(local, home, monkeypatch):
    def only_the_ledger(_):
        shutil.rmtree(home / "ledger")
        raise StoreError("The connection was lost.")

    save_summary(decided(opened(local), "feedback", "correct"))
    with monkeypatch.context() as patch:
        patch.setattr(local, "delete", only_the_ledger)
        assert outcomes(local) == {ID: "failed"}
    assert outcomes(local) == {ID: "deleted"}
