"""Times a command as a whole process."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float
    """Peak memory. A child's starts from its parent's, so keep the parent small."""
    output: str

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.megabytes:,.0f} MB"


def run(command: list[str], folder: Path | None = None, allowed: Collection[int] = (0,)) -> Run:
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in allowed:
            errors.seek(0)
            raise SystemExit(f"Failed: {command}\n{errors.read()}")
    return Run(
        wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output
    )
