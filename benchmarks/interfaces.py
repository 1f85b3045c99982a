"""Every command, tool and public function on a usual input and on ten times that; and start-up beside its floor."""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.process import run
from rca_azure.assets import asset_folder

RCA = str(Path(sys.executable).with_name("rca-azure"))
ONSET = "2026-03-03T14:00:00Z"
SEED = 9001
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""
HANDSHAKE = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
]


class Session:
    """A stdio server spoken to directly, so that no client library is timed with it."""

    def __init__(self, command: list[str], folder: Path | None = None) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder)
        for message in HANDSHAKE:
            self.send(message)

    def send(self, message: dict) -> str:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
        return self.process.stdout.readline() if "id" in message else ""

    def close(self) -> None:
        self.process.communicate()


def until_tool_list(command: list[str]) -> tuple[float, int]:
    started = time.perf_counter()
    session = Session(command)
    listed = session.send({"id": 2, "method": "tools/list"})
    elapsed = time.perf_counter() - started
    session.close()
    return elapsed, len(listed)


def start_up(repeats: int) -> None:
    pairs: dict[str, tuple[Callable[[], float], Callable[[], float]]] = {
        "`--help`, against `python -c pass`": (
            lambda: run([RCA, "--help"]).wall,
            lambda: run([sys.executable, "-c", "pass"]).wall,
        ),
        "`serve` to the tool list, against a one-tool server": (
            lambda: until_tool_list([RCA, "serve"])[0],
            lambda: until_tool_list([sys.executable, "-c", BARE_SERVER])[0],
        ),
    }
    print("| Start-up | Ours | Floor | Ratio |\n|---|---|---|---|")
    for name, sides in pairs.items():
        times = [[side() for side in sides] for _ in range(repeats)]
        ours, floor = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {ours * 1000:.0f} ms | {floor * 1000:.0f} ms | {ours / floor:.2f} |")
    print(f"\nThe tool list is {until_tool_list([RCA, 'serve'])[1]:,} bytes.\n")


def write_export(folder: Path, rows: int) -> None:
    from rca_azure.investigation.simulation import simulate

    simulate(seed=SEED, requests=rows).write(folder / "rca-demo")


def investigation() -> list[tuple[str, str]]:
    """The skill's worked example, with the tools that it does not need put in before its end."""
    example = (asset_folder("skills") / "root-cause-analysis" / "references" / "example.md").read_text()
    steps = re.findall(r"## (\w+)\n\n```json\n(.*?)```", example, re.DOTALL)
    others = {
        "describe": {},
        "record_evidence": {"evidence": [{"observation": "A ticket names 2.4.1", "kind": "ticket"}]},
        "authorize": {"calls": [{"tool": "Read"}], "evidence_sought": "A setting"},
        "status": {},
    }
    return [
        *steps[:-1],
        *((tool, json.dumps({"investigation": "ID", **rest})) for tool, rest in others.items()),
        steps[-1],
    ]


def tools(folder: Path) -> Iterator[tuple[str, str]]:
    os.environ["RCA_AZURE_HOME"] = str(folder / "served")
    session = Session([RCA, "serve"], folder)
    os.environ["RCA_AZURE_HOME"] = str(folder / "called")
    name = ""
    for tool, arguments in investigation():
        arguments = arguments.replace('"ID"', f'"{name}"')
        called = run([RCA, "call", tool, arguments], folder, allowed=(0, 1) if tool == "authorize" else (0,))
        name = name or re.match(r"Investigation (\S+):", called.output)[1]
        started = time.perf_counter()
        session.send({"id": 3, "method": "tools/call", "params": {"name": tool, "arguments": json.loads(arguments)}})
        served = time.perf_counter() - started
        yield f"`call {tool}`", f"{called}; served {served:.2f} s; {len(called.output):,} characters"
    session.close()


def commands(folder: Path) -> Iterator[tuple[str, str]]:
    os.environ["RCA_AZURE_HOME"] = str(folder / "commands")
    (folder / "rca.yaml").write_text("sources: {export: {kind: files, path: rca-demo}}")
    triaged = run([RCA, "triage", "rca-demo", "--onset", ONSET, "--json"], folder)
    yield "`triage`", str(triaged)
    name = json.loads(triaged.output)["investigation"]
    cohort = ["--cohort", "AppRoleInstance", "--affected", "web-1", "--mean", "DurationMs"]
    window = ["--from", ONSET, "--to", "2026-03-03T15:00:00Z"]
    for label, arguments in {
        "compare": ["compare", "rca-demo/AppRequests.parquet", *cohort, "--onset", ONSET, "--bucket", "1m"],
        "query": [
            "--config",
            "rca.yaml",
            "query",
            "--source",
            "export",
            *window,
            "AppRequests | summarize count() by Name",
        ],
        "report": ["report", name],
        "report --format html": ["report", name, "--format", "html"],
        "verify": ["verify", name],
        "list": ["list"],
        "purge --dry-run": ["purge", "--dry-run"],
        "doctor": ["--config", "rca.yaml", "doctor"],
        "catalog validate": ["catalog", "validate"],
    }.items():
        yield f"`{label}`", str(run([RCA, *arguments], folder))


def functions(rows: int) -> list[tuple[str, str]]:
    import numpy as np
    import pandas as pd

    import companions

    values = np.random.default_rng(SEED).lognormal(size=rows)
    units, table = values[: rows // 100], pd.DataFrame({"value": values, "host": np.arange(rows) % 50})
    timed = []
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.to_csv(file.name, index=False)
        for name, function in {
            "rate_test": lambda: companions.rate_test(
                affected=(rows // 900, rows // 9), unaffected=(rows // 120, rows)
            ),
            "mean_test": lambda: companions.mean_test(affected=units[:20], unaffected=units[20:]),
            "change_test": lambda: companions.change_test(before=units[30:], after=units[:30]),
            "holm": lambda: companions.holm(list(1 / (1 + units))),
            "read_table": lambda: companions.read_table(file.name),
            "table_sha256": lambda: companions.table_sha256(table),
        }.items():
            function()
            started = time.perf_counter()
            function()
            timed.append((f"`{name}()`", f"{(time.perf_counter() - started) * 1000:.1f} ms"))
    return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="Not used: the inputs are simulated.")
    parser.add_argument("--quick", action="store_true", help="A fifth of the rows, and fewer repeats.")
    quick = parser.parse_args().quick
    sizes, columns = (20_000, 200_000) if quick else (100_000, 1_000_000), []
    # Large inputs are made in another process, because a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as apart:
        os.environ["RCA_AZURE_HOME"] = scratch
        start_up(3 if quick else 15)
        for rows in sizes:
            folder = Path(scratch, str(rows))
            apart.submit(write_export, folder, rows).result()
            columns.append(dict([*commands(folder), *tools(folder), *apart.submit(functions, rows).result()]))
    print("| Interface | {:,} rows | {:,} rows |\n|---|---|---|".format(*sizes))
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]} | {columns[1][name]} |")


if __name__ == "__main__":
    main()
