"""The chat message (rule 34): the one thing that on-call reads."""

from __future__ import annotations

import json
import re
from typing import Any

from rca_azure.record import models as m
from rca_azure.record.stores.protocol import ID_PATTERN
from rca_azure.report import wording as w
from rca_azure.report.blocks import Code, Fields, Paragraph
from rca_azure.report.markdown import to_markdown
from rca_azure.report.view import Report
from rca_azure.text import shorten

_MAX_ITEMS = 3
_MAX_CHARACTERS = 280


def chat_fields(report: Report) -> dict[str, Any]:
    """The message's machine-readable block."""
    lead = report.lead
    standing = report.standings.get(lead.id) if lead else None
    return {
        "investigation": report.id,
        "state": report.state,
        "verified": bool(report.established),
        "hypothesis": lead.id if lead else None,
        "target": shorten(lead.target, _MAX_CHARACTERS) if lead else None,
        "confidence": standing.confidence if standing else None,
        "ai_assisted": report.ai_assisted,
        "waiting": [approval.request.id for approval in report.approvals if approval.status == "Requested"],
        "related": _related(report),
        "head": report.head,
    }


def chat_message(report: Report) -> str:
    told, fields = report.account or m.Account(), chat_fields(report)
    lasting = sorted((a for a in report.actions if a.kind != "Containment"), key=lambda a: (not a.owner, a.owner or ""))
    now = [action.change for action in report.actions if action.kind == "Containment"]
    now += [f"Decide {name}: rca-azure approve {report.id} {name}" for name in fields["waiting"]]
    avoid = told.avoid or ([] if report.established or not report.lead else ["Treat this as the cause yet"])
    next_test = report.candidate.next_test if report.candidate else told.next_test
    lines = {
        "Seen": [told.failure] if told.failure else [],
        "Cause" if report.established else "Suspected": _cause(report),
        "How sure": _sureness(report),
        "Verify (read-only)": _verification(report),
        "Ruled out": _ruled_out(report),
        "Next test": [next_test] if next_test else [],
        "Do now": now,
        "Do not": avoid,
        "Lasting fixes": [f"{shorten(one.change, 180)} (owner: {one.owner or w.DECISION_REQUIRED})" for one in lasting],
        "Missing docs or monitoring": told.gaps,
        "Related": [", ".join(fields["related"])] if fields["related"] else [],
    }
    summary = Paragraph(w.headline(report), report.state + (", AI-assisted" if report.ai_assisted else ""))
    body = Fields([(label, _brief(items)) for label, items in lines.items() if items])
    # A chat tool may close a fence at any three backticks, or act on <...> inside one.
    block = json.dumps(fields).replace("`", "\\u0060").replace("<", "\\u003c")
    return to_markdown([summary, body, Code(block, "json")]) + "\n"


def _brief(items: list[str]) -> str:
    more = [f"And {len(items) - _MAX_ITEMS} more in the report."] if len(items) > _MAX_ITEMS else []
    return " ".join([*(w.sentence(shorten(item, _MAX_CHARACTERS)) for item in items[:_MAX_ITEMS]), *more])


def _related(report: Report) -> list[str]:
    earlier = [context.locator for context in report.context if context.kind in ("recurrence", "nearby", "overlap")]
    named = dict.fromkeys([report.investigation.predecessor or "", *earlier])
    return [name for name in named if re.fullmatch(ID_PATTERN, name)][:5]


def _cause(report: Report) -> list[str]:
    others = [finding for finding in report.established if report.lead and finding.hypothesis != report.lead.id]
    mechanism = [w.claim(report.lead), *filter(None, [report.lead.mechanism])] if report.lead else []
    if report.established:
        mechanism = mechanism[-1:]  # The headline has the rest.
    return mechanism + [f"{finding.role}: {w.claim(report.hypotheses[finding.hypothesis])}" for finding in others]


def _ruled_out(report: Report) -> list[str]:
    """By the prediction that failed: the condition itself may well be true."""
    lines = {}
    for pair in report.pairs:
        disproved = pair.bearing == "contradicts" and w.standing(report, pair.hypothesis) == "Disproved"
        if disproved and pair.test and pair.likelihood:
            weakly = report.likelihoods[pair.likelihood].band.startswith("Weakly")
            target, prediction = report.hypotheses[pair.hypothesis].target, report.tests[pair.test].prediction
            lines[pair.hypothesis] = f'{target}{" (weakly)" if weakly else ""}: "{prediction}" did not hold'
    return list(lines.values())


def _sureness(report: Report) -> list[str]:
    if not report.lead:
        return [] if report.investigation.early_exit else ["Unverified. No defensible candidate"]
    standing = w.standing(report, report.lead.id)
    if report.candidate:
        lacking = report.standings[report.lead.id].missing
        rival = report.candidate.alternative and report.hypotheses[report.candidate.alternative].target
        gap = f"Missing: {lacking[0]}" if lacking else f"Not yet told from {rival}" if rival else "The gate is not met"
        return [
            "Unverified. A test confirms the change there" if standing.startswith("Supported") else "Unverified",
            gap,
        ]
    signed = f"signed off by {report.signed_by.who}" if report.signed_by else "not yet signed off"
    reviews = [f"Still needs a {' and a '.join(report.missing_reviews)} review"] if report.missing_reviews else []
    return [f"{standing}. The gate passed; {signed}", *reviews]


def _verification(report: Report) -> list[str]:
    """The strongest test and the mechanism, with their numbers; without a lead, whatever was measured."""
    if report.lead:
        grounds = report.grounds(report.lead.id)
        shown = [report.evidence[name] for name in dict.fromkeys([*grounds[:1], *grounds[-1:]])]
    else:
        shown = [evidence for evidence in report.evidence.values() if evidence.test][:2]
    steps = [f"{w.sentence(w.observed(evidence))[:-1]} ({evidence.test or evidence.locator})" for evidence in shown]
    return [*steps, f"Recompute the numbers with rca-azure verify {report.id}"] if steps else []
