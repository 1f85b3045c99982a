import json
from datetime import timedelta

import pytest

from rca_azure.record import retention
from rca_azure.record.stores.local import LocalStore
from rca_azure.record.summary import save_summary
from rca_azure.times import now
from tests.support.records import ID, append, concluded, note, opened, request, rewrite_log, saturated


@pytest.fixture
def store(home):
    return LocalStore(home)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "20260101-00000000"], "no investigation"),
        (["verify", "../x"], "not an investigation's ID"),
        (["report", ID, "--json", "--format", "chat"], "Give one of them"),
        (["report", ID, "--output", "no/such/folder/report.md"], "Cannot write"),
    ],
)
def test_bad_input_is_one_clear_message(rca, store, arguments, message):
    opened(store)
    result = rca(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda log: [log[0], log[1].replace(b"seen", b"gone")], "Entry 2"), (lambda log: log[:1], "cut off")],
)
def test_verify_names_what_was_altered(rca, store, change, message):
    save_summary(append(opened(store), note("seen")))
    assert json.loads(rca("verify", ID, "--json").stdout)["intact"]
    rewrite_log(store, change)
    result = rca("verify", ID, "--json")
    assert (result.exit_code, json.loads(result.stdout)["intact"]) == (1, False)
    assert message in result.stderr


@pytest.mark.parametrize(("name", "start"), [("r.HTML", "<!doctype"), ("r.json", "{"), ("r.txt", "# ")])
def test_the_suffix_of_the_output_chooses_the_form(rca, store, tmp_path, name, start):
    opened(store)
    assert rca("report", ID, "--output", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text("utf-8").startswith(start)


def test_list_puts_what_waits_first_and_survives_an_altered_record(rca, store):
    append(opened(store, "20260301-00000001"), request())
    concluded(store, "20260301-00000002")
    opened(store, "20260301-00000003")
    opened(store)
    rewrite_log(store, lambda log: [log[0].replace(b"checkout", b"payments")])
    listed = json.loads(rca("list", "--json").stdout)
    assert [found["waiting"] for found in listed["investigations"]] == [["sign-off"], ["A-001"], []]
    assert list(listed["unreadable"]) == [ID]
    result = rca("list", "--waiting", "--limit", "1")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ID", "20260301-00000002"]
    assert "1 of 2" in result.stderr


@pytest.mark.parametrize("arguments", [["list"], ["report", ID], ["report", ID, "--json"], ["reject", ID, "A-001"]])
def test_recorded_text_cannot_drive_the_terminal(rca, store, arguments):
    saturated(store, "\x1b]0;title\x07\x9b2J\u202e")
    output = rca(*arguments, color=True).output
    assert "title" in output
    assert not set("\x1b\x07\x9b\u202e") & set(output)


def test_reading_an_empty_store_creates_nothing(rca, home):
    assert "no investigations" in rca("list").stdout
    assert "No record" in rca("purge").stdout
    assert not home.exists()


def test_purge_says_what_it_does(rca, store, monkeypatch):
    opened(store)
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=31))
    assert rca("purge", "--dry-run").stdout.startswith(f"{ID} would be deleted")
    assert json.loads(rca("purge", "--json").stdout)["records"][0]["outcome"] == "deleted"
    assert store.investigations() == []
