"""What a store offers. Faults surface as ``StoreError``."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rca_azure.errors import InputError

ID_PATTERN = r"[0-9]{8}-[0-9a-f]{8}"
LOG = "events.jsonl"


def checked_id(investigation: str) -> str:
    """IDs become paths, and they come from callers."""
    if not re.fullmatch(ID_PATTERN, investigation):
        raise InputError(
            f"{investigation[:40]!r} is not an investigation's ID.",
            "One looks like 20260301-ab12cd34; `rca-azure list` shows them.",
        )
    return investigation


def only_ids(names: Iterable[str]) -> list[str]:
    return sorted(filter(re.compile(ID_PATTERN).fullmatch, names))


@dataclass(frozen=True)
class Principal:
    name: str
    verified: bool
    is_application: bool = False


class Store(Protocol):
    def read_log(self, investigation: str) -> bytes:
        """Whole lines only; empty when there is no such investigation."""

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        """Appends durably if the log is exactly ``position`` bytes long, and says whether it was."""

    def write_file(self, investigation: str, name: str, content: bytes) -> str:
        """Replaces a file beside the log at once, and returns where it is."""

    def read_file(self, investigation: str, name: str) -> bytes | None: ...

    def investigations(self) -> list[str]:
        """Every ID that has a place in the store. Slow where there are many."""

    def read_index(self, names: Sequence[str]) -> list[bytes]:
        """Files that belong to no one investigation; empty where one is absent."""

    def update_index(self, name: str, change: Callable[[bytes], bytes]) -> None:
        """Replaces one with ``change`` of its content, losing no other writer's change. May call it again."""

    def pseudonym_key(self, investigation: str) -> bytes:
        """Made at first use and kept apart from the record."""

    def add_decision(self, investigation: str, name: str, content: bytes) -> None: ...

    def read_decisions(self, investigation: str) -> dict[str, bytes]: ...

    def delete(self, investigation: str) -> None:
        """Its decisions, files and key, and last its log, so that an interrupted deletion can be finished."""

    def principal(self) -> Principal:
        """Who is using the store."""
