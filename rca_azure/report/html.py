"""A report as one page that needs no script and no network."""

from __future__ import annotations

import re
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rca_azure.report import charts, wording
from rca_azure.report.blocks import Unavailable
from rca_azure.report.parts import parts_of
from rca_azure.report.view import Report
from rca_azure.text import plain

_CITATION = re.compile(r"\b[HTELSA]-\d{3,}\b")
_TONES = {"Complete": "good", "Ready for human sign-off": "good", "Provisional": "warn", "Blocked": "bad"}


def _linked(anchors: set[str], text: object) -> Markup:
    """Escaped text, in which the ID of a record on this page leads to that record."""

    def link(name: re.Match[str]) -> str:
        return f'<a href="#{name[0]}">{name[0]}</a>' if name[0] in anchors else name[0]

    return Markup(_CITATION.sub(link, escape(text)))


def page(report: Report) -> str:
    anchors = {*report.hypotheses, *report.tests, *report.evidence}
    anchors |= {pair.likelihood for pair in report.pairs if pair.likelihood}
    anchors |= {source.id for source in report.sources} | {approval.request.id for approval in report.approvals}
    environment = Environment(
        loader=PackageLoader("rca_azure.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["linked"] = partial(_linked, anchors)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.tests["unavailable"] = lambda value: isinstance(value, Unavailable)
    html = environment.get_template("page.html").render(
        report=report,
        tone=_TONES.get(report.state, "plain"),
        headline=wording.headline(report),
        byline=wording.byline(report),
        parts=parts_of(report),
        figures={"telemetry": charts.telemetry(report), "effects": charts.effects(report)},
    )
    return plain(html).strip() + "\n"
