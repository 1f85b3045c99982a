"""What agent hosts talk to: the MCP server, the installer, the guard hook and the headless run."""
