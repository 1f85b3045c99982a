"""What a store offers. Faults surface as ``StoreError``."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Protocol

from rca_azure.errors import InputError

ID_PATTERN = r"\d{8}-[0-9a-f]{8}"


def checked_id(investigation: str) -> str:
    """IDs become paths, and they come from callers."""
    if not re.fullmatch(ID_PATTERN, investigation):
        raise InputError(
            f"{investigation[:40]!r} is not an investigation's ID.",
            "One looks like 20260301-ab12cd34; `rca-azure list` shows them.",
        )
    return investigation


@dataclass(frozen=True)
class Principal:
    name: str
    verified: bool


class Store(Protocol):
    def read_log(self, investigation: str) -> bytes:
        """Whole lines only; empty when there is no such investigation."""

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        """Appends durably if the log is exactly ``position`` bytes long, and says whether it was."""

    def write_file(self, investigation: str, name: str, content: bytes) -> str:
        """Replaces a file beside the log at once, and returns where it is."""

    def read_file(self, investigation: str, name: str) -> bytes | None: ...

    def write_summary(self, investigation: str, content: bytes) -> None: ...

    def read_summaries(self) -> dict[str, bytes]:
        """By investigation; empty where one has no summary."""

    def pseudonym_key(self, investigation: str) -> bytes:
        """Made at first use and kept apart from the record."""

    def add_decision(self, investigation: str, name: str, content: bytes) -> None: ...

    def read_decisions(self, investigation: str) -> list[bytes]: ...

    def delete(self, investigation: str) -> None:
        """The record, its summary and its key."""

    def principal(self) -> Principal:
        """Who is using the store."""
