"""Asks a running MCP server for its tools."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from rca_azure.errors import InputError

_SECONDS = 120


def live_tools(command: Sequence[str]) -> list[dict[str, Any]]:
    """Starts the command as a stdio server, reads every page of its list, and stops it."""
    import anyio
    from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client, types

    async def ask() -> list[dict[str, Any]]:
        server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))
        tools: list[dict[str, Any]] = []
        cursor = None
        with anyio.fail_after(_SECONDS):
            async with (
                stdio_client(server, sys.__stderr__ or sys.stderr) as streams,
                ClientSession(*streams) as session,
            ):
                await session.initialize()
                while True:
                    page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
                    tools += [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools]
                    if not (cursor := page.next_cursor):
                        return tools

    # The SDK would print a traceback for each line of the server's output that is not a message.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    try:
        return anyio.run(ask)
    except (OSError, MCPError, ValueError, ExceptionGroup):
        raise InputError(
            f"{command[0]} gave no tool list.",
            f"Check that it starts an MCP server on stdio within {_SECONDS} seconds.",
        ) from None
