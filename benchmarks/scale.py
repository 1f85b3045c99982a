"""Time and peak memory of ``rca-azure triage`` on 10,000,000 request rows, against every tenth row of the same.

Run as ``python -m benchmarks.scale``. Making the larger export takes several gigabytes, which are not counted.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks.process import Run, run
from benchmarks.varied_incidents import ONSET, vary

SEED = 10_000


def write_exports(folder: Path, rows: int) -> tuple[str, dict[int, Path]]:
    large = vary(SEED, plant=True, requests=rows, schema="workspace")
    small = replace(large, rows=large.rows.iloc[::10])
    return large.cause, {len(each.rows): each.write(folder / str(len(each.rows))) for each in (small, large)}


def run_triage(export: Path) -> Run:
    with mock.patch.dict(os.environ, RCA_AZURE_HOME=str(export.parent / "home")):
        return run([sys.executable, "-m", "rca_azure", "triage", str(export), "--onset", ONSET.isoformat(), "--json"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="not used: the incident is simulated")
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows")
    rows = 1_000_000 if parser.parse_args().quick else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            cause, exports = pool.submit(write_exports, Path(folder), rows).result()
        runs = {count: run_triage(export) for count, export in exports.items()}
    print(f"Planted: {cause}\n\n| Rows | Wall, peak memory | CPU | State | First suspect |\n" + "|---" * 5 + "|")
    for count, timed in runs.items():
        result = json.loads(timed.output)
        first = next((suspect["target"] for suspect in result["suspects"]), "")
        print(f"| {count:,} | {timed} | {timed.cpu:.1f} s | {result['state']} | {first} |")
    small, large = runs.values()
    ratios = f"{large.wall / small.wall:.1f}, {large.megabytes / small.megabytes:.1f} | {large.cpu / small.cpu:.1f}"
    print(f"| Ratio | {ratios} | | |")


if __name__ == "__main__":
    main()
