"""``guard``, for its help and its usage errors. ``__main__`` runs it without Click."""

from __future__ import annotations

import click

from rca_azure.cli.common import config_option, named_config


@click.command("guard")
@click.option("--agent", metavar="NAME", help="Guard this subagent's calls alone, and pass all others.")
@click.option("--investigation", metavar="ID", help="Whose audit gets the denials. Default: the one last worked on.")
@config_option
@click.pass_context
def guard(ctx: click.Context, agent: str | None, investigation: str | None) -> None:
    """Rule on one tool call, as Claude Code's PreToolUse hook.

    The event comes on stdin. Exit 0 passes the call; exit 2 denies it, with the reason on stderr.

    \b
    Example:
      echo '{"tool_name": "WebSearch", "tool_input": {"query": "snat port exhaustion"}}' | rca-azure guard
    """
    from rca_azure.hosts.guard import guard as run_guard

    config = named_config()
    ctx.exit(run_guard(str(config) if config else None, agent, investigation))
