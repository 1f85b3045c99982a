"""Tables in memory as the telemetry of a screening, reached through the real guard and engine."""

from rca_azure.config import Config
from rca_azure.policy.calls import QueryCall, Scope, release
from rca_azure.policy.decision import decide
from rca_azure.sources.files import FileSource


class GuardedFiles:
    def __init__(self, folder):
        self.source = FileSource("export", [folder])
        self.tables = self.source.scope.tables
        self.columns = self.source.columns
        self.replies = []

    def fetch(self, kql, window):
        call = QueryCall("export", kql, window)
        decision = decide(call, Scope({"export": self.source.scope}, window), Config())
        frame = self.source.run(release(call, decision)).rows()
        self.replies.append((kql, window, len(frame)))
        return frame
