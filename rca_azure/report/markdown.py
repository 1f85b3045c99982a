"""Blocks as Markdown in which recorded text can make no link, image, tag, table cell or fence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rca_azure.report import blocks as b
from rca_azure.text import plain

# Renderers link bare addresses and chat tools notify @names. No backslash stops that everywhere; a code span does.
_WORD = re.compile(r"[^\s`|\\<>\[\]()*,;\"']+")
_LINKABLE = re.compile(r"//|@|[^\s.]\.[^\W\d_]{2}|\d\.\d+\.\d+\.\d|www\.", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|<(?![ =])|#$")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>]|[-+=](?![\w.])))")


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda mark: "&lt;" if mark[0] == "<" else f"\\{mark[0]}", text)


def _inline(text: object) -> str:
    line = plain(" ".join(str(text).split()))
    pieces, done = [], 0
    for word in _WORD.finditer(line) if _LINKABLE.search(line) else ():
        if _LINKABLE.search(address := word[0].rstrip(".:")):
            pieces += [_escape(line[done : word.start()]), f"`{address}`"]
            done = word.start() + len(address)
    return "".join([*pieces, _escape(line[done:])])


def _labelled(label: str, text: object) -> str:
    """Text that begins a line could also open a list, a quotation or a heading."""
    return f"**{_inline(label)}:** {_inline(text)}".rstrip() if label else _OPENS_BLOCK.sub(r"\1\\", _inline(text))


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(_inline(cell).replace("|", "\\|") for cell in cells) + " |"


def _block(block: b.Block) -> str:
    match block:
        case b.Heading(text):
            return f"### {_inline(text)}"
        case b.Paragraph(text, label, tone):
            return ("> " if tone == "warn" else "") + _labelled(label, text)
        case b.Bullets(items, label):
            return "\n".join(
                [*([_labelled(label, "")] if label else []), *(f"- {_labelled('', item)}" for item in items)]
            )
        case b.Fields():
            return "\n".join(f"- {_labelled(label, value)}" for label, value in block.merged())
        case b.Table(headers, rows):
            return "\n".join([_row(headers), "|" + "---|" * len(headers), *map(_row, rows)])
        case b.Code(text, language):
            fence = "`" * max(3, *(len(run) + 1 for run in ["", *re.findall("`+", text)]))
            return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"
        case b.Checklist(checks):
            return "\n".join(
                f"- [{'x' if check.met else ' '}] {_labelled('Pass' if check.met else 'Not met', check.text)}"
                + "".join(f"\n  - {_labelled('', detail)}" for detail in check.details)
                for check in checks
            )
        case b.Card(title, blocks, anchor, badge):
            label = ", ".join(filter(None, [anchor, badge]))
            return to_markdown([b.Paragraph(title, label) if label else b.Heading(title), *blocks, *block.children])
        case b.Tree(_, cards):
            return to_markdown(cards)
        case b.Figure():
            return ""


def to_markdown(blocks: Sequence[b.Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def document(title: str, preface: Sequence[b.Block], parts: Sequence[b.Part]) -> str:
    sections = [f"## {number}. {part.title}\n\n{to_markdown(part.blocks)}" for number, part in enumerate(parts, 1)]
    return "\n\n".join([f"# {_inline(title)}", to_markdown(preface), *sections]) + "\n"
