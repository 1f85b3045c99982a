"""Starts Claude Code for one guarded, non-interactive run."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from rca_azure.assets import asset_folder
from rca_azure.config import Config, home
from rca_azure.hosts.guard import HEADLESS_PREFIX
from rca_azure.policy.tools.bounds import project_folders
from rca_azure.times import format_duration

_SERVER = HEADLESS_PREFIX.removesuffix("__")
_GRACE_SECONDS = 5
_LONGEST_OUTPUT = 10_000_000
_INHERITED = {
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
}
_MODEL_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_",),
    "CLAUDE_CODE_USE_VERTEX": ("CLOUD_ML_REGION", "GOOGLE_", "VERTEX_REGION_"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_",),
}
_FOR_CREDENTIAL = {
    "azure-cli": ("AZURE_CONFIG_DIR",),
    "managed-identity": ("AZURE_CLIENT_ID", "IDENTITY_", "IMDS_ENDPOINT", "MSI_"),
    "workload-identity": ("AZURE_",),
    "environment": ("AZURE_",),
}


@dataclass(frozen=True)
class Run:
    claude: str
    investigation: str
    prompt: str
    model: str | None
    limit_usd: float
    time_limit: timedelta


@dataclass(frozen=True)
class Ending:
    problem: str | None = None
    cost_usd: float | None = None


class _Result(BaseModel):
    """What ``--output-format json`` prints, less the model's prose."""

    subtype: str = ""
    is_error: bool = False
    total_cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    result: str | None = None


def run_claude(run: Run, config: Config, config_file: Path | None) -> Ending:
    with TemporaryDirectory(prefix="rca-azure-") as scratch:
        if config_file is None:
            # Its relative paths were resolved here, and would mean something else in the run's folder.
            config_file = Path(scratch, "rca.yaml")
            config_file.write_text(config.model_dump_json(), encoding="utf-8")
        # An empty folder holds no CLAUDE.md, settings or .mcp.json for Claude Code to pick up.
        (folder := Path(scratch, "empty")).mkdir()
        output, errors = Path(scratch, "output"), Path(scratch, "errors")
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            try:
                process = subprocess.Popen(
                    command_line(run, config),
                    stdin=subprocess.PIPE,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=folder,
                    env=environment(config, config_file),
                    start_new_session=True,
                )
            except OSError as error:
                return Ending(f"Claude Code could not be started: {error.strerror}.")
            stopped = _wait(process, run)
        return _ending(stopped, process.returncode, _start_of(output), _start_of(errors), run)


def command_line(run: Run, config: Config) -> list[str]:
    # -P keeps the working directory off the import path.
    ourselves = [sys.executable, "-P", "-m", "rca_azure"]
    # Claude Code passes a call when its hook exits with anything but 2, as when the hook cannot start.
    guard = f"{shlex.join([*ourselves, 'guard', '--investigation', run.investigation])} || exit 2"
    hooks = {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": guard}]}]}
    servers = {_SERVER.removeprefix("mcp__"): {"command": ourselves[0], "args": [*ourselves[1:], "serve"]}}
    readable = [folder for folder in (asset_folder("skills"), *project_folders(config)) if folder.is_dir()]
    options: dict[str, Any] = {
        "--output-format": "json",
        "--max-budget-usd": run.limit_usd,
        "--model": run.model,
        # Should the hook be switched off, the run still has no shell, no editor and no file outside those folders.
        "--tools": "Read,Grep,Glob,WebSearch",
        "--permission-mode": "dontAsk",
        "--allowedTools": f"{_SERVER},WebSearch",
        "--disallowedTools": f"{HEADLESS_PREFIX}open",
        "--settings": json.dumps({"hooks": hooks}),
        "--mcp-config": json.dumps({"mcpServers": servers}),
        "--append-system-prompt": _method(),
    }
    return [
        run.claude,
        "--print",
        "--strict-mcp-config",
        "--no-session-persistence",
        *("--setting-sources", ""),
        *(word for name, value in options.items() if value for word in (name, str(value))),
        *("--add-dir", *map(str, readable)),
    ]


def _method() -> str:
    skills = asset_folder("skills")
    main = skills / "root-cause-analysis"
    return (
        f"Follow the skill below. Its files are in {main}. To enter another skill, read {skills}/NAME/SKILL.md.\n\n"
        + (main / "SKILL.md").read_text(encoding="utf-8")
    )


def environment(config: Config, config_file: Path) -> dict[str, str]:
    """Only what Claude Code needs to reach its model, and the server to reach the configured sources."""
    prefixes = ["ANTHROPIC_", *_FOR_CREDENTIAL[config.credential]]
    for switch, needed in _MODEL_CLOUDS.items():
        prefixes += [switch, *needed] if os.environ.get(switch) else []
    kept = {name: value for name, value in os.environ.items() if name in _INHERITED or name.startswith(tuple(prefixes))}
    return kept | {"RCA_AZURE_HOME": str(home()), "RCA_AZURE_CONFIG": str(config_file.absolute())}


def _wait(process: subprocess.Popen[bytes], run: Run) -> str | None:
    """Says why the run was stopped, if it was. Either way none of its processes is left."""
    try:
        process.communicate(run.prompt.encode(), timeout=run.time_limit.total_seconds())
    except subprocess.TimeoutExpired:
        return f"Claude Code was stopped at the time limit of {format_duration(run.time_limit)}."
    except KeyboardInterrupt:
        return "The run was interrupted."
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, ending)
                process.wait(_GRACE_SECONDS)
    return None


def _start_of(file: Path) -> str:
    with file.open(encoding="utf-8", errors="replace") as text:
        return text.read(_LONGEST_OUTPUT)


def _ending(stopped: str | None, exit_code: int, output: str, errors: str, run: Run) -> Ending:
    try:
        result = _Result.model_validate_json(output)
    except ValidationError:
        result = None
    cost = result.total_cost_usd if result else None
    if stopped:
        return Ending(stopped, cost)
    if result and result.subtype == "error_max_budget_usd":
        return Ending(f"Claude Code stopped at the spending limit of {run.limit_usd:g} USD.", cost)
    if result and not result.is_error and exit_code == 0:
        return Ending(None, cost)
    said = (result.result or result.subtype if result else None) or errors.strip().rpartition("\n")[2] or "no result"
    return Ending(f"Claude Code failed with exit code {exit_code}: {said}", cost)
