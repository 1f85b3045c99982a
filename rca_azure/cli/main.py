"""The command group: loads a command only when it runs, and turns errors into exit codes."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import click

from companions.errors import CompanionsError
from rca_azure import __version__
from rca_azure.cli.common import config_option
from rca_azure.errors import RcaError
from rca_azure.text import plain

# Summaries stand here so that --help imports none of the commands.
_SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Investigate": {
        "demo": ("triage", "Triage a simulated incident; needs no account"),
        "triage": ("triage", "Find and test suspects without a model"),
        "continue": ("operations", "Carry an investigation past triage, from a YAML file"),
        "investigate": ("investigate", "Have Claude Code investigate an alert, guarded and unattended"),
    },
    "Run checks": {
        "query": ("query", "Run one guarded KQL query, or explain the decision on it"),
        "compare": ("compare", "Test whether the affected differ from the unaffected"),
        "likelihood": ("likelihood", "Ask how well an observation fits a hypothesis; check the answer"),
    },
    "Serve agents": {
        "serve": ("operations", "Serve the operations over MCP"),
        "call": ("operations", "Run one operation from a shell"),
        "guard": ("guard", "Rule on a tool call, as Claude Code's hook"),
        "catalog": ("catalog", "List, validate and compare the reviewed tools"),
    },
    "Set up": {
        "init": ("setup", "Write a commented configuration"),
        "doctor": ("setup", "Try the sources, the store and an installation"),
        "install": ("install", "Put the package into an Azure SRE Agent"),
        "uninstall": ("install", "Take it out again"),
    },
    "Read records": {
        "list": ("records", "List investigations, and what waits for a person"),
        "report": ("records", "Render an investigation"),
        "verify": ("records", "Recompute every hash and statistic of an investigation"),
        "purge": ("records", "Delete the records whose retention has ended"),
    },
    "Decide": {
        "approve": ("decisions", "Allow the exact calls of a request"),
        "reject": ("decisions", "Turn down a request"),
        "revoke": ("decisions", "End an approval or an attestation"),
        "attest": ("decisions", "Vouch for evidence that a caller reported"),
        "sign-off": ("decisions", "Sign a finding, review it for a domain, or disagree"),
        "feedback": ("decisions", "Say how an investigation turned out"),
        "hold": ("decisions", "Keep a record from purge, or release it"),
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, (module, _) in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"rca_azure.cli.{_MODULES[cmd_name]}")
        return next(
            found for found in vars(module).values() if isinstance(found, click.Command) and found.name == cmd_name
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<11}", summary) for name, (_, summary) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (RcaError, CompanionsError) as error:
            click.echo(plain(f"Error: {error.message}\n{error.advice}".strip()), err=True)
            ctx.exit(error.exit_code if isinstance(error, RcaError) else 2)
        except OSError as error:
            if isinstance(error, BrokenPipeError):  # Click ends quietly when a reader has had enough.
                raise
            click.echo(plain(f"Error: {error.filename or 'Cannot write the result'}: {error.strerror}."), err=True)
            ctx.exit(2)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
@config_option
def cli() -> None:
    """Root-cause analysis in which the model proposes and code decides.

    \b
    Example:
      rca-azure demo
    """
