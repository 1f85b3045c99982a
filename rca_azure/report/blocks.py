"""The shapes that a report is made of. Every string in them is plain text, which each form escapes its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "warn", "plain"]


@dataclass(frozen=True)
class Unavailable:
    reason: str

    def __str__(self) -> str:
        return f"Unavailable - {self.reason}"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    label: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    label: str = ""


@dataclass(frozen=True)
class Fields:
    rows: Sequence[tuple[str, str | Unavailable]]

    def merged(self) -> list[tuple[str, str | Unavailable]]:
        """Fields that are unavailable for one reason share a row, after those that have a value."""
        lacking: dict[Unavailable, list[str]] = {}
        for label, value in self.rows:
            if isinstance(value, Unavailable):
                lacking.setdefault(value, []).append(label)
        present = [row for row in self.rows if isinstance(row[1], str)]
        return [*present, *((_listed(labels), value) for value, labels in lacking.items())]


def _listed(labels: list[str]) -> str:
    return ", ".join([labels[0], *(label[0].lower() + label[1:] for label in labels[1:])])


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Code:
    text: str
    language: Literal["kusto", "console", "json", "text"] = "text"


@dataclass(frozen=True)
class Check:
    met: bool
    text: str
    details: Sequence[str]


@dataclass(frozen=True)
class Checklist:
    checks: Sequence[Check]


@dataclass(frozen=True)
class Card:
    """One record or group of them, which a page shows folded."""

    title: str
    blocks: Sequence[Block]
    anchor: str = ""
    badge: str = ""
    tone: Tone = "plain"
    children: Sequence[Card] = ()
    unfolded: bool = False


@dataclass(frozen=True)
class Tree:
    root: str
    cards: Sequence[Card]


@dataclass(frozen=True)
class Figure:
    """The place of a chart, in the forms that can show one."""

    name: Literal["telemetry", "effects"]


Block = Heading | Paragraph | Bullets | Fields | Table | Code | Checklist | Card | Tree | Figure


@dataclass(frozen=True)
class Part:
    title: str
    blocks: Sequence[Block]


def fields(*rows: tuple[str, object], why: str = "not recorded") -> Fields:
    """An empty value reads as unavailable for the reason ``why``; a list is joined."""

    def shown(value: object) -> str | Unavailable:
        if isinstance(value, Unavailable):
            return value
        text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
        return text if text.strip() else Unavailable(why)

    return Fields([(label, shown(value)) for label, value in rows])


def bullets(label: str, items: Sequence[str]) -> list[Block]:
    return [Bullets(items, label)] if items else []


def table(heading: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Block]:
    return [Heading(heading), Table(headers, rows)] if rows else []
