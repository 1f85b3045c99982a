"""What a report says, as data. The JSON form is this model; the other forms are worded from it."""

from __future__ import annotations

from itertools import chain
from typing import Literal

from pydantic import Field

from rca_azure.model import Model
from rca_azure.record import models as m
from rca_azure.record.ledger import LedgerEntry
from rca_azure.record.status import ApprovalStatus, InvestigationState
from rca_azure.times import Utc

RedactionEffect = Literal["may have contributed", "did not contribute", "unassessed"]


class Candidate(Model):
    """Set B: the leading unverified hypothesis. For planning only, and without a probability."""

    hypothesis: str
    alternative: str | None
    missing: list[str]
    next_test: str | None


class Pair(Model):
    """A hypothesis and one piece of evidence about it."""

    hypothesis: str
    evidence: str
    test: str | None
    evidence_class: m.EvidenceClass
    class_reason: str
    bearing: m.Bearing
    likelihood: str | None = Field(description="The current assessment's ID; null is Unassessed")


class Family(Model):
    """Tests that share one Holm correction."""

    name: str
    rank: int
    size: int
    investigation_threshold: float
    threshold: float = Field(description="The investigation's threshold over the square of the rank")
    tests: list[str]


class Approval(Model):
    request: m.ApprovalRequest
    status: ApprovalStatus
    uses: int


class Report(Model):
    """An investigation as it stands. A null field is unavailable: nobody recorded it."""

    schema_version: Literal[1] = 1
    id: str
    state: InvestigationState
    head: str | None = Field(description="The hash of the record's last entry, which a sign-off names")
    updated_at: Utc
    ai_assisted: bool
    established: list[m.Finding] = Field(description="Set A; empty unless ready for sign-off or complete")
    candidate: Candidate | None
    for_signer: list[str] = Field(description="What rests on somebody's word")
    signed_by: LedgerEntry | None
    missing_reviews: list[str]

    investigation: m.Investigation
    scope: m.DeclaredScope | None
    cost: m.CostDecision | None
    spent_usd: float | None
    sources: list[m.SourceRecord]
    independent_sources: list[list[str]] = Field(description="Reachable sources, grouped where they share an upstream")
    context: list[m.Context] = Field(description="Leads found at the opening; never evidence")
    screening: m.Screened | None

    hypotheses: dict[str, m.Hypothesis]
    standings: dict[str, m.Standing]
    families: list[Family]
    pairs: list[Pair]
    likelihoods: dict[str, m.Likelihood] = Field(description="Current assessments; model-elicited and uncalibrated")
    tests: dict[str, m.PlannedTest]
    results: dict[str, m.TestResult] = Field(description="By test; a test without one is Planned")
    evidence: dict[str, m.Evidence]
    attestations: dict[str, LedgerEntry] = Field(description="By evidence; only those that stand")

    account: m.Account | None = Field(description="As proposed, less its actions. Only `established` is established")
    timeline: list[m.TimelineEntry]
    gate: list[m.Criterion]
    actions: list[m.Action]
    withheld_actions: list[m.Action] = Field(description="Proposed, but attached to nothing established")
    dissents: dict[str, LedgerEntry]

    approvals: list[Approval]
    decisions: list[LedgerEntry]
    calls: list[m.Call]
    redactions: list[m.RedactionNotice]
    redaction_effect: RedactionEffect = Field(description="On the lack of an established finding")
    paused: m.Paused | None
    next_step: str | None

    @property
    def lead(self) -> m.Hypothesis | None:
        """The hypothesis that the report is about: the established root cause, or else the candidate."""
        findings = sorted(self.established, key=lambda finding: finding.role != "Root cause")
        named = findings[0] if findings else self.candidate
        return self.hypotheses[named.hypothesis] if named else None

    def grounds(self, hypothesis: str) -> list[str]:
        """The evidence that counts for a hypothesis: its confirmatory tests, then what shows its mechanism."""
        standing = self.standings.get(hypothesis)
        cited = [found.mechanism_evidence for found in self.established if found.hypothesis == hypothesis]
        names = list(dict.fromkeys(chain(standing.evidence_for if standing else [], *cited)))
        # A candidate is no conclusion, and triage's has no mechanism to be assessed on.
        return self.citable(hypothesis, names, "supports") if cited else names

    def citable(self, hypothesis: str, evidence: list[str], bearing: m.Bearing) -> list[str]:
        """Rule 25: those that were assessed, and as bearing that way."""
        own = (pair for pair in self.pairs if pair.hypothesis == hypothesis)
        assessed = {pair.evidence: self.likelihoods[pair.likelihood].bearing for pair in own if pair.likelihood}
        return [name for name in evidence if assessed.get(name) == bearing]
