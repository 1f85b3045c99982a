"""Azure Monitor Logs: a Log Analytics workspace, or one Application Insights component."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rca_azure.clouds import CLOUDS
from rca_azure.config import AppInsightsSource, Config, LogAnalyticsSource
from rca_azure.policy.calls import SourceScope
from rca_azure.sources.app_insights_schema import WORKSPACE_TABLES, canonical_table
from rca_azure.sources.remote import RemoteSource
from rca_azure.sources.wire import NARROW, Answer, NoEvidenceError, RawTable, cause_of
from rca_azure.times import Window, iso

if TYPE_CHECKING:
    from azure.monitor.query import LogsQueryClient

USUAL_TABLES = {
    "log-analytics": ("AppRequests", "AppDependencies", "AppExceptions", "AppTraces", "AzureActivity"),
    "app-insights": ("requests", "dependencies", "exceptions", "traces"),
}
# The service should be the one to end a slow query, since it says why.
_GRACE_SECONDS = 30


class MonitorLogs(RemoteSource):
    def __init__(self, name: str, settings: LogAnalyticsSource | AppInsightsSource, config: Config) -> None:
        self._audience = f"https://{CLOUDS[config.cloud].logs[0]}"
        if settings.kind == "log-analytics":
            locator, role, other = settings.workspace_id, "Log Analytics Reader on the workspace", "TimeGenerated"
            self._path = f"/workspaces/{locator}/query"
        else:
            locator, role, other = settings.resource_id, "Monitoring Reader on the component", "timestamp"
            self._path = f"{quote(locator)}/query"
        tables = settings.tables or USUAL_TABLES[settings.kind]
        times = dict(tables) if isinstance(tables, Mapping) else {table: _own_time_column(table) for table in tables}
        scope = SourceScope(name, settings.kind, times, other, frozenset(settings.personal_columns))
        super().__init__(scope, config, url=settings.endpoint or self._audience, locator=locator, role=role)

    def lineage(self, table: str) -> str:
        return f"{self.scope.kind}:{self.locator.lower()}/{canonical_table(table)}"

    @cached_property
    def _client(self) -> LogsQueryClient:
        from azure.core.pipeline.policies import SansIOHTTPPolicy
        from azure.monitor.query import LogsQueryClient

        credential = self._credential()
        required: Any = credential or object()  # The client insists on one, though plain loopback is sent no token.
        return LogsQueryClient(
            required,
            authentication_policy=None if credential else SansIOHTTPPolicy(),
            endpoint=self._url.lower(),
            audience=self._audience,
            retry_total=0,
            permit_redirects=False,
            connection_timeout=10,
            read_timeout=self._config.limits.query_seconds + _GRACE_SECONDS,
            connection_data_block_size=1 << 16,
        )

    def _post(self, text: str, window: Window | None, tables: Sequence[str]) -> Answer:
        """By ``send_request``, because the SDK's query methods drop permissions and turn null cells into "None"."""
        from azure.core import exceptions
        from azure.core.rest import HttpRequest

        limits, body = self._config.limits, {"query": text}
        # The service applies a timespan to its own time column, which would drop rows of a table with another or none.
        if window and all(self._time_column([table]) == _own_time_column(table) for table in tables):
            body["timespan"] = f"{iso(window.start)}/{iso(window.end)}"
        headers = {"Prefer": f"wait={limits.query_seconds},include-permissions=true", "Cache-Control": "no-store"}
        request = HttpRequest("POST", self._path, json=body, headers=headers)
        try:
            with closing(self._client.send_request(request, stream=True)) as response:
                chunks = response.iter_bytes()
                return Answer.read(response.status_code, response.headers, chunks, limits.reply_megabytes)
        except exceptions.ClientAuthenticationError as error:
            raise self._signed_out(error) from None
        except exceptions.ServiceResponseTimeoutError:
            raise self._timed_out() from None
        except exceptions.AzureError:
            raise self._unreachable() from None

    def _result(self, answer: Answer, tables: Sequence[str]) -> RawTable:
        document = answer.document
        if error := document.get("error"):
            raise NoEvidenceError("partial", f"The result is incomplete: {cause_of(error)}.", NARROW)
        if hidden := _hidden(document.get("permissions") or {}, tables):
            raise self._lacks_role(f"{self.scope.name} left out the rows of {', '.join(hidden)}.")
        (table,) = document["tables"]
        return RawTable([(column["name"], column["type"]) for column in table["columns"]], table["rows"], True)

    def _advice_if_absent(self, table: str) -> str:
        twins = WORKSPACE_TABLES | {workspace: classic for classic, workspace in WORKSPACE_TABLES.items()}
        usual = (table in WORKSPACE_TABLES) == (self.scope.kind == "app-insights")
        if table in twins and not usual:
            return f"A source of kind {self.scope.kind} usually calls it {twins[table]}."
        return super()._advice_if_absent(table)


def _own_time_column(table: str) -> str:
    return "timestamp" if table in WORKSPACE_TABLES else "TimeGenerated"


def _hidden(permissions: Mapping[str, Any], tables: Sequence[str]) -> list[str]:
    """A query by resource succeeds without the rows that the caller may not read. Only this part says so."""
    resources, workspaces = permissions.get("resources") or [], permissions.get("dataSources") or []
    denied = {canonical_table(name) for one in (*resources, *workspaces) for name in one.get("denyTables") or ()}
    if "Tables.Custom" in denied:
        denied.update(table for table in tables if table.endswith("_CL"))
    readable = {workspace["resourceId"].lower() for workspace in workspaces}
    closed = [path for one in resources for path in one.get("dataSources") or () if path.lower() not in readable]
    hidden = [table for table in tables if canonical_table(table) in denied]
    return hidden + [f"the workspace {path.rpartition('/')[2]}" for path in closed]
