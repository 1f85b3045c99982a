"""What every remote source does alike: take a turn, retry within a budget, cap the reply and read schemas."""

from __future__ import annotations

import random
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from time import monotonic, sleep
from typing import TYPE_CHECKING

from rca_azure import credentials
from rca_azure.config import Config
from rca_azure.errors import InputError
from rca_azure.policy.calls import ApprovedQuery, SourceScope
from rca_azure.policy.kql.literals import identifier
from rca_azure.sources.protocol import AbsentTableError, ColumnType, Reply
from rca_azure.sources.wire import NARROW, Answer, NoEvidenceError, RawTable, cause_of
from rca_azure.text import shorten
from rca_azure.times import Window

if TYPE_CHECKING:
    import pandas as pd

MOST_AT_ONCE = 5
"""Azure Monitor runs five queries at once for an identity, and queues the rest."""
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 30
_SCHEMA_SECONDS = 300
_UNRESOLVED = re.compile(r"Failed to resolve (?:table|entity)[^']*'([^']+)'")
_OTHER_PLAN = "UnsupportedApiQueryValidationError"

_turns = threading.BoundedSemaphore(MOST_AT_ONCE)
# A server opens its sources anew for each call, so schemas are kept for the process.
_schemas: dict[tuple[str, str, str], tuple[float, Mapping[str, ColumnType] | Reply]] = {}


