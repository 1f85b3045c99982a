"""The contract that both stores keep."""

import itertools
import multiprocessing
import time

import pytest

from rca_azure.errors import InputError, RefusedError
from rca_azure.record import models as m
from rca_azure.record.hashing import digest
from rca_azure.record.log import ConflictError, Record
from rca_azure.record.status import approval_status
from rca_azure.record.summary import read_summaries, save_summary
from tests.support.records import ID, INCIDENT, append, decided, note, opened, request

OTHER = "20260302-00000004"
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture
def processes():
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    return multiprocessing.get_context("fork")


def at_once(processes, work):
    """The results of ``work(number)`` in eight processes that start together."""
    start, results = processes.Barrier(8), processes.Queue()

    def run(number):
        start.wait()
        results.put(work(number))

    workers = [processes.Process(target=run, args=(number,)) for number in range(8)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 8
    return [results.get() for _ in workers]


def persistently(store, work):
    while True:
        try:
            return work(Record.load(store, ID))
        except ConflictError:
            continue


@pytest.mark.parametrize("name", ["../../keys/x", f"{ID}/..", f"{ID}\n", "", "٢٠٢٦٠٣٠١-ab12cd34"])
def test_a_name_that_is_no_id_never_becomes_a_path(local, name):
    for use in (local.read_log, local.pseudonym_key, local.read_decisions, local.delete):
        with pytest.raises(InputError, match="not an investigation's ID"):
            use(name)


def test_an_append_succeeds_only_at_the_end_of_the_log(store):
    assert not store.append_log(ID, b"nowhere\n", 5)
    assert store.investigations() == []
    assert store.append_log(ID, b"one\n", 0)
    assert [store.append_log(ID, b"stale\n", position) for position in (0, 2, 9)] == [False] * 3
    assert store.append_log(ID, b"two\n", 4)
    assert store.read_log(ID) == b"one\ntwo\n"


def test_what_was_never_written_reads_as_absent(store):
    assert (store.read_log(ID), store.read_file(ID, "report.md"), store.read_decisions(ID)) == (b"", None, {})
    assert store.read_index(["0"]) == [b""]


def test_a_file_is_replaced_whole(store):
    store.write_file(ID, "tables/a.parquet", b"a long first version")
    assert store.write_file(ID, "tables/a.parquet", b"short").endswith("a.parquet")
    assert store.read_file(ID, "tables/a.parquet") == b"short"


def test_a_decision_written_twice_is_kept_once(store):
    for investigation in (ID, ID, OTHER):
        store.add_decision(investigation, "name", investigation.encode())
    assert store.read_decisions(ID) == {"name": ID.encode()}


def test_rule_15_deleting_a_record_destroys_its_key_and_spares_its_neighbour(store):
    keys = {}
    for name in (ID, OTHER):
        decided(opened(store, name), "feedback", "correct")
        store.write_file(name, "tables/a.parquet", b"rows")
        keys[name] = store.pseudonym_key(name)
    store.delete(ID)
    store.delete(ID)
    assert (store.investigations(), store.read_decisions(ID)) == ([OTHER], {})
    assert store.pseudonym_key(ID) not in keys.values()
    assert store.pseudonym_key(OTHER) == keys[OTHER]
    assert len(Record.load(store, OTHER).ledger) == 1


def test_rule_15_no_new_key_is_made_for_a_record_that_holds_pseudonyms(store):
    append(opened(store), m.Context(kind="alert", locator="alert", text="from anon-ip-0123456789ab"))
    with pytest.raises(RefusedError, match="is gone"):
        store.pseudonym_key(ID)


def test_eight_processes_lose_no_event_and_no_exposure_and_share_one_key(connect, store, processes):
    opened(store)

    def write(number):
        own = connect()
        key = own.pseudonym_key(ID)
        exposure = m.Exposure(lineages=[f"table {number}"], columns=["*"], window=INCIDENT, by="E-001")
        save_summary(persistently(own, lambda record: append(record, exposure)))
        return key

    assert len(set(at_once(processes, write))) == 1
    record, [summary] = Record.load(store, ID), read_summaries(store)
    tables = [f"table {number}" for number in range(8)]
    assert sorted(exposure.lineages[0] for exposure in record.state.exposures) == tables
    assert (summary.lineages, summary.head) == (tables, record.head)


def test_eight_processes_lose_no_change_to_one_index_file(connect, store, processes):
    at_once(processes, lambda number: connect().update_index("0", lambda content: content + bytes([number])))
    assert sorted(store.read_index(["0"])[0]) == list(range(8))


def test_rule_12_eight_processes_consume_a_one_call_approval_once(connect, store, processes):
    asked = request()
    decided(append(opened(store), asked), "approve", asked.id, digest(asked))

    def consume(number):
        def use(record):
            if approval_status(record, asked) != "Approved":
                return False
            return bool(append(record, m.ApprovalUse(approval=asked.id, digest="d" * 64, nonce=str(number))))

        return persistently(connect(), use)

    assert sum(at_once(processes, consume)) == 1
    assert approval_status(Record.load(store, ID), asked) == "Consumed"


def test_a_killed_writer_loses_no_acknowledged_event(connect, store, processes):
    opened(store)

    def write(name, acknowledge):
        own = connect()
        for number in itertools.count():
            text = f"{name}/{number}"
            save_summary(persistently(own, lambda record, text=text: append(record, note(text))))
            acknowledge.send(text)

    acknowledged = set()
    for name, delay in enumerate((0, 0.001, 0.003, 0.008)):
        receiver, sender = processes.Pipe(duplex=False)
        writer = processes.Process(target=write, args=(name, sender))
        writer.start()
        assert receiver.poll(60)
        time.sleep(delay)
        writer.kill()
        writer.join()
        while receiver.poll():
            acknowledged.add(receiver.recv())
    record = persistently(store, lambda record: append(record, note("after")))
    assert acknowledged < {entry.what for entry in record.state.timeline}
