"""Simulated Application Insights exports, in the workspace schema, whose cause is known."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rca_azure.errors import InputError, nearest
from rca_azure.times import Window

ONSET = datetime(2026, 3, 3, 14, tzinfo=UTC)
SPAN = Window(start=ONSET - timedelta(hours=2), end=ONSET + timedelta(hours=1))

_SITE = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Web/sites/shop-api"
_SQL = "orders-sql.example.net | orders"
_INSTANCES = pd.DataFrame(
    [
        ("web-0", "westeurope", "2.4.0"),
        ("web-1", "westeurope", "2.4.0"),
        ("web-2", "northeurope", "2.3.9"),
        ("web-3", "northeurope", "2.4.0"),
        ("web-4", "eastus", "2.4.0"),
        ("web-5", "eastus", "2.3.9"),
    ],
    columns=["name", "region", "version"],
)
_OPERATIONS = pd.DataFrame(
    [
        ("GET /products", 0.36, 0.004, 25.0, "catalog-cache.example.net", "Redis", 4.0),
        ("GET /cart", 0.22, 0.006, 30.0, _SQL, "SQL", 18.0),
        ("GET /search", 0.18, 0.008, 45.0, "search.example.net", "HTTP", 40.0),
        ("POST /checkout", 0.12, 0.010, 70.0, "payments.example.net", "HTTP", 120.0),
        ("GET /orders", 0.07, 0.006, 35.0, _SQL, "SQL", 18.0),
        # The decoy: it fails more than anything else, before the onset as after it.
        ("GET /legacy/export", 0.05, 0.450, 240.0, "archive.example.net", "Azure blob", 60.0),
    ],
    columns=["name", "traffic", "failing", "own_ms", "target", "type", "call_ms"],
)
_TIERS = {"free": 0.6, "standard": 0.3, "premium": 0.1}
_COUNTRIES = {"Germany": 0.3, "United States": 0.3, "France": 0.2, "Ireland": 0.1, "Japan": 0.1}


@dataclass(frozen=True)
class SimulatedIncident:
    tables: dict[str, pd.DataFrame]
    onset: datetime
    cause: str | None
    """The planted target as triage spells it; None when the service itself is sound."""
    fixed_at: datetime | None = None

    def write(self, folder: Path) -> list[Path]:
        """One Parquet file a table, named after it."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{name}.parquet" for name in self.tables]
        for path, table in zip(paths, self.tables.values(), strict=True):
            table.to_parquet(path, index=False)
        return paths


@dataclass
class _Traffic:
    """One row a request, with the one call that it makes. A scenario edits it before it is cut into tables."""

    rows: pd.DataFrame
    random: np.random.Generator
    fixed_at: datetime | None
    activity: list[tuple[datetime, str, dict[str, Any]]] = field(default_factory=list)

    @property
    def in_incident(self) -> pd.Series[bool]:
        return self.rows["at"].between(ONSET, self.fixed_at or SPAN.end, inclusive="left")

    def fail(self, among: pd.Series[bool], chance: float, exception: str, message: str, method: str) -> pd.Series[bool]:
        struck = among & (self.random.random(len(self.rows)) < chance)
        for column, value in (("exception", exception), ("message", message), ("method", method)):
            self.rows.loc[struck, column] = value
        self.rows.loc[struck, "failed"] = True
        return struck


def _bad_release(traffic: _Traffic) -> str:
    instances = ["web-1", "web-3"]
    released = traffic.in_incident & traffic.rows["instance"].isin(instances)
    traffic.rows.loc[released, "version"] = "2.4.1"
    traffic.fail(
        released,
        0.12,
        "System.NullReferenceException",
        "Object reference not set to an instance of an object.",
        "Shop.Pricing.DiscountResolver.Resolve",
    )
    for at, version in ((ONSET - timedelta(seconds=40), "2.4.1"), (traffic.fixed_at, "2.4.0")):
        if at:
            change = {"version": version, "instances": instances}
            traffic.activity.append((at, "MICROSOFT.WEB/SITES/DEPLOYMENTS/WRITE", change))
    return "AppVersion=2.4.1"


def _expired_certificate(traffic: _Traffic) -> str:
    struck = traffic.fail(
        traffic.in_incident & (traffic.rows["instance"] == "web-4") & (traffic.rows["type"] != "Redis"),
        1.0,
        "System.Security.Authentication.AuthenticationException",
        f"TLS handshake failed: the client certificate expired at {ONSET:%Y-%m-%d %H:%M:%S} UTC (NotTimeValid).",
        "System.Net.Security.SslStream.AuthenticateAsClientAsync",
    )
    traffic.rows.loc[struck, "call_failed"] = True
    if traffic.fixed_at:
        traffic.activity.append((traffic.fixed_at, "MICROSOFT.WEB/CERTIFICATES/WRITE", {"instances": ["web-4"]}))
    return "AppRoleInstance=web-4"


def _slow_sql(traffic: _Traffic) -> str:
    traffic.rows.loc[traffic.in_incident & (traffic.rows["target"] == _SQL), "call_ms"] *= 25
    for at, tier in ((ONSET - timedelta(seconds=50), "S1"), (traffic.fixed_at, "P2")):
        if at:
            change = {"database": "orders", "serviceObjective": tier}
            traffic.activity.append((at, "MICROSOFT.SQL/SERVERS/DATABASES/WRITE", change))
    return f"Target={_SQL}"


