import shutil
from datetime import timedelta

import pytest

from rca_azure.errors import AlteredRecordError, StoreError
from rca_azure.record import models as m
from rca_azure.record import status
from rca_azure.record.integrity import check_heads
from rca_azure.record.log import Record
from rca_azure.record.summary import read_summaries, reconciled_summaries, save_summary
from rca_azure.times import now
from tests.support.records import ID, INCIDENT, append, concluded, decided, note, opened, request, rewrite_log, verdict

NEIGHBOUR = "20260302-00000004"  # In the same file of the index.
EXPOSURE = m.Exposure(lineages=["secrets"], columns=["*"], window=INCIDENT, by="E-001")


def test_a_slow_writer_cannot_hide_a_later_exposure_or_decision(store):
    slow = opened(store)
    assert slow.ledger == []
    save_summary(decided(append(Record.load(store, ID), EXPOSURE), "feedback", "wrong"))
    save_summary(slow)
    [summary] = read_summaries(store)
    assert (summary.lineages, summary.feedback, summary.entries) == (["secrets"], "wrong", 2)


def test_a_cut_off_log_stays_detected_and_exposed_after_more_is_appended(local):
    save_summary(append(opened(local), EXPOSURE))
    rewrite_log(local, lambda lines: lines[:1])
    record = append(append(Record.load(local, ID), note("one")), note("two"))
    save_summary(record)
    with pytest.raises(AlteredRecordError, match=r"The summary names .* cut off"):
        check_heads(record)
    assert read_summaries(local)[0].lineages == ["secrets"]


def test_a_sign_off_shows_a_cut_off_log_without_any_summary(local):
    decided(concluded(local), "sign-off")
    rewrite_log(local, lambda lines: lines[:1])
    with pytest.raises(AlteredRecordError, match="A sign-off by oncall names"):
        check_heads(Record.load(local, ID))


def test_a_removed_decision_is_detected(local, home):
    save_summary(decided(opened(local), "hold"))
    shutil.rmtree(home / "ledger")
    with pytest.raises(AlteredRecordError, match="decision was removed"):
        check_heads(Record.load(local, ID))


def test_a_record_opened_again_after_its_folder_was_deleted_is_intact(local, home):
    save_summary(concluded(local))
    shutil.rmtree(home / "records")
    save_summary(record := opened(local))
    assert "is present" in check_heads(record)


def test_another_writer_is_not_taken_for_tampering(local):
    reader = opened(local)
    save_summary(append(Record.load(local, ID), note("later")))
    assert "is present" in check_heads(reader)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-9], lambda _: b"not gzip"])
@pytest.mark.parametrize("writer_first", [False, True])
def test_a_damaged_index_is_rebuilt_from_the_records(local, damage, writer_first):
    records = [opened(local, name) for name in (ID, NEIGHBOUR)]
    for record in records:
        save_summary(record)
    before = read_summaries(local)
    local.update_index("4.jsonl.gz", damage)
    if writer_first:
        save_summary(records[1])
    assert read_summaries(local) == before


def test_summaries_are_read_without_any_log(store, monkeypatch):
    save_summary(concluded(store))
    monkeypatch.setattr(store, "read_log", None)
    [summary] = read_summaries(store)
    assert (summary.target, summary.established) == ("web", True)


def test_a_reader_who_may_not_write_still_gets_every_summary(local, monkeypatch):
    def refuse(*_):
        raise StoreError("Read-only.")

    opened(local)
    monkeypatch.setattr(local, "update_index", refuse)
    assert [summary.id for summary in reconciled_summaries(local)[0]] == [ID]


def test_one_altered_record_is_named_and_stops_no_other(local):
    opened(local)
    rewrite_log(local, lambda lines: [lines[0].replace(b"checkout", b"payments")])
    save_summary(opened(local, NEIGHBOUR))
    summaries, unreadable = reconciled_summaries(local)
    assert [summary.id for summary in summaries] == [NEIGHBOUR]
    assert "was edited" in unreadable[ID]


def test_a_forged_record_with_a_sound_chain_stops_no_other(local):
    append(opened(local), verdict())
    save_summary(opened(local, NEIGHBOUR))
    assert "cites 'H-001'" in reconciled_summaries(local)[1][ID]


def test_reconciling_finds_a_record_without_a_summary_and_forgets_a_deleted_one(store):
    save_summary(opened(store))
    opened(store, NEIGHBOUR)
    store.delete(ID)
    assert [summary.id for summary in reconciled_summaries(store)[0]] == [NEIGHBOUR]
    assert [summary.id for summary in read_summaries(store)] == [NEIGHBOUR]


def test_an_expired_request_no_longer_waits(local, monkeypatch):
    save_summary(append(opened(local), request()))
    assert reconciled_summaries(local)[0][0].waiting == ["A-001"]
    monkeypatch.setattr(status, "now", lambda: now() + timedelta(days=1))
    assert reconciled_summaries(local)[0][0].waiting == []


@pytest.mark.parametrize(("wanted", "found"), [(['cart "É"'], 1), (["CHECKOUT"], 1), (["check"], 0), ([], 0)])
def test_mentioning_matches_whole_values(local, wanted, found):
    save_summary(opened(local, services=["checkout", 'cart "É"']))
    assert len(read_summaries(local, mentioning=wanted)) == found
