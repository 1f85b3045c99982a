"""Sources, catalog files and calls that the tests of the catalog and the hooks share."""

import json

from rca_azure.config import Config

WORKSPACE = "0a000000-0000-0000-0000-00000000000b"
GROUP = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/shop"
COMPONENT = f"{GROUP}/providers/microsoft.insights/components/shop"
CLUSTER = "https://example.westeurope.kusto.windows.net"
SOURCES = {
    "prod": {"kind": "log-analytics", "workspace_id": WORKSPACE, "tables": ["AppRequests"]},
    "shop": {"kind": "app-insights", "resource_id": COMPONENT},
    "adx": {"kind": "kusto", "cluster": CLUSTER, "database": "ops", "tables": {"Events": "Timestamp"}},
}
METRICS = "GetMetricTimeSeriesElementsForAzureResource"
METRICS_CALL = {"resourceId": COMPONENT, "startTime": "2026-03-03T13:00:00Z", "endTime": "2026-03-03T14:30:00Z"}


def on_sre_agent(**settings):
    standing = {"host": "azure-sre", "credential": "environment", "budget": {"spending_limit_usd": 5}}
    return Config.model_validate(standing | {"sources": SOURCES} | settings)


def entry(name, operation="read", sensitivity="operational", **fields):
    return {"name": name, "operation": operation, "sensitivity": sensitivity, **fields}


def catalog_file(folder, provider, *entries, name=None, **heading):
    """The heading's keys come first, a line each, then ``tools`` and each entry on a line of its own."""
    heading = {"provider": provider, "verified_on": "2026-03-01", "verified_against": "its manual", **heading}
    lines = [f"{key}: {json.dumps(value)}" for key, value in heading.items()]
    lines += ["tools:" if entries else "tools: []", *(f"  - {json.dumps(one)}" for one in entries)]
    file = folder / f"{name or provider}.yaml"
    file.write_text("\n".join(lines) + "\n")
    return file
