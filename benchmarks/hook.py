"""Times both hooks as whole processes, beside the least that any Python hook can cost.

python -m benchmarks.hook [--quick]
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.process import run
from rca_azure.config import load_config
from rca_azure.hosts.hook_script import render_hook

COMPONENT = (
    "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/g/providers/microsoft.insights/components/c"
)
METRICS = {"resourceId": f"{COMPONENT}0", "startTime": "2026-03-03T13:00:00Z", "endTime": "2026-03-03T14:00:00Z"}


def cases(folder):
    """Each with its command, its event, and whether it must be denied."""
    sources = {f"s{n}": {"kind": "app-insights", "resource_id": f"{COMPONENT}{n}"} for n in range(20)}
    projects = {f"p{n}": {"repositories": {"main": f"repository{n}"}} for n in range(20)}
    config = folder / "rca.yaml"
    config.write_text(json.dumps({"sources": sources, "projects": projects}))
    (folder / "hook.py").write_text(render_hook(load_config(config), "rca"))
    hook = [sys.executable, folder / "hook.py"]
    guard = [Path(sys.executable).with_name("rca-azure"), "guard", "--config", config]
    status = {"command": """rca-azure call status '{"investigation": "20260303-00000000"}'"""}
    return {
        "`python -c pass`": ([sys.executable, "-c", "pass"], "", {}, False),
        "A hook that only parses its event": (
            [sys.executable, "-c", "import json; json.loads(input())"],
            "",
            {},
            False,
        ),
        "SRE Agent hook: passes our tool": (hook, "rca_query", {"kql": "T | count"}, False),
        "SRE Agent hook: passes metrics": (hook, "GetMetricTimeSeriesElementsForAzureResource", METRICS, False),
        "SRE Agent hook: denies a write": (hook, "RunAzCliWriteCommands", {"command": "az group delete"}, True),
        "`guard`: passes a read": (guard, "Read", {"file_path": str(folder / "repository19/app.py")}, False),
        "`guard`: passes `rca-azure call`": (guard, "Bash", status, False),
        "`guard`: denies and logs a command": (guard, "Bash", {"command": "git log"}, True),
        "`guard`: denies a 1 MB write": (guard, "Write", {"content": "x" * 1_000_000}, True),
        "`guard`: first call after a change": (guard, "WebSearch", {"query": "snat ports"}, False),
    }


def measure(command, tool, arguments, denied):
    with tempfile.TemporaryFile("w+") as event:
        json.dump({"session_id": "s", "tool_name": tool, "tool_input": arguments}, event)
        event.seek(0)
        os.dup2(event.fileno(), 0)  # The child inherits it.
        done = run(command, allowed=(0, 2) if denied else (0,))
    if ('"deny"' in done.output) != denied:
        raise SystemExit(f"{tool} got the wrong answer: {done.output}")
    return done.wall, done.cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="Not used: the inputs are generated")
    parser.add_argument("--quick", action="store_true")
    rounds = 3 if parser.parse_args().quick else 30
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        os.environ["RCA_AZURE_HOME"] = str(folder / "home")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        timed = cases(folder)
        samples = {name: [] for name in timed}
        # In turn, so that a change in the machine's load falls on all alike. The first round only warms up.
        for _ in range(rounds + 1):
            for name, case in timed.items():
                if "after a change" in name:
                    (folder / "rca.yaml").touch()
                samples[name].append(measure(*case))
    medians = {
        name: [statistics.median(part) for part in zip(*taken[1:], strict=True)] for name, taken in samples.items()
    }
    bare_wall, bare_cpu = medians["`python -c pass`"]
    print("| Process | Wall, ms | Times bare | CPU, ms | Times bare |\n|---|---:|---:|---:|---:|")
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall * 1000:.0f} | {wall / bare_wall:.1f} | {cpu * 1000:.0f} | {cpu / bare_cpu:.1f} |")


if __name__ == "__main__":
    main()