class RemoteSource(ABC):
    """No SDK is imported and no credential is built before the first query."""

    def __init__(self, scope: SourceScope, config: Config, *, url: str, locator: str, role: str) -> None:
        self.scope, self.locator = scope, locator
        self._config, self._url, self._role = config, url.rstrip("/"), role

    @abstractmethod
    def lineage(self, table: str) -> str: ...

    @abstractmethod
    def _post(self, text: str, window: Window | None, tables: Sequence[str]) -> Answer:
        """One request. Only a schema is read without a window."""

    @abstractmethod
    def _result(self, answer: Answer, tables: Sequence[str]) -> RawTable:
        """The one table of an answer with status 200, if it is whole."""

    def _advice_if_absent(self, table: str) -> str:
        return "Check the name, which is case-sensitive, and that this identity may read it."

    def run(self, query: ApprovedQuery) -> Reply:
        return self._reply(query.text, query.window, query.tables)

    def columns(self, table: str) -> Mapping[str, ColumnType]:
        key = (self._url, self.locator, table)
        if key not in _schemas or _schemas[key][0] < monotonic():
            _schemas[key] = (monotonic() + _SCHEMA_SECONDS, self._read_schema(table))
        schema = _schemas[key][1]
        if isinstance(schema, Reply):
            raise AbsentTableError(f"{table} cannot be queried. {schema.problem}", schema.advice)
        return schema

    def _read_schema(self, table: str) -> Mapping[str, ColumnType] | Reply:
        """The columns, or the reply which says that there is no such table to query."""
        from rca_azure.sources.frames import column_type

        reply = self._reply(f"{identifier(table)} | getschema", None, [table])
        if _UNRESOLVED.search(reply.problem) or _OTHER_PLAN in reply.problem:
            return reply
        rows = reply.rows()
        if not {"ColumnName", "ColumnType"} <= set(rows.columns):
            raise self._unreadable()
        return dict(zip(rows["ColumnName"], map(column_type, rows["ColumnType"]), strict=True))

    def _reply(self, text: str, window: Window | None, tables: Sequence[str]) -> Reply:
        try:
            frame = self._frame(self._answer(text, window, tables), tables, capped=window is not None)
        except NoEvidenceError as fault:
            return Reply(fault.status, problem=fault.message, advice=fault.advice)
        return Reply("complete" if len(frame) else "empty", frame)

    def _answer(self, text: str, window: Window | None, tables: Sequence[str]) -> Answer:
        """The SDKs' own retries are off: one sends a query that timed out four times, the other never retries."""
        waited, attempt = 0.0, 1
        while True:
            try:
                return self._attempt(text, window, tables)
            except NoEvidenceError as fault:
                delay = attempt * random.uniform(0.5, 1) if fault.delay is None else fault.delay
                if not fault.transient or attempt == _ATTEMPTS or waited + delay > _LONGEST_WAIT_SECONDS:
                    raise
            sleep(delay)
            waited, attempt = waited + delay, attempt + 1

    def _attempt(self, text: str, window: Window | None, tables: Sequence[str]) -> Answer:
        if not _turns.acquire(timeout=self._config.limits.query_seconds):
            raise NoEvidenceError("throttled", f"{MOST_AT_ONCE} other queries are still running.", "Try again later.")
        try:
            answer = self._post(text, window, tables)
        finally:
            _turns.release()
        if answer.status != 200:
            raise self._fault(answer, tables)
        return answer

    def _fault(self, answer: Answer, tables: Sequence[str]) -> NoEvidenceError:
        status, cause = answer.status, cause_of(answer.document)
        problem = f"{self.scope.name} answered HTTP {status}{f': {cause}' if cause else ''}."
        if status == 401:
            return NoEvidenceError(
                "denied", problem, "Check the cloud, and the tenant that the credential signs in to."
            )
        if status == 403:
            return self._lacks_role(problem)
        if status == 429:
            advice = f"Try again in {answer.retry_after:.0f} s." if answer.retry_after else "Try again later."
            return NoEvidenceError("throttled", problem, advice, transient=True, delay=answer.retry_after)
        if status in (502, 503):
            return NoEvidenceError("failed", problem, "Try again later.", transient=True, delay=answer.retry_after)
        if status in (408, 504):
            return self._timed_out()
        if _OTHER_PLAN in str(answer.document):
            problem = f"Basic and Auxiliary tables are billed by the scan, and are not queried ({_OTHER_PLAN})."
            return NoEvidenceError("failed", problem, "Export the rows, or move the table to the Analytics plan.")
        if (unresolved := _UNRESOLVED.search(cause)) and unresolved[1] in tables:
            return NoEvidenceError("failed", problem, self._advice_if_absent(unresolved[1]))
        advice = {
            204: "An empty body is no answer; a workspace that has never had data may give one.",
            400: "Correct the query; describe lists the columns.",
        }.get(status, "Try again later." if status >= 500 else f"Check the address and IDs of {self.scope.name}.")
        return NoEvidenceError("failed", problem, advice)

    def _frame(self, answer: Answer, tables: Sequence[str], *, capped: bool) -> pd.DataFrame:
        from rca_azure.sources.frames import from_wire

        try:
            result = self._result(answer, tables)
            if capped and len(result.rows) > (most := self._config.limits.rows):
                raise NoEvidenceError("partial", f"The result has more than {most:,} rows.", NARROW)
            return from_wire(result.columns, result.rows, json_text=result.json_text)
        except (ValueError, LookupError, TypeError, AttributeError):  # The JSON has some other shape.
            raise self._unreadable() from None

    def _credential(self) -> credentials.SharedCredential | None:
        """None over plain HTTP, which the configuration allows on this machine only, for an emulator."""
        try:
            return None if self._url.startswith("http:") else credentials.credential(self._config)
        except InputError as error:
            raise NoEvidenceError("denied", error.message, error.advice) from None

    def _time_column(self, tables: Sequence[str]) -> str | None:
        """The time column that all of these tables are bounded by, if they share one."""
        columns = {self.scope.tables.get(table, self.scope.other_tables_time_column) for table in tables}
        return columns.pop() if len(columns) == 1 else None

    def _lacks_role(self, problem: str) -> NoEvidenceError:
        return NoEvidenceError("denied", problem, f"Give this identity {self._role}; a new role can take an hour.")

    def _signed_out(self, error: BaseException) -> NoEvidenceError:
        problem = f"No token for {self.scope.name}: {shorten(str(error), 200)}"
        return NoEvidenceError("denied", problem, credentials.sign_in_advice(self._config))

    def _unreachable(self) -> NoEvidenceError:
        advice = "Check the address, the proxy and the rules for outbound traffic."
        return NoEvidenceError("failed", f"The connection to {self._url} failed.", advice, transient=True)

    def _timed_out(self) -> NoEvidenceError:
        return NoEvidenceError("failed", f"The query ran for more than {self._config.limits.query_seconds} s.", NARROW)

    def _unreadable(self) -> NoEvidenceError:
        problem = f"The reply of {self.scope.name} is not one whole table."
        return NoEvidenceError("failed", problem, "Ask for one result, and check for a proxy in between.")
