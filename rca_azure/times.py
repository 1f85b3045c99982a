"""UTC instants, durations and half-open windows."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from rca_azure.errors import InputError
from rca_azure.model import Model

_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def to_utc(moment: datetime) -> datetime:
    """Azure's telemetry is in UTC, so a time without an offset is taken as UTC."""
    if not 1900 <= moment.year <= 2200:
        raise ValueError("the year must lie between 1900 and 2200")
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


Utc = Annotated[datetime, AfterValidator(to_utc)]


def now() -> datetime:
    return datetime.now(UTC)


def iso(moment: datetime) -> str:
    return to_utc(moment).isoformat().replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    try:
        return to_utc(datetime.fromisoformat(text.strip().upper().removesuffix("UTC").strip()))
    except ValueError:
        raise InputError(f"{text!r} is not a time.", "Write it as 2026-03-01T14:05:00Z, or with an offset.") from None


def parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"([1-9]\d{0,5})\s*(d|h|m|s)(?:in)?", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a duration.", "Write a whole number and a unit: 30s, 5m, 1h or 2d.")
    return timedelta(seconds=int(match[1]) * _SECONDS[match[2]])


def format_duration(span: timedelta) -> str:
    """The form that ``parse_duration`` reads, in the largest unit that fits."""
    seconds = max(1, round(span.total_seconds()))
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS.items() if seconds % size == 0)


class Window(Model):
    """From start up to, but not including, end."""

    start: Utc = Field(description="ISO time")
    end: Utc = Field(description="Excluded")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.start >= self.end:
            raise ValueError("a window must end after it starts")
        return self

    @property
    def length(self) -> timedelta:
        return self.end - self.start

    def covers(self, other: Window) -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlaps(self, other: Window) -> bool:
        return self.start < other.end and other.start < self.end

    def hull(self, other: Window) -> Window:
        return Window(start=min(self.start, other.start), end=max(self.end, other.end))

    def __str__(self) -> str:
        return f"{iso(self.start)} to {iso(self.end)}"
