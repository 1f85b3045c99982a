"""Sentences that the code writes about tests, so that no number passes through a model."""

from __future__ import annotations

from rca_azure.investigation.checks import CheckOutcome
from rca_azure.record.design import Cohort, Design
from rca_azure.record.models import PlannedTest, Statistic, TestResult, shown_value
from rca_azure.times import iso


def cohort_name(cohort: Cohort) -> str:
    listed = {name: values if isinstance(values, list) else [values] for name, values in cohort.items()}
    return ", ".join(f"{name}={'|'.join(map(str, values))}" for name, values in listed.items()) or "all rows"


def _subject(design: Design) -> str:
    measure = f"rate of `{design.rate}`" if design.rate else f"mean of `{design.mean}`" if design.mean else "volume"
    rows = f"{design.table} where `{design.where}`" if design.where else design.table
    return f"The {measure} in {rows}, for {cohort_name(design.affected)}"


def _against(design: Design) -> str:
    control = cohort_name(design.control) if isinstance(design.control, dict) else "the rest"
    if design.kind == "comparison":
        return f"than for {control}"
    return "than in the baseline" if design.control == "none" else f"relative to {control} than in the baseline"


def statistic_observed(design: Design, statistic: Statistic) -> tuple[str, str]:
    """The observation with its numbers, and without them."""
    way = "no different" if statistic.direction == "none" else statistic.direction
    plain = f"{_subject(design)}, was {way} {_against(design)}"
    unit = "share" if design.rate else ""
    values = " against ".join(
        "unknown" if value is None else shown_value(value, unit)
        for value in (statistic.affected_value, statistic.control_value)
    )
    sizes = f"{statistic.affected_units} and {statistic.control_units} {'buckets' if design.bucket else 'units'}"
    return f"{plain}: {values}, on {sizes}.", f"{plain}."


def check_observed(design: Design, check: CheckOutcome) -> tuple[str, str]:
    """The observation with its numbers, and without them."""
    sought = f"{design.table} rows of {cohort_name(design.affected)}"
    sought += f" where `{design.where}`" if design.where else ""
    if check.first is None:
        return (f"No {sought} were found.",) * 2
    first = f"the first at {iso(check.first.replace(microsecond=0))}"
    numbers, plain = f"{check.matches:,} {sought} were found, {first}", f"{sought} were found, {first}"
    if check.value is not None:
        numbers += f"; `{design.measure}` averaged {shown_value(check.value, 'share' if design.rate else '')}"
        plain += f"; `{design.measure}` lay {'inside' if check.held else 'outside'} the predicted range"
    return f"{numbers}.", f"{plain}."


def result_line(test: PlannedTest, result: TestResult | None, observation: str | None) -> str:
    head = f"{test.id} for {test.hypothesis}, {test.design.window}"
    if result is None:
        return f"{head}: Planned. Repeat this call once the window has passed."
    if result.status != "Executed":
        return f"{head}: {result.status}, no evidence. {result.reason}"
    parts = [f"{head}: {result.evidence} {result.bearing} ({test.evidence_class}).", observation or ""]
    if statistic := result.statistic:
        if statistic.interval and None not in statistic.interval:
            parts.append("Effect {:.3g} ({:.3g} to {:.3g}).".format(statistic.effect or 0, *statistic.interval))
        parts.append(
            f"p={statistic.p_value:.2g}, Holm {statistic.adjusted_p_value:.2g} over {test.family_size}, "
            f"threshold {test.threshold:.3g}."
        )
    if test.evidence_class == "Exploratory":
        parts.append(f"{test.class_reason}.")
    if test.taken_over:
        parts.append("It ran on this data before and keeps that result.")
    return " ".join([*parts, *(result.limits if result.bearing == "says nothing" else [])])
