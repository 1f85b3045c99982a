"""``install`` and ``uninstall``."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import click

from rca_azure import __version__
from rca_azure.cli.common import config_option, current_config, json_option, print_json, progress, say
from rca_azure.errors import InputError

if TYPE_CHECKING:
    from rca_azure.config import Config

agent_option = click.option("--agent", "agent_id", metavar="RESOURCE_ID", required=True, help="The Azure SRE Agent.")
arm_endpoint_option = click.option("--arm-endpoint", metavar="URL", help="A stand-in for ARM on this machine.")


@click.command("install")
@agent_option
@click.option("--package", metavar="PIN", help="What the agent runs: git+https://...@COMMIT or https://...whl.")
@click.option("--url", metavar="URL", help="Or your own `serve --http`, with its secret in RCA_AZURE_HTTP_SECRET.")
@click.option("--budget", type=float, metavar="USD", help="The standing spending limit of one investigation.")
@click.option(
    "--identity", metavar="ID", help="system, or a user-assigned identity. Default: the one the agent acts with."
)
@click.option("--connector", default="rca", metavar="NAME", show_default=True, help="Also the prefix of the tools.")
@click.option("--dry-run", is_flag=True, help="Show the requests of a first installation, and send nothing.")
@arm_endpoint_option
@json_option
@config_option
def install(
    agent_id: str,
    package: str | None,
    url: str | None,
    budget: float | None,
    identity: str | None,
    connector: str,
    dry_run: bool,
    arm_endpoint: str | None,
    as_json: bool,
) -> None:
    """Put the connector, the skills and a guarded subagent into an Azure SRE Agent, or bring them up to date.

    Everyone who can use the agent can then read the configured sources. Do the review in docs/install.md first.

    \b
    Example:
      rca-azure install --agent "$AGENT_ID" --package "git+$REPOSITORY_URL@$(git rev-parse HEAD)" --budget 5
    """
    from rca_azure.credentials import http_secret
    from rca_azure.hosts.sre_agent import installer
    from rca_azure.hosts.sre_agent.api import Agent
    from rca_azure.hosts.sre_agent.choices import Choices, left_behind, require_fit_for_an_agent
    from rca_azure.hosts.sre_agent.parts import SUBAGENT

    config = current_config()
    agent = Agent(agent_id, config, arm_endpoint)
    choices = Choices(connector=connector, package=package, url=url, identity=identity, budget_usd=_positive(budget))
    choices.check()
    require_fit_for_an_agent(config)
    if budget is None:
        choices = choices.model_copy(update={"budget_usd": _ask_for_budget(config, may_ask=url is None)})
    if package and (dropped := left_behind(config)):
        progress(f"On this machine only, so left out for the agent: {', '.join(dropped)}.")
    if dry_run:
        requests = installer.planned_requests(agent, config, choices)
        print_json({"requests": requests}) if as_json else _say_requests(requests)
        progress("Nothing was sent. A real run reads each write back, and updates the receipt around it.")
        return
    done = installer.install(agent, config, choices, http_secret() if url else None, progress)
    who = f"the principal {done.identity.principal_id}" if done.identity else "the deployment's identity"
    steps = [
        f"Give {who} its roles on the sources and the store, if deploy/main.bicep has not.",
        f"Check it: rca-azure doctor --agent '{agent.id}'",
        f"Route incidents to it: in the agent's portal, create or edit an incident response plan and choose {SUBAGENT} "
        "as the agent that responds. The hook guards that subagent only.",
    ]
    if as_json:
        print_json(
            {"agent": agent.id, "version": __version__, "subagent": SUBAGENT, "parts": done.parts, "next": steps}
        )
        return
    _say_parts(done.parts)
    say("\n".join(["", "Next:", *(f"{number}. {step}" for number, step in enumerate(steps, 1))]))


def _say_requests(requests: list[dict[str, Any]]) -> None:
    for request in requests:
        say(f"{request['method']} {request['url']}")
        if "body" in request:
            print_json(request["body"])


def _positive(budget: float | None) -> float | None:
    if budget is not None and not 0 < budget < math.inf:
        raise InputError("A budget is a positive number of US dollars.", "Write --budget 5, for instance.")
    return budget


def _ask_for_budget(config: Config, *, may_ask: bool) -> float | None:
    if config.budget or config.attended:
        return None
    if may_ask and sys.stdin.isatty():
        question = "Unattended runs need a standing budget. How many US dollars may one investigation spend?"
        return _positive(click.prompt(question, type=float, err=True))
    raise InputError(
        "Unattended runs need a standing budget, and without one they collect nothing.",
        f"{'Give --budget USD, or set' if may_ask else 'Set'} budget.spending_limit_usd in the configuration.",
    )


@click.command("uninstall")
@agent_option
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and only read.")
@arm_endpoint_option
@json_option
@config_option
def uninstall(agent_id: str, dry_run: bool, arm_endpoint: str | None, as_json: bool) -> None:
    """Remove what install put into an Azure SRE Agent, and nothing else. Records and roles stay.

    \b
    Example:
      rca-azure uninstall --agent "$AGENT_ID"
    """
    from rca_azure.hosts.sre_agent import installer
    from rca_azure.hosts.sre_agent.api import Agent

    parts = installer.uninstall(Agent(agent_id, current_config(), arm_endpoint), progress, dry_run=dry_run)
    if as_json:
        print_json({"agent": agent_id, "parts": parts})
    elif parts:
        _say_parts(parts)
    else:
        say("Nothing is installed there.")


def _say_parts(parts: dict[str, str]) -> None:
    width = max(map(len, parts))
    say("\n".join(f"{key:<{width}}  {outcome}" for key, outcome in parts.items()))
