"""Time and peak memory of ``rca-azure triage`` on 10,000,000 request rows, against every tenth row of the same.

Run as ``python -m benchmarks.scale``. Making the larger export takes about 5 GB of memory; that is not measured.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks.varied_incidents import ONSET, vary

SEED = 10_000


def write_exports(folder: Path, rows: int) -> tuple[str, dict[int, Path]]:
    large = vary(SEED, plant=True, requests=rows, schema="workspace")
    small = replace(large, rows=large.rows.iloc[::10])
    return large.cause, {len(each.rows): each.write(folder / str(len(each.rows))) for each in (small, large)}


def measure(export: Path) -> tuple[dict, float, float, float]:
    """The result, wall and CPU seconds, and peak gigabytes of one whole command."""
    command = [sys.executable, "-m", "rca_azure", "triage", str(export), "--onset", ONSET.isoformat(), "--json"]
    environment = os.environ | {"RCA_AZURE_HOME": str(export.parent / "home")}
    started = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"triage failed on {export}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return json.loads(output), time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="not used: the incident is simulated")
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows")
    rows = 1_000_000 if parser.parse_args().quick else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            cause, exports = pool.submit(write_exports, Path(folder), rows).result()
        runs = {count: measure(export) for count, export in exports.items()}
    print(f"Planted: {cause}\n\n| Rows | Wall | CPU | Peak memory | State | First suspect |\n" + "|---" * 6 + "|")
    for count, (result, wall, cpu, peak) in runs.items():
        first = next((suspect["target"] for suspect in result["suspects"]), "")
        print(f"| {count:,} | {wall:.1f} s | {cpu:.1f} s | {peak:.2f} GB | {result['state']} | {first} |")
    (_, *small), (_, *large) = runs.values()
    print("| Ratio |", *(f"{big / little:.1f} |" for big, little in zip(large, small, strict=True)), "| |")


if __name__ == "__main__":
    main()
