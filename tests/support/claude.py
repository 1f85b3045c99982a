"""A scripted stand-in for ``claude --print``. It really runs the hook and the MCP server that its options name.

Its first argument is a JSON file: ``calls`` as [tool, arguments], ``result`` to print, ``exit``, and ``hang``.
What it was given and what came of each call is written beside that file, as seen.json.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

# As `claude --help` lists them in release 2.1.358. Any other option is an error, as it is there.
SWITCHES = "--print --strict-mcp-config --no-session-persistence"
VALUES = """--output-format --max-budget-usd --model --tools --permission-mode --allowedTools --disallowedTools
    --settings --setting-sources --mcp-config --append-system-prompt"""


class Server:
    def __init__(self, command, args):
        self.process = subprocess.Popen([command, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "stand-in", "version": "0"},
        }
        self.ask("initialize", hello)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, params):
        self.send(id=time.time_ns(), method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("script", type=Path)
    parser.add_argument("--add-dir", nargs="+")
    for name in SWITCHES.split():
        parser.add_argument(name, action="store_true")
    for name in VALUES.split():
        parser.add_argument(name)
    options, prompt = parser.parse_args(), sys.stdin.read()
    script = json.loads(options.script.read_text())
    [hook] = json.loads(options.settings)["hooks"]["PreToolUse"][0]["hooks"]
    [(name, launch)] = json.loads(options.mcp_config)["mcpServers"].items()
    investigation, server, replies = re.search(r"\d{8}-[0-9a-f]{8}", prompt)[0], None, []
    for tool, arguments in script.get("calls", []):
        ours = tool.islower()
        arguments = arguments | {"investigation": investigation} if ours else arguments
        event = {"session_id": "s", "tool_name": f"mcp__{name}__{tool}" if ours else tool, "tool_input": arguments}
        if subprocess.run(
            hook["command"], shell=True, input=json.dumps(event).encode(), capture_output=True
        ).returncode:
            replies.append("denied")
        elif ours:
            server = server or Server(**launch)
            reply = server.ask("tools/call", {"name": tool, "arguments": arguments})
            replies.append(reply["content"][0]["text"] if reply.get("isError") else "done")
        else:
            replies.append("passed")
    child = subprocess.Popen(["sleep", "60"]) if script.get("hang") else None
    seen = {"options": vars(options), "prompt": prompt, "environment": dict(os.environ), "replies": replies}
    options.script.with_name("seen.json").write_text(json.dumps(seen | {"child": child and child.pid}, default=str))
    if child:
        child.wait()
    print(json.dumps(script["result"]) if "result" in script else "")
    print(script.get("stderr", ""), file=sys.stderr)
    sys.exit(script.get("exit", 0))


if __name__ == "__main__":
    main()
