import os
import time

from rca_azure.policy.redaction import Redactor
from rca_azure.sources import runbooks
from rca_azure.sources.runbooks import search_runbooks


def search(folder, words, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text)
    return search_runbooks([folder], words, Redactor(b"key"))


def test_a_link_is_not_followed_and_says_so(tmp_path):
    (tmp_path / "outside.md").write_text("checkout notes")
    (folder := tmp_path / "runbooks").mkdir()
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    (folder / "up").symlink_to(tmp_path)
    found = search(folder, "checkout")
    assert found.hits == []
    assert "link.md is a link" in found.not_searched[0]


def test_whatever_was_not_searched_is_named(tmp_path, monkeypatch):
    assert "Cannot read" in search_runbooks([tmp_path / "gone"], "checkout", Redactor(b"key")).not_searched[0]
    monkeypatch.setattr(runbooks, "MAX_FILES", 2)
    monkeypatch.setattr(runbooks, "MAX_FILE_BYTES", 20)
    count, size = search(tmp_path, "checkout", a="checkout " * 5, b="checkout", c="checkout").not_searched
    assert "first 2 runbooks" in count
    assert "a.md is over the limit" in size


def test_rare_words_and_titles_rank_first_and_unrelated_pages_not_at_all(tmp_path):
    found = search(
        tmp_path,
        "Why does checkout fail with SqlException?",
        database="# Database\nIntro\nWhen checkout failed with a SqlException, look at the pool.\nThen the locks.",
        checkout="# Checkout\nWho owns it.",
        holidays="# Holidays\nWhy the office is shut, with dates. Precheckout.",
    )
    assert [hit.path.stem for hit in found.hits] == ["database", "checkout"]
    assert found.hits[0].excerpt == "When checkout failed with a SqlException, look at the pool. Then the locks."


def test_rule_16_a_hit_shows_its_age_and_is_redacted_and_bounded(tmp_path):
    (page := tmp_path / "old.md").write_text("For checkout use password=hunter2 " + "and so on " * 100)
    os.utime(page, (time.time() - 400.5 * 86_400,) * 2)
    (hit,) = search(tmp_path, "checkout").hits
    assert hit.age_days == 400
    assert hit.excerpt.startswith("For checkout use password=[removed-password]")
    assert len(hit.excerpt) == runbooks.MAX_EXCERPT_CHARACTERS
