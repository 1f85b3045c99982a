"""The operations over MCP, from a shell, and from a YAML file."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from rca_azure.cli.common import config_option, current_config, json_option, print_json, progress, say
from rca_azure.errors import InputError


@click.command("serve")
@click.option("--http", is_flag=True, help="Streamable HTTP at /mcp. Needs a secret in RCA_AZURE_HTTP_SECRET.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to bind, with --http.")
@click.option("--port", default=8765, type=click.IntRange(1, 65535), show_default=True, help="The port, with --http.")
@config_option
def serve(http: bool, host: str, port: int) -> None:
    """Serve the operations over MCP, on standard input and output unless --http is given.

    \b
    Examples:
      rca-azure serve
      RCA_AZURE_HTTP_SECRET=$(openssl rand -hex 32) rca-azure serve --http
    """
    from rca_azure.hosts.server import serve_http, serve_stdio

    config = current_config()
    if not http:
        serve_stdio(config)
        return
    from rca_azure.credentials import http_secret

    secret = http_secret()
    progress(f"Serving MCP at http://{host}:{port}/mcp")
    serve_http(config, host, port, secret)


@click.command("call")
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", required=False)
@click.option("--reference", is_flag=True, help="Print every tool with its arguments, as Markdown.")
@json_option
@config_option
def call(tool: str | None, arguments: str | None, reference: bool, as_json: bool) -> None:
    """Run one operation, with a model's authority. JSON may be - for standard input.

    Without JSON it shows the tool's arguments, and without TOOL it lists the tools.

    \b
    Examples:
      rca-azure call open '{"alert": "Checkout fails", "files": ["export"], "onset": "2026-03-03T14:00:00Z"}'
      rca-azure call test
    """
    from rca_azure.investigation import operations

    if reference:
        say(operations.reference_page())
        return
    if tool is None or arguments is None:
        _explain(tool, as_json)
        return
    from rca_azure.investigation.case import Caller

    try:
        parsed = json.loads(sys.stdin.buffer.read(2 * operations.MAX_REQUEST_BYTES) if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The arguments are not JSON: {error}.", "Give one object, in single quotes.") from None
    if not isinstance(parsed, dict):
        raise InputError("The arguments must be a JSON object.", f"`rca-azure call {tool}` shows its keys.")
    reply = operations.call(Caller(current_config()), tool, parsed)
    if as_json:
        print_json({"investigation": reply.investigation, "state": reply.state, "text": reply.text})
    else:
        say(reply.text)


def _explain(tool: str | None, as_json: bool) -> None:
    from rca_azure.investigation.operations import OPERATIONS, operation_named

    if as_json:
        from rca_azure.hosts.server import tool_list

        wanted = [operation_named(tool).name] if tool else OPERATIONS
        print_json({"tools": [listed for listed in tool_list() if listed["name"] in wanted]})
    elif tool:
        say(operation_named(tool).manual)
    else:
        say("\n".join(f"{name:<16}{operation.description}" for name, operation in OPERATIONS.items()))


@click.command("continue")
@click.argument("worksheet", metavar="FILE", type=click.Path(path_type=Path))
@json_option
@config_option
def continue_(worksheet: Path, as_json: bool) -> None:
    """Carry an investigation on without a model, from the YAML file that triage drafts.

    \b
    Example:
      rca-azure continue ~/.rca-azure/records/20260303-ab12cd34/next.yaml
    """
    from rca_azure.config import read_yaml
    from rca_azure.investigation.case import Caller
    from rca_azure.investigation.worksheet import run_worksheet

    steps = {}
    for name, reply in run_worksheet(Caller(current_config(), "person", progress), read_yaml(worksheet)):
        steps[name] = reply.body
        if not as_json:
            say(f"{name}:\n{reply.body}\n")
    if as_json:
        print_json({"investigation": reply.investigation, "state": reply.state, "steps": steps, "next": reply.outlook})
    else:
        say(reply.outlook)
