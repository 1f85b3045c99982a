"""The nested replies of Azure Monitor's and Prometheus's metrics APIs, as a row for each reading."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from companions.errors import CompanionsError

Row = dict[str, Any]

_AGGREGATES = ("average", "total", "count", "maximum", "minimum")


def readings_of(document: Mapping[str, Any]) -> list[Row]:
    """Empty when the document is neither reply."""
    metrics, data = document.get("value"), document.get("data")
    try:
        if isinstance(metrics, list) and any(isinstance(one, dict) and "timeseries" in one for one in metrics):
            return [row for metric in metrics for row in _azure_readings(metric)]
        if isinstance(data, dict) and data.get("resultType") == "matrix":
            return [row for series in data["result"] for row in _prometheus_readings(series)]
    except (KeyError, TypeError, AttributeError):
        raise CompanionsError("it is a reply with metrics, but parts of it are missing.", "Export it again.") from None
    return []


def _azure_readings(metric: Row) -> Iterator[Row]:
    name = metric["name"]["value"]
    if metric.get("errorCode") not in (None, "Success"):
        raise CompanionsError(f"the metric {name} failed with {metric['errorCode']}.", "Export it again.")
    resource = metric["id"].lower().partition("/providers/microsoft.insights/metrics/")[0].rpartition("/")[2]
    for series in metric["timeseries"]:
        dimensions = {one["name"]["value"]: one["value"] for one in series.get("metadatavalues") or ()}
        asked = [kind for kind in _AGGREGATES if any(point.get(kind) is not None for point in series["data"])]
        for kind in asked:
            shared = {**dimensions, "resource": resource, "metric": name, "aggregation": kind}
            yield from ({"timestamp": at["timeStamp"], **shared, "value": at.get(kind)} for at in series["data"])


def _prometheus_readings(series: Row) -> Iterator[Row]:
    labels = {"metric" if label == "__name__" else label: value for label, value in series["metric"].items()}
    yield from ({"timestamp": at, **labels, "value": float(value)} for at, value in series["values"])
