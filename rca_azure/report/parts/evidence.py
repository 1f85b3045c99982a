"""Part 4: each test with its exact query, and each piece of evidence."""

from __future__ import annotations

from rca_azure.record import models as m
from rca_azure.report import wording as w
from rca_azure.report.blocks import Block, Card, Code, Heading, Paragraph, Tone, bullets, fields, table
from rca_azure.report.parts.redactions import removed_from
from rca_azure.report.view import Report
from rca_azure.text import shorten

_MAX_TITLE = 300
_TONES: dict[str, Tone] = {"supports": "good", "contradicts": "bad"}


def tests_and_evidence(report: Report) -> list[Block]:
    executed = {name for name, result in report.results.items() if result.status == "Executed"}
    sent = {call.fingerprint: call.request for call in report.calls}
    groups = {
        "Executed tests": [_test(report, test) for test in report.tests.values() if test.id in executed],
        "Evidence": [_evidence(report, found, sent.get(found.fingerprint)) for found in report.evidence.values()],
        "Failed, blocked and planned tests, which are not evidence": [
            _test(report, test) for test in report.tests.values() if test.id not in executed
        ],
    }
    blocks = _screening(report.screening) if report.screening else []
    for heading, cards in groups.items():
        blocks += [Heading(heading), *cards] if cards else []
    return blocks or [Paragraph("Nothing was tested or observed.")]


def _screening(screening: m.Screened) -> list[Block]:
    rows = [
        [
            str(rank),
            lead.target,
            "; ".join(map(str, lead.moved[:3])),
            "; ".join([*lead.notes, *(f"cannot be told from {twin}" for twin in lead.twins)]),
        ]
        for rank, lead in enumerate(screening.suspects, 1)
    ]
    width = 4 if any(row[3] for row in rows) else 3
    headers = ["Rank", "Suspect", "What moved", "Notes"][:width]
    held_out = f"held out {w.span(screening.holdout)}" if screening.holdout else "held nothing out"
    return [
        *(table("Screening", headers, [row[:width] for row in rows]) or [Heading("Screening found no suspect")]),
        Paragraph(f"Exploratory ({screening.evidence}). It read {w.span(screening.explored)} and {held_out}."),
        *bullets("", screening.notes),
    ]


def _test(report: Report, test: m.PlannedTest) -> Card:
    design, result = test.design, report.results.get(test.id)
    against = "" if design.kind == "check" else f" against {w.cohort(design.control)}"
    unit = f", per {'row' if design.unit == '*' else design.unit}" if design.unit else ""
    baseline = f", against {w.span(design.baseline)}" if design.baseline else ""
    rows: list[tuple[str, object]] = [
        ("Tests", test.hypothesis + (", which needs it to hold" if test.necessary else "")),
        ("Class", f"{test.evidence_class}: {test.class_reason}"),
        ("Design", f"{design.kind}: {w.measure(design)} for {w.cohort(design.affected)}{against}{unit}"),
        (
            "Data",
            f"{design.table} in {design.source}" + (f" where {w.expression(design.where)}" if design.where else ""),
        ),
        ("Window", design.window and w.span(design.window) + baseline),
        ("Would support", test.supported_by),
        ("Would refute", test.refuted_by),
    ]
    if test.min_effect:
        rows.append(("Effect needed", f"{test.min_effect:g}"))
    if test.taken_over:
        rows.append(("Taken over", f"The first result on this data stands, from family {test.family}"))
    title = ("Recovery: " if test.recovery else "") + test.prediction
    if result is None:
        return Card(title, [fields(*rows)], test.id, "Planned")
    queries = [Code(query, "kusto") for query in result.queries]
    if result.status != "Executed":
        return Card(title, [fields((result.status, result.reason), *rows), *queries], test.id, result.status, "warn")
    details = fields(
        ("Result", f"{w.outcome(test, result)} ({result.evidence})"),
        *rows,
        *_statistic(test, result.statistic),
        ("Limits", result.limits or "None noted"),
        ("Authority", result.authority),
        ("Input SHA-256", result.table_sha256),
        ("Libraries", ", ".join(f"{name} {version}" for name, version in result.libraries.items())),
    )
    return Card(title, [details, *queries], test.id, result.bearing, _TONES.get(result.bearing, "plain"))


def _statistic(test: m.PlannedTest, found: m.Statistic | None) -> list[tuple[str, object]]:
    if not found:
        return []
    gap = test.design.kind == "change" and test.design.control != "none"
    levels = (w.number(value, test.design, difference=gap) for value in (found.affected_value, found.control_value))
    values = ("gap to the controls: " if gap else "") + " against ".join(levels)
    family = f"threshold {test.threshold:.3g} in a family of {test.family_size}"
    return [
        ("Statistic", f"{values} ({w.sizes(found, test.design)}); {found.method}, p = {found.p_value:.2g}; {family}")
    ]


def _evidence(report: Report, evidence: m.Evidence, sent: str | None) -> Card:
    title, attestation = shorten(w.observed(evidence), _MAX_TITLE), report.attestations.get(evidence.id)
    when = w.moment(evidence.event_time) if evidence.event_time else evidence.window and w.span(evidence.window)
    details = fields(
        *([] if len(evidence.observation) <= _MAX_TITLE else [("Observation", evidence.observation)]),
        ("Interpretation", evidence.interpretation),
        (
            "Origin",
            f"{evidence.test}, which holds the query" if evidence.test else f"{evidence.origin} ({evidence.kind})",
        ),
        ("Locator", evidence.locator),
        ("Event time", when),
        ("Collected", w.moment(evidence.collected_at)),
        ("Reliability", evidence.reliability),
        *([("Attested", f"{attestation.who} at {w.moment(attestation.at)}")] if attestation else []),
        *([("Notes", evidence.notes)] if evidence.notes else []),
        *removed_from(report, evidence.id),
    )
    shown = [Code(sent, "kusto" if evidence.origin == "query" else "text")] if sent else []
    shown += [Code(evidence.preview)] if evidence.preview else []
    on_trust = evidence.origin in ("reported by the caller", "supplied") and not attestation
    badge = "attested" if attestation else f"{evidence.origin}, not verified" if on_trust else evidence.origin
    return Card(title, [details, *shown], evidence.id, badge, "warn" if on_trust else "plain")