def _ingestion_gap(traffic: _Traffic) -> None:
    """The daily cap: every table of the application stops at once, while the service carries on."""
    ends = traffic.fixed_at or ONSET + timedelta(minutes=40)
    traffic.rows = traffic.rows[~traffic.rows["at"].between(ONSET, ends, inclusive="left")]
    for at, cap in ((ONSET - timedelta(seconds=30), 1), (ends, 100)):
        traffic.activity.append((at, "MICROSOFT.OPERATIONALINSIGHTS/WORKSPACES/WRITE", {"dailyQuotaGb": cap}))


SCENARIOS: dict[str, Callable[[_Traffic], str | None]] = {
    "bad-release": _bad_release,
    "expired-certificate": _expired_certificate,
    "slow-sql": _slow_sql,
    "ingestion-gap": _ingestion_gap,
    "healthy": lambda traffic: None,
}


def simulate(
    scenario: str = "bad-release", *, seed: int = 0, requests: int = 40_000, fixed_after: timedelta | None = None
) -> SimulatedIncident:
    """Two hours before the onset and one after it, on six instances. ``fixed_after`` ends the fault early."""
    if scenario not in SCENARIOS:
        raise InputError(f"There is no scenario {scenario!r}.", nearest(scenario, SCENARIOS))
    random = np.random.default_rng(seed)
    traffic = _Traffic(_healthy_rows(random, requests), random, ONSET + fixed_after if fixed_after else None)
    traffic.activity.append((ONSET - timedelta(minutes=75), "MICROSOFT.RESOURCES/TAGS/WRITE", {"costCentre": "retail"}))
    traffic.fail(
        traffic.rows["failed"], 1.0, "System.TimeoutException", "The operation has timed out.", "Shop.Api.Handler.Run"
    )
    cause = SCENARIOS[scenario](traffic)
    tables = _application_tables(traffic.rows.reset_index(drop=True), random) | {"AzureActivity": _activity(traffic)}
    return SimulatedIncident(tables, ONSET, cause, traffic.fixed_at)


def _healthy_rows(random: np.random.Generator, count: int) -> pd.DataFrame:
    host = random.integers(len(_INSTANCES), size=count)
    instances = _INSTANCES.iloc[host].reset_index(drop=True)
    operations = _OPERATIONS.sample(count, replace=True, weights="traffic", random_state=random, ignore_index=True)
    # Hosts differ for good, which is what fools a test of levels.
    failing, slowness = (random.lognormal(0, spread, len(_INSTANCES))[host] for spread in (0.25, 0.12))
    microseconds = np.sort(random.integers(SPAN.length // timedelta(microseconds=1), size=count))
    return pd.DataFrame(
        {
            "at": pd.Timestamp(SPAN.start) + pd.to_timedelta(microseconds, unit="us"),
            "instance": instances["name"],
            "region": instances["region"],
            "version": instances["version"],
            "operation": operations["name"],
            "target": operations["target"],
            "type": operations["type"],
            "tier": random.choice(list(_TIERS), count, p=list(_TIERS.values())),
            "country": random.choice(list(_COUNTRIES), count, p=list(_COUNTRIES.values())),
            "own_ms": operations["own_ms"] * slowness * random.lognormal(0, 0.4, count),
            "call_ms": operations["call_ms"] * random.lognormal(0, 0.5, count),
            "failed": random.random(count) < operations["failing"] * failing,
            "call_failed": False,
            "exception": "",
            "message": "",
            "method": "",
        }
    )


def _application_tables(rows: pd.DataFrame, random: np.random.Generator) -> dict[str, pd.DataFrame]:
    request_ids = _identifiers(random, len(rows), 8)
    shared = pd.DataFrame(
        {
            "TimeGenerated": rows["at"],
            "OperationName": rows["operation"],
            "OperationId": _identifiers(random, len(rows), 16),
            "AppRoleName": "shop-api",
            "AppRoleInstance": rows["instance"],
            "AppVersion": rows["version"],
            "ClientCountryOrRegion": rows["country"],
            "Properties": '{"region":"' + rows["region"] + '","tier":"' + rows["tier"] + '"}',
            "ItemCount": 1,
        }
    )
    requests = shared.assign(
        Id=request_ids,
        Name=rows["operation"],
        Success=~rows["failed"],
        ResultCode=np.where(rows["failed"], "500", "200"),
        DurationMs=(rows["own_ms"] + rows["call_ms"]).round(2),
    )
    dependencies = shared.assign(
        Id=_identifiers(random, len(rows), 8),
        ParentId=request_ids,
        Target=rows["target"],
        DependencyType=rows["type"],
        Name=rows["type"] + ": " + rows["target"],
        Success=~rows["call_failed"],
        ResultCode=np.where(rows["call_failed"], "Faulted", "200"),
        DurationMs=rows["call_ms"].round(2),
    )
    exceptions = shared.assign(
        ParentId=request_ids,
        ProblemId=rows["exception"] + " at " + rows["method"],
        ExceptionType=rows["exception"],
        OuterMessage=rows["message"],
        Method=rows["method"],
        SeverityLevel=3,
    )[rows["failed"]].reset_index(drop=True)
    return {"AppRequests": requests, "AppDependencies": dependencies, "AppExceptions": exceptions}


def _activity(traffic: _Traffic) -> pd.DataFrame:
    times, operations, changes = zip(*traffic.activity, strict=True)
    return pd.DataFrame(
        {
            "TimeGenerated": times,
            "OperationNameValue": operations,
            "ActivityStatusValue": "Success",
            "CategoryValue": "Administrative",
            "ResourceGroup": "shop",
            "_ResourceId": _SITE,
            "Properties": [json.dumps(change) for change in changes],
        }
    )


def _identifiers(random: np.random.Generator, count: int, size: int) -> NDArray[np.str_]:
    return np.frombuffer(random.bytes(count * size).hex().encode(), f"S{2 * size}").astype(str)
