"""Likelihood elicitation from a shell (rule 25)."""

from __future__ import annotations

from typing import BinaryIO

import click

import companions
from rca_azure.cli.common import json_option, print_json, say
from rca_azure.errors import InputError, RefusedError

_LARGEST_ANSWER = 1 << 20
_USES = {
    "raise_confidence": "may raise confidence in the hypothesis, though never alone",
    "lower_confidence": "may lower confidence in the hypothesis, or refine it",
    "refine": "may refine the hypothesis, and may not raise confidence in it",
    "none": "none; it may not be cited",
}


@click.group()
def likelihood() -> None:
    """Ask how well an observation fits a hypothesis, without statistics, and check the answer.

    \b
    Example:
      rca-azure likelihood ask --mechanism "Version 2.4.1 leaks connections" \\
        --observation "HTTP 503 is more common on 2.4.1" --provenance "Request logs"
      rca-azure likelihood check answer.json
    """


@likelihood.command()
@click.option("--mechanism", required=True, metavar="TEXT", help="The hypothesis: how the failure would come about.")
@click.option("--observation", required=True, metavar="TEXT", help="What was seen, in words.")
@click.option("--provenance", required=True, metavar="TEXT", help="Where the observation comes from.")
@click.option("--alternative", "alternatives", multiple=True, metavar="TEXT", help="A rival explanation. Repeatable.")
@json_option
def ask(mechanism: str, observation: str, provenance: str, alternatives: tuple[str, ...], as_json: bool) -> None:
    """Build the question for a model or a person, with the answer's JSON Schema.

    \b
    Example:
      rca-azure likelihood ask --mechanism "Version 2.4.1 leaks connections" \\
        --observation "HTTP 503 is more common on 2.4.1" --provenance "Request logs"
    """
    import json

    question = companions.likelihood_question(
        mechanism=mechanism, observation=observation, provenance=provenance, alternatives=alternatives
    )
    schema = companions.Answer.model_json_schema()
    if as_json:
        print_json({"question": question, "answer_schema": schema})
    else:
        say(f"{question}\n\nReply with one JSON object, and nothing else, that fits this schema:\n{json.dumps(schema)}")


@likelihood.command()
@click.argument("answer", type=click.File("rb"))
@click.option("--confirmatory", is_flag=True, help="The observation was predicted before the data was seen.")
@json_option
def check(answer: BinaryIO, confirmatory: bool, as_json: bool) -> None:
    """Validate ANSWER (a JSON file, or - for stdin) and derive its direction, ranges and permitted use.

    Exits with 1 if the answer does not fit the schema or leans on statistics.

    \b
    Example:
      rca-azure likelihood check answer.json --confirmatory
    """
    import json

    content = answer.read(_LARGEST_ANSWER + 1)
    if len(content) > _LARGEST_ANSWER:
        raise InputError("The answer is larger than 1 MiB.", "Give the assessor's JSON object alone.")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The answer is not JSON: {error}.", "Give the assessor's JSON object alone.") from None
    try:
        assessment = companions.check_likelihood(parsed, "Confirmatory" if confirmatory else "Exploratory")
    except companions.CompanionsError as error:
        raise RefusedError(error.message, error.advice) from None
    if as_json:
        print_json(assessment)
        return
    say(f"{assessment.band} ({assessment.label})")
    if assessment.ratio_range and assessment.probability_range:
        low, high = assessment.ratio_range
        say(f"Likelihood ratio: {low:g} {'or more' if high is None else f'to {high:g}'}")
        say("From even prior odds: {:.0%} to {:.0%}".format(*assessment.probability_range))
    say(f"Permitted use, as {assessment.evidence_class.lower()} evidence: {_USES[assessment.permitted_use]}")
