"""Recorded text stays text, as judged by a CommonMark parser with tables and strikethrough."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rca_azure.report.blocks import Bullets, Code, Heading, Paragraph, Table
from rca_azure.report.markdown import to_markdown
from rca_azure.report.rendering import render
from rca_azure.text import plain
from tests.support.records import saturated

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>|~$&#!-+=.:;1 \n\ra\t",
    *(
        "```",
        "~~~",
        "---",
        "1. ",
        "2) ",
        "    ",
        "&amp;",
        "&#60;",
        "[a]: b",
        "![a](b)",
        "<b>",
        "<!--",
        "\x1b[2J",
        "\u202e",
    ),
    *("https://a.example/b", "www.a.example", "a@b.example", "@channel", "<=a@b.example>"),
]
HOSTILE = "x | y\n\n# z\n```\n<img src=a> ![i](https://a.example/i) [l](b) **b** @here \x1b[2J \\"


def shape(markdown):
    """The structure without the words. Code spans are how addresses are kept from becoming links."""
    tokens = [inner for token in PARSER.parse(markdown) for inner in (token, *(token.children or ()))]
    return [token.type for token in tokens if token.type not in ("text", "code_inline")]


def blocks(text):
    return [Heading(text), Paragraph(text), Bullets([text, text]), Table(["a", "b"], [[text, text]]), Code(text)]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("a #")
@example("___")
@example("--")
def test_any_text_keeps_the_structure_and_reads_as_it_was(text):
    markdown = to_markdown(blocks(text))
    assert shape(markdown) == shape(to_markdown(blocks("word")))
    lines = [token.children for token in PARSER.parse(markdown) if token.children]
    shown = ["".join(piece.content for piece in line) for line in lines]
    assert shown.count(plain(" ".join(text.split()))) >= 6


@pytest.mark.parametrize("address", ["https://a.example/b", "www.a.example", "a.example", "a@b", "@here", "//10.0.0.1"])
def test_what_a_renderer_would_link_or_notify_is_set_as_code(address):
    assert to_markdown([Paragraph(f"See {address}, please")]) == f"See `{address}`, please"


@pytest.mark.parametrize("passed", [True, False])
@pytest.mark.parametrize("form", ["markdown", "chat"])
def test_no_field_of_a_record_can_change_a_reports_structure(store, form, passed):
    hostile, harmless = (
        render(saturated(store, text, f"2026030{day}-00000000", passed=passed), form)
        for day, text in enumerate((HOSTILE, "word"), 1)
    )
    assert shape(hostile) == shape(harmless)
    assert "\x1b" not in hostile


def test_the_chat_block_gives_the_target_back_without_anything_that_closes_a_fence(store):
    block = PARSER.parse(render(saturated(store, "``` <!channel>"), "chat"))[-1].content
    assert json.loads(block)["target"] == "``` <!channel>"
    assert not {"`", "<"} & set(block)
