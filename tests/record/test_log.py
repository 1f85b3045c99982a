import hashlib
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_azure.errors import AlteredRecordError, InputError, StoreError
from rca_azure.record.log import MAX_ENTRY_BYTES, ConflictError, Record, read_entries
from rca_azure.record.stores.local import LocalStore
from tests.support.records import ID, append, note, opened, rewrite_log

seeded = settings(derandomize=True, database=None, deadline=None)
any_text = st.lists(st.integers(0, 0xD7FF).map(chr)).map("".join)


def written(store, texts=("one", "two", "three")):
    record = opened(store)
    for text in texts:
        append(record, note(text))
    return record


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return written(LocalStore(tmp_path_factory.mktemp("log"))).store.read_log(ID)


def rehashed(line, **changes):
    body = json.dumps(json.loads(line)["entry"] | changes)
    return f'{{"hash":"{hashlib.sha256(body.encode()).hexdigest()}","entry":{body}}}\n'.encode()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: [*log[:2], log[2].replace(b"two", b"2"), log[3]], "Entry 3 .* was edited"),
        (lambda log: [log[0], rehashed(log[1], actor="model"), *log[2:]], "Entry 3 .* does not follow"),
        (lambda log: [log[0], log[2], log[1], log[3]], "Entry 2 .* removed or moved"),
        (lambda log: [*log[:2], log[3]], "Entry 3 .* removed or moved"),
        (lambda log: log[1:], "Entry 1 .* removed or moved"),
        (lambda log: [*log, log[3]], "Entry 5 .* does not follow"),
        (lambda log: [rehashed(log[1], previous=None)], "Entry 1 .* not its opening"),
        (lambda log: [*log, b"[" * 100_000 + b"\n"], "Entry 5"),
    ],
    ids=["edited", "edited and rehashed", "reordered", "removed", "first removed", "repeated", "no opening", "nested"],
)
def test_the_first_altered_entry_is_named(local, change, message):
    written(local)
    rewrite_log(local, change)
    with pytest.raises(AlteredRecordError, match=message):
        Record.load(local, ID)


def test_a_log_copied_under_another_id_is_refused(local, content):
    local.append_log("20260302-00000000", content, 0)
    with pytest.raises(AlteredRecordError, match="not its opening"):
        Record.load(local, "20260302-00000000")


@pytest.mark.parametrize("changes", [{}, {"events": [{"type": "unheard-of"}]}])
def test_a_newer_format_is_refused_and_not_misread(local, changes):
    written(local)
    rewrite_log(local, lambda log: [*log[:3], rehashed(log[3], format=2, **changes)])
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        Record.load(local, ID)


def test_an_entry_too_large_for_one_block_is_refused_whole(local):
    with pytest.raises(StoreError, match="smaller batch"):
        append(opened(local), note("x" * MAX_ENTRY_BYTES))
    assert len(Record.load(local, ID).hashes) == 1


def test_a_writer_that_is_behind_appends_nothing(local):
    first, second = opened(local), Record.load(local, ID)
    append(first, note("first"))
    with pytest.raises(ConflictError):
        append(second, note("second"))
    assert Record.load(local, ID).head == first.head


def test_an_append_whose_acknowledgement_was_lost_counts_once(local, monkeypatch):
    record, once = opened(local), local.append_log
    monkeypatch.setattr(local, "append_log", lambda *arguments: once(*arguments) and once(*arguments))
    append(append(record, note("one")), note("two"))
    assert [entry.what for entry in Record.load(local, ID).state.timeline] == ["one", "two"]


@settings(seeded, max_examples=30)
@given(st.lists(any_text | st.sampled_from(["\n", "\r\n", "\u2028", '"}\n{"hash":"']), max_size=4))
def test_any_text_comes_back_as_it_was_written(texts):
    with tempfile.TemporaryDirectory() as folder:
        record = written(LocalStore(Path(folder)), texts)
        loaded = Record.load(record.store, ID)
    assert ([entry.what for entry in loaded.state.timeline], loaded.hashes) == (texts, record.hashes)


@settings(seeded, max_examples=300)
@given(st.floats(0, 1), st.integers(1, 255))
def test_a_change_to_any_byte_before_the_last_is_detected(content, place, mask):
    changed = bytearray(content)
    changed[int(place * (len(content) - 2))] ^= mask
    with pytest.raises((AlteredRecordError, InputError)):
        list(read_entries(ID, bytes(changed)))


@settings(seeded, max_examples=100)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=5))
def test_entries_are_accepted_only_in_their_order_from_the_first(content, order):
    lines = content.splitlines(keepends=True)
    entries = read_entries(ID, b"".join(lines[index] for index in order))
    if order == list(range(len(order))):
        assert len(list(entries)) == len(order)
    else:
        with pytest.raises(AlteredRecordError):
            list(entries)
