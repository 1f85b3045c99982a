"""Times the record, its reports and history, each on a usual size and on ten times that.

The peers are what one would write with the standard library. They keep no hash chain and validate nothing, so they
are floors: a JSON Lines file for the log, and one JSON file for each investigation for history.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from rca_azure.policy.calls import ApprovedQuery
from rca_azure.record import models as m
from rca_azure.record.log import Record
from rca_azure.record.stores.local import LocalStore
from rca_azure.record.stores.protocol import LOG, Store
from rca_azure.record.summary import read_summaries, reconciled_summaries, save_summary
from rca_azure.report.rendering import render
from rca_azure.sources.history import HistorySource, related
from rca_azure.times import now
from tests.support import azurite
from tests.support.records import BASELINE, ID, INCIDENT, append, call, concluded, note, opening

Jobs = Iterator[tuple[str, Callable[[], object]]]
QUERY = "AppRequests | where Success == false | summarize count() by AppVersion, bin(TimeGenerated, 1m)"
INDEX = [f"{shard:x}.jsonl.gz" for shard in range(16)]


class Unsynced(LocalStore):
    """Builds large stores quickly. Nothing is timed on it."""

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        path = self.root / "records" / investigation / LOG
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as log:
            return bool(log.write(line))


def log_jobs(folder: Path, size: int, blob: Store | None) -> Jobs:
    """One event an entry, which is the worst case."""
    record = concluded(Unsynced(folder))
    for number in range(size):
        append(record, call(request=QUERY, fingerprint=f"{number:064x}", window=INCIDENT, rows=number))
    local, content = LocalStore(folder), record.store.read_log(ID)
    (folder / "plain.jsonl").write_bytes(content)

    def plain() -> None:
        with (folder / "plain.jsonl").open("r+") as log:
            log.write(json.dumps([json.loads(line) for line in log][-1]) + "\n")
            log.flush()
            os.fsync(log.fileno())

    yield "Open and append, local", lambda: append(Record.load(local, ID), note("More"))
    yield "The same, plain JSON Lines (peer)", plain
    if blob:
        for position in range(0, len(content), 4_000_000):
            blob.append_log(ID, content[position : position + 4_000_000], position)
        yield "Open and append, Blob (Azurite)", lambda: append(Record.load(blob, ID), note("More"))
    for form in ("markdown", "html", "json", "chat"):
        yield f"Render {form}", lambda form=form: render(record, form)


def history_jobs(folder: Path, size: int, blob: Store | None) -> Jobs:
    """A year of investigations over 50 services and 200 kinds of alert."""
    for number in range(size):
        stated = {"services": [f"service-{number % 50}"], "signature": f"alert-{number % 200}"}
        first = opening(f"20260301-{number:08x}", opened_at=now() - timedelta(days=365 * number / size), **stated)
        lineages = [os.urandom(32).hex() for _ in range(4)]
        scope = m.DeclaredScope(purpose="", sources=[], baseline=BASELINE, incident=INCIDENT, lineages=lineages)
        append(Record(Unsynced(folder), first), scope)
    stores: dict[str, Store] = {"local": LocalStore(folder)}
    for summary in read_summaries(stores["local"]):
        (folder / "records" / summary.id / "peer.json").write_text(summary.model_dump_json())
    alert = opening(services=["service-7"], signature="alert-3")
    query = ApprovedQuery("Investigations | summarize count() by Signature | take 100", INCIDENT, ("Investigations",))

    def peer() -> object:
        found = (json.loads(path.read_bytes()) for path in folder.glob("records/*/peer.json"))
        return [one for one in found if one["signature"] == alert.signature or alert.services[0] in one["services"]]

    yield "Related incidents, a JSON file each (peer)", peer
    if blob:
        for name, content in zip(INDEX, stores["local"].read_index(INDEX), strict=True):
            blob.update_index(name, lambda _, content=content: content)
        blob.append_log(first.id, stores["local"].read_log(first.id), 0)
        stores["Blob (Azurite)"] = blob
    for name, store in stores.items():
        record = Record.load(store, first.id)
        yield f"Related incidents, {name}", lambda store=store: related(store, alert)
        yield f"Overlapping investigations, {name}", lambda store=store: read_summaries(store, lineages)
        yield f"Append and save the summary, {name}", lambda record=record: save_summary(append(record, note("More")))
        yield f"KQL on history, {name}", lambda store=store: HistorySource(store).run(query).rows()
    yield "List, local", lambda: reconciled_summaries(stores["local"])


def milliseconds(job: Callable[[], object], repeats: int, clock: Callable[[], float]) -> float:
    job()  # Imports, and the file cache.
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the records are generated")
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes")
    parser.add_argument("--cpu", action="store_true", help="this process's CPU time, for a busy machine")
    options = parser.parse_args()
    sizes, repeats = ((100, 1000), 3) if options.quick else ((1000, 10_000), 7)
    clock = time.process_time if options.cpu else time.perf_counter
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        account = stack.enter_context(azurite.running(root)) if azurite.installed() else None
        for unit, jobs in (("events", log_jobs), ("investigations", history_jobs)):
            rows: dict[str, list[float]] = {}
            for size in sizes:
                blob = azurite.blob_store(azurite.new_containers(account)) if account else None
                for name, job in jobs(root / f"{size}-{unit}", size, blob):
                    rows.setdefault(name, []).append(milliseconds(job, repeats, clock))
            print(f"| Median, ms | {sizes[0]:,} {unit} | {sizes[1]:,} {unit} | Ratio |\n|---|---:|---:|---:|")
            for name, (small, large) in rows.items():
                print(f"| {name} | {small:,.1f} | {large:,.1f} | {large / small:.1f} |")
            print(flush=True)


if __name__ == "__main__":
    main()
