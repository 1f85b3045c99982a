"""Which service? Adds up what moved in each, after passing to its callees what they explain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rca_azure.investigation.screening.observe import Observations
from rca_azure.investigation.screening.panel import Floats, Panel, Signal
from rca_azure.investigation.screening.roles import Role
from rca_azure.investigation.screening.shifts import Whole, measure_shifts, quantile

WEIGHTS: Mapping[Role, float] = {
    "errors": 1.0,
    "latency": 1.0,
    "own time": 1.0,
    "cpu": 1.0,
    "silence": 1.0,
    "other": 0.6,
    "outbound": 0.6,
    "memory": 0.5,
    "traffic": 0.3,
}
"""Memory drifts and restarts by itself, and traffic mostly follows what happens elsewhere."""

_BESIDE_SPANS = 0.3
"""What is left of a latency metric where spans show whose time it is."""


@dataclass(frozen=True)
class Evidence:
    """One series that speaks against a service."""

    panel: Panel
    row: int
    strength: float
    before: float
    after: float
    start: int

    @property
    def signal(self) -> Signal:
        return self.panel.signals[self.row]

    @property
    def began(self) -> datetime:
        return self.panel.grid.start_of(self.start)


@dataclass(frozen=True)
class Ranked:
    service: str
    score: float
    evidence: tuple[Evidence, ...]
    """The strongest series of each role, the weightiest first."""
    began: datetime
    """When the first of its series that clearly moved did so."""
    explained_by: str | None
    """The callee that accounts for most of its latency or errors."""


def rank_services(observations: Observations, most: int) -> list[Ranked]:
    """Best first. Effects alone decide the order: with a few points after the onset, p-values are mostly ties."""
    if not any(panel.signals for panel in observations.panels):
        return []
    field = _Field(observations)
    parts = {role: field.by_service(role) for role in WEIGHTS}
    explained = np.zeros(len(field.callers))
    for role in ("latency", "errors"):
        shares = field.explained_by_callees(role)
        symptoms = shares * parts[role][field.callers]
        explained += symptoms
        inherited = field.greatest(field.callees, symptoms)
        # Only a callee that moved too explains anything, so what it inherits is added to evidence of its own.
        parts[role] = (parts[role] + inherited) * (1 - field.greatest(field.callers, shares))
    parts["outbound"] = field.pointed_at(parts["outbound"])
    parts["own time"] = field.own_time()
    weighted = {role: WEIGHTS[role] * part for role, part in parts.items()}
    scores = np.sqrt(sum(part**2 for part in weighted.values()))

    def describe(service: int) -> Ranked:
        roles = sorted(weighted, key=lambda role: -weighted[role][service])
        evidence = (field.strongest(role, service) for role in roles if weighted[role][service] > 0)
        passed_on = explained * (field.callers == service)
        callee = (
            field.services[field.callees[passed_on.argmax()]] if passed_on.max(initial=0) > scores[service] else None
        )
        found = tuple(filter(None, evidence)) or (field.most_changed(service),)
        return Ranked(field.services[service], float(scores[service]), found, field.began(service, found[0]), callee)

    # Where nothing passed its baseline, the largest relative change is still the best lead.
    order = np.lexsort((-field.greatest(field.owner, field.change), -scores))
    return [describe(int(service)) for service in order[:most]]


class _Field:
    """The signals of all panels as flat arrays, with the call graph as two arrays of service numbers."""

    def __init__(self, observations: Observations) -> None:
        panels = [panel for panel in observations.panels if panel.signals]
        self._places = [(panel, row) for panel in panels for row in range(len(panel.signals))]
        signals = [signal for panel in panels for signal in panel.signals]
        shifts = [measure_shifts(panel) for panel in panels]
        self._before = np.concatenate([shift.before for shift in shifts])
        self._after = np.concatenate([shift.after for shift in shifts])
        self._start = np.concatenate([shift.start for shift in shifts])
        self._added = np.nan_to_num(np.abs(self._after - self._before))
        self.change = self._added / (np.nan_to_num(np.abs(self._after) + np.abs(self._before)) + 1e-12)

        self.services = sorted({signal.service for signal in signals})
        number = {service: place for place, service in enumerate(self.services)}
        self.owner = np.array([number[signal.service] for signal in signals])
        self._witness = np.array([number.get(signal.caller or signal.service, -1) for signal in signals])
        self._roles = np.array(["errors" if signal.role == "success" else signal.role for signal in signals])
        _, self._kinds = np.unique([signal.measure for signal in signals], return_inverse=True)
        edges = [(number[a], number[b]) for a, b in sorted(observations.edges) if a != b and {a, b} <= number.keys()]
        self.callers, self.callees = np.array(edges, dtype=np.intp).reshape(-1, 2).T

        strength = np.concatenate([shift.strength for shift in shifts])
        strength *= np.where(np.isin(self._roles, ("errors", "latency", "silence")), self._volume()[self.owner], 1.0)
        traced = np.isin(self.owner, self.owner[self._roles == "own time"])
        self._strength = strength * np.where(traced & np.isin(self._roles, ("latency", "outbound")), _BESIDE_SPANS, 1.0)

    def greatest(self, services: Whole, values: Floats) -> Floats:
        greatest = np.zeros(len(self.services))
        np.maximum.at(greatest, services, values)
        return greatest

    def by_service(self, role: Role) -> Floats:
        """Halfway between the strongest and the mean, so that a median that moved outweighs a tail alone."""
        rows = self._roles == role
        return (
            self.greatest(self.owner[rows], self._strength[rows]) + self._mean(self.owner[rows], self._strength[rows])
        ) / 2

    def explained_by_callees(self, role: Role) -> Floats:
        """For each edge, the share of the caller's rise that the callee's covers, in the metric's own unit.

        Half is enough, since a request may call twice, and percentiles do not add up.
        """
        rows = (self._roles == role) & (self._strength > 0)
        kinds, columns = np.unique(self._kinds[rows], return_inverse=True)
        added, strength = np.zeros((2, len(self.services), len(kinds)))
        np.maximum.at(added, (self.owner[rows], columns), self._added[rows])
        np.maximum.at(strength, (self.owner[rows], columns), self._strength[rows])
        covered = (2 * added[self.callees] / (added[self.callers] + 1e-12)).clip(max=1)
        shares: Floats = (covered * strength[self.callers]).sum(axis=1) / (strength[self.callers].sum(axis=1) + 1e-12)
        # Services that call each other would otherwise excuse each other.
        count = len(self.services)
        return np.where(np.isin(self.callers * count + self.callees, self.callees * count + self.callers), 0.0, shares)

    def pointed_at(self, outbound: Floats) -> Floats:
        """Slow outbound calls accuse the callees, and most of all one whose every caller has them."""
        count = len(self.services)
        fan_out, fan_in = np.bincount(self.callers, minlength=count), np.bincount(self.callees, minlength=count)
        seen = outbound[self.callers]
        least = self.greatest(self.callees, seen)
        np.minimum.at(least, self.callees, seen)
        accused = (least + self._mean(self.callees, seen)) / 2 * np.sqrt(fan_in)
        # With no callee known, the service that waits is the nearest lead.
        pointed: Floats = accused + np.where(fan_out == 0, outbound / 3, 0.0)
        return pointed

    def own_time(self) -> Floats:
        """Waiting counts against the callee, or against the caller when that waits longer for most things."""
        rows = np.flatnonzero((self._roles == "own time") & ~np.isnan(self._after - self._before))
        witnesses, strength = self._witness[rows], self._strength[rows]
        common = np.zeros(len(self.services))
        for witness in np.unique(witnesses):
            common[witness] = quantile(strength[None, witnesses == witness], 0.499)[0]
        particular = np.where(witnesses == self.owner[rows], strength, (strength - common[witnesses]).clip(0))
        return np.sqrt(common**2 + np.bincount(self.owner[rows], particular**2, len(self.services)))

    def strongest(self, role: Role, service: int) -> Evidence | None:
        about = self.owner == service
        if role == "outbound" and (self.callees == service).any():
            about = np.isin(self.owner, self.callers[self.callees == service])
        strength = self._strength * (about & (self._roles == role))
        return self._evidence(int(strength.argmax())) if strength.max() > 0 else None

    def began(self, service: int, main: Evidence) -> datetime:
        rows = np.flatnonzero((self.owner == service) & (self._strength > main.strength / 2))
        return min([main.began, *(self._evidence(int(row)).began for row in rows)])

    def most_changed(self, service: int) -> Evidence:
        return self._evidence(int(np.where(self.owner == service, self.change, -1).argmax()))

    def _evidence(self, row: int) -> Evidence:
        strength, before, after = (float(array[row]) for array in (self._strength, self._before, self._after))
        return Evidence(*self._places[row], strength, before, after, int(self._start[row]))

    def _mean(self, services: Whole, values: Floats) -> Floats:
        count = len(self.services)
        means: Floats = np.bincount(services, values, count) / np.bincount(services, minlength=count).clip(1)
        return means

    def _volume(self) -> Floats:
        """Rates and latencies of a service with a hundredth of a busy one's traffic are ten times as erratic."""
        traffic = self._roles == "traffic"
        level = np.nan_to_num(np.fmax(self._before, self._after))
        relative = np.zeros(len(level))
        for kind in np.unique(self._kinds[traffic & (level > 0)]):
            rows = (self._kinds == kind) & (level > 0)
            relative[rows] = level[rows] / np.quantile(level[rows], 0.75)
        busiest = self.greatest(self.owner, relative)
        known = np.isin(np.arange(len(self.services)), self.owner[traffic])
        return np.where(known, np.sqrt(busiest.clip(1e-3, 1)), 1.0)
