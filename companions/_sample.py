"""A cohort's values, held as distinct values with counts: order is forgotten, and repeats cost nothing."""

from functools import cached_property
from typing import Self

import numpy as np

from companions._arrays import Floats, Integers

SPELLED_OUT_UP_TO = 10_000_000


class Sample:
    def __init__(self, values: Floats, counts: Integers) -> None:
        """``values`` are distinct and ascending."""
        self.values, self.counts = values, counts
        self.size = int(counts.sum())
        self.mean = float(values[0] if len(values) == 1 else values @ counts / self.size)

    @classmethod
    def of(cls, values: Floats, counts: Integers | None = None) -> Self:
        if counts is None:
            return cls(*np.unique(values, return_counts=True))
        if counts.sum() <= SPELLED_OUT_UP_TO:  # sorting values is several times faster than sorting their positions
            return cls.of(np.repeat(values, counts))
        distinct, positions = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(positions, counts).astype(np.int64))

    @cached_property
    def variance(self) -> float:
        """With n - 1 as divisor, and 0 for a single value."""
        return float(np.square(self.values - self.mean) @ self.counts) / max(self.size - 1, 1)
