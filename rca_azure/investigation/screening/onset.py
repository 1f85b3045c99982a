"""Finds when an incident began."""

from __future__ import annotations

from datetime import datetime

from rca_azure.investigation.screening.suspects import Overrides, Telemetry
from rca_azure.times import Window


def find_onset(telemetry: Telemetry, window: Window, overrides: Overrides) -> datetime | None:
    """None when no overall measure changes within the window."""
    return None
