"""The result that every kind of test shares, as investigations record it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Interval = tuple[float, float]


class Frozen(BaseModel):
    # Deferred building keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Outcome(Frozen):
    """One test on one table. A blocked test has a reason and no numbers."""

    status: Literal["Executed", "Blocked"]
    reason: str | None = None
    method: str | None = None
    p_value: float | None = None
    """Two-sided."""
    direction: Literal["higher", "lower", "none"] = "none"
    effect: float | None = None
    """Affected minus control, or after minus before."""
    interval: Interval | None = None
    """For the effect, at level 1 - alpha."""
    interval_measured: bool = False
    """Whether the interval's coverage has been measured on such data, so that it may refute (rule 24)."""
    affected_value: float | None = None
    control_value: float | None = None
    affected_units: int | None = None
    control_units: int | None = None
    detectable_effect: float | None = None
    """The smallest effect that would have been significant on these data."""
    smallest_p: float | None = None
    """The lowest p-value that this design could give."""
    notes: tuple[str, ...] = ()
    detail: dict[str, Any] = {}
