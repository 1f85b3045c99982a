"""Reads metric tables: long (a row per reading), with a column per metric, or with one per service and metric."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rca_azure.investigation.screening.layout import Columns, find_column
from rca_azure.investigation.screening.panel import BUCKET, Floats, Grid, Panel, Signal, panel_of, plan_grid, spread
from rca_azure.investigation.screening.roles import named_roles, role_of
from rca_azure.investigation.screening.suspects import Overrides, Telemetry
from rca_azure.policy.kql.literals import identifier, literal
from rca_azure.times import Window

# In order of preference; each is matched against a whole name in lower case, without its punctuation.
SERVICE_NAMES = (
    r"(app|cloud)?role(name)?|(micro)?service(name|id)?|svc",
    r"(app|application|component|workload|deployment|job|entity)(name)?",
    r"(container|pod|computer|host|node|machine|server|resource|instance)(name|id)?",
)
_METRIC_NAMES = (r"(metric|counter|kpi|measure|series|signal)(name)?", r"name")
_VALUE_NAMES = (r"valuesum|sum", r"(metric|counter)?val(ue)?|reading|average|avg|mean")
_VALUE_COUNT = r"valuecount|itemcount|count"
_NO_MEASURE = r"(unnamed|time(stamp)?)\d*|index|.*(code|level|version|port|weight)|id|itemcount|billedsize|status"
_IDENTIFIER = re.compile(r"(?:[a-z]Id|[_. ][iI][dD])$")
_NUMBER = ("long", "real")
# Keeps a query far below the guard's limit on length.
_COLUMNS_A_QUERY = 200


@dataclass(frozen=True)
class MetricTable:
    name: str
    time: str
    service: str | None
    metric: str | None
    values: tuple[str, ...]
    count: str | None = None
    """Set where the value is a sum of this many readings."""

    @property
    def keys(self) -> list[str]:
        return [column for column in (self.service, self.metric) if column]

    def design(self, keys: Mapping[str, str], column: str) -> dict[str, object]:
        """The metric is a filter and no part of the cohort, so having seen its overall level spoils no test."""
        value = identifier(column)
        return {
            "affected": {self.service: keys[self.service]} if self.service else {},
            "where": f"tostring({identifier(self.metric)}) == {literal(keys[self.metric])}" if self.metric else None,
            "mean": f"todouble({value}) / {identifier(self.count)}" if self.count else value,
        }

    def average(self, column: str) -> str:
        if self.count:
            return f"todouble(sum({identifier(column)})) / sum({identifier(self.count)})"
        return f"avg({identifier(column)})"


def metric_table(name: str, time: str, columns: Columns, overrides: Overrides) -> MetricTable | None:
    def chosen(override: str | None, patterns: Sequence[str], *types: str) -> str | None:
        found = (find_column(columns, pattern, *types) for pattern in patterns)
        return override if override in columns else next(filter(None, found), None)

    service = chosen(overrides.service, SERVICE_NAMES, "string") or find_column(columns, SERVICE_NAMES[0], "long")
    numbers = [name for name, kind in columns.items() if kind in _NUMBER and name != service and _is_measure(name)]
    value = chosen(overrides.value, _VALUE_NAMES, *_NUMBER) or (numbers[0] if len(numbers) == 1 else None)
    metric = chosen(overrides.metric, _METRIC_NAMES, "string") if value else None
    texts = [column for column, kind in columns.items() if kind == "string"]
    if len(texts) <= 2:
        # With so few to choose from, their names do not matter: the content says later which is which.
        others = [column for column in texts if column not in (service, metric)]
        service = service or next(iter(others), None)
        if not metric and len(numbers) == 1 and role_of(numbers[0]) == "other":
            metric = next((column for column in others if column != service), None)
    if value and (metric or value == overrides.value):
        is_sum = find_column({value: "real"}, _VALUE_NAMES[0])
        count = find_column(columns, _VALUE_COUNT, *_NUMBER) if is_sum else None
        return MetricTable(name, time, service, metric if metric != service else None, (value,), count)
    return MetricTable(name, time, service, None, tuple(numbers)) if numbers else None


def read_metrics(telemetry: Telemetry, table: MetricTable, baseline: Window, explored: Window) -> Panel | None:
    grid = plan_grid(telemetry, table.name, table.time, table.keys, baseline, explored)
    if grid is None:
        return None
    readings = list(fetch_readings(telemetry, table, grid))
    table = _right_way_round(table, readings)
    series = []
    for (service, metric), (keys, column, values) in zip(_names(table, readings), readings, strict=True):
        if (rate := as_rate(values, metric, grid, grid.before)) is not None:
            # A total always ends above its past, so a test of its level would confirm anything.
            series.append((Signal(service, f"{metric} per second", role_of(metric), None), rate))
        else:
            series.append((Signal(service, metric, role_of(metric), table.design(keys, column)), values))
    return panel_of(table.name, grid, series + _silences(table, series))


Reading = tuple[dict[str, str], str, Floats]
"""The values of the key columns, the value column, and its average in each bucket."""


def fetch_readings(telemetry: Telemetry, table: MetricTable, grid: Grid) -> Iterator[Reading]:
    by = ", ".join([*map(identifier, table.keys), BUCKET])
    for offset in range(0, len(table.values), _COLUMNS_A_QUERY):
        columns = table.values[offset : offset + _COLUMNS_A_QUERY]
        averages = ", ".join(f"rca_{place} = {table.average(column)}" for place, column in enumerate(columns))
        kql = f"{identifier(table.name)} | {grid.numbering(table.time)} | summarize {averages} by {by}"
        labels, matrices = spread(telemetry.fetch(kql, grid.window), table.keys, grid)
        for row, label in enumerate(labels):
            for place, column in enumerate(columns):
                yield dict(zip(table.keys, map(str, label), strict=True)), column, matrices[f"rca_{place}"][row]


def as_rate(values: Floats, metric: str, grid: Grid, judged_on: int) -> Floats | None:
    """The gain per second of a running total, which only ever grows, a restart aside. None for any other series."""
    present = np.flatnonzero(~np.isnan(values))
    gains = np.diff(values[present])
    known = gains[present[1:] < judged_on]
    if len(known) < 5 or (known < 0).sum() > len(known) // 50 or role_of(metric) == "memory":
        return None
    if (known > 0).mean() < 0.9 and not metric.lower().endswith("total"):
        return None
    seconds = np.diff([grid.start_of(int(bucket)).timestamp() for bucket in present])
    rates = np.full(values.shape, np.nan)
    rates[present[1:]] = np.where(gains >= 0, gains / seconds, np.nan)
    return rates


def split_names(names: Sequence[str]) -> list[tuple[str, str] | None]:
    """Cuts names such as ``order_service_cpu_usage`` where both halves recur most among the others."""
    cuts = [
        [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"\b[ ./:|-]+|(?<=.)_+", name)]
        for name in names
    ]
    heads = Counter(head for options in cuts for head, _ in options)
    tails = Counter(tail for options in cuts for _, tail in options)

    def merit(cut: tuple[str, str]) -> tuple[int, bool, int]:
        head, tail = cut
        return heads[head] * tails[tail], role_of(tail) != "other", len(head)

    halves = [max(options, key=merit, default=None) for options in cuts]
    firsts, seconds = ({half[side] for half in halves if half} for side in (0, 1))
    if len(seconds) > 1 and named_roles(firsts) > named_roles(seconds):
        halves, firsts = [half and (half[1], half[0]) for half in halves], seconds
    # In cpu_usage and request_latency neither half is a service.
    return halves if named_roles(firsts) < 0.5 else [None] * len(names)


def _right_way_round(table: MetricTable, readings: Sequence[Reading]) -> MetricTable:
    """Of two columns with unknown names, the metric is the one whose values read as metrics."""
    if not (table.service and table.metric) or find_column({table.service: "string"}, "|".join(SERVICE_NAMES)):
        return table
    as_service, as_metric = (named_roles({keys[column] for keys, _, _ in readings}) for column in table.keys)
    return replace(table, service=table.metric, metric=table.service) if as_service > as_metric else table


def _names(table: MetricTable, readings: Sequence[Reading]) -> list[tuple[str, str]]:
    """The service and the metric of each reading. The table's name stands in for a service that is not named."""
    metrics = [keys[table.metric] if table.metric else column for keys, column, _ in readings]
    if not table.service:
        return [half or (table.name, metric) for half, metric in zip(split_names(metrics), metrics, strict=True)]
    services = [keys[table.service] or table.name for keys, _, _ in readings]
    return list(zip(services, metrics, strict=True))


def _is_measure(column: str) -> bool:
    bookkeeping = find_column({column: "real"}, _NO_MEASURE) and role_of(column) == "other"
    return not (bookkeeping or _IDENTIFIER.search(column))


def _silences(table: MetricTable, series: Sequence[tuple[Signal, Floats]]) -> list[tuple[Signal, Floats]]:
    """For each service, 1 in the buckets where others report and it does not: a crash leaves no readings."""
    reporting: dict[str, list[Floats]] = defaultdict(list)
    for signal, values in series:
        reporting[signal.service].append(values)
    silent = {service: np.isnan(rows).all(axis=0) for service, rows in reporting.items()}
    nobody = np.all(list(silent.values()), axis=0)
    silences = []
    for service, gaps in silent.items():
        design = {"affected": {table.service: service}, "volume": True} if table.service else None
        signal = Signal(service, "time without readings", "silence", design, unit="share")
        silences.append((signal, np.where(nobody, np.nan, gaps)))
    return silences
