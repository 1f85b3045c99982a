"""Installs and uninstalls. Each step reads before it writes, so a run can be repeated or resumed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from rca_azure import __version__
from rca_azure.config import Config
from rca_azure.errors import RcaError, RefusedError
from rca_azure.hosts.sre_agent.api import PATIENCE_SECONDS, TOOLS_PATH, Agent, Json, RejectedError, patiently
from rca_azure.hosts.sre_agent.choices import Choices, Identity, pick_identity
from rca_azure.hosts.sre_agent.parts import Part, build_parts, tool_names
from rca_azure.hosts.sre_agent.receipt import KEY, Entry, Receipt, mark_of, read_receipt, secret_digest
from rca_azure.text import shorten

Tell = Callable[[str], None]
# What refers to others goes first.
_REMOVAL_ORDER = ("agents", "skills", "connectors")


@dataclass(frozen=True)
class Installed:
    identity: Identity | None
    parts: dict[str, str]
    """What became of each: created, updated, unchanged, removed, or left because it is no longer ours."""


def parts_for(agent: Agent, config: Config, choices: Choices) -> tuple[list[Part], Identity | None]:
    identity = None if choices.url else pick_identity(agent.resource, choices.identity)
    return build_parts(config, choices, identity, agent.tools()), identity


def install(agent: Agent, config: Config, choices: Choices, secret: str | None, tell: Tell) -> Installed:
    parts, identity = parts_for(agent, config, choices)
    run = _Run(agent, read_receipt(agent) or Receipt(version=__version__, choices=choices), choices)
    for part in parts:
        run.refuse_if_foreign(part.key, agent.get(part.key))
    done = {}
    for part in parts:
        tell(f"Checking {part.key}")
        done[part.key] = run.put(part, secret if part.is_connector else None)
        if part.is_connector:
            tell("Waiting for the connector's tools")
            _wait_for_tools(agent, choices.connector)
    obsolete = {key: _remove(agent, run.receipt, key) for key in _in_removal_order(run.receipt) if key not in done}
    run.record({key: run.receipt.parts[key] for key in done})
    return Installed(identity, done | obsolete)


def uninstall(agent: Agent, tell: Tell, *, dry_run: bool = False) -> dict[str, str]:
    receipt = read_receipt(agent)
    if receipt is None:
        return {}
    done = {}
    for key in _in_removal_order(receipt):
        tell(f"Checking {key}")
        done[key] = _remove(agent, receipt, key, dry_run=dry_run)
    if not dry_run:
        agent.delete(KEY)
    return done | {KEY: "would be removed" if dry_run else "removed"}


def planned_requests(agent: Agent, config: Config, choices: Choices) -> list[Json]:
    """Those of a first installation, worked out without asking the agent anything."""
    endpoint = "{agentEndpoint}"
    named = choices.identity or "{the agent's identity}"
    identity = None if choices.url else Identity(named, None if named == "system" else "{its client ID}")
    parts = build_parts(config, choices, identity, None)
    entries = {part.key: Entry(digest=part.digest, files=part.files) for part in parts}
    receipt = Receipt(version=__version__, choices=choices, parts=entries).as_part()
    requests: list[Json] = [{"method": "GET", "url": agent.url()}]
    for part in (receipt, *parts):
        url = agent.url(part.key, endpoint)
        requests += [{"method": "GET", "url": url}, {"method": "PUT", "url": url, "body": part.body}]
        requests += [{"method": "GET", "url": endpoint + TOOLS_PATH}] if part.is_connector else []
    return requests


@dataclass
class _Run:
    agent: Agent
    receipt: Receipt
    choices: Choices

    def refuse_if_foreign(self, key: str, found: Json | None) -> None:
        if found is not None and not self.receipt.owns(key, found):
            other = ", or give --connector another name" if key.startswith("connectors/") else ""
            raise RefusedError(
                f"The agent already has {key}, which this installer did not create.",
                f"Rename or delete it (a plugin's skills go with the plugin){other}.",
            )

    def put(self, part: Part, secret: str | None) -> str:
        found, before = self.agent.get(part.key), self.receipt.parts
        self.refuse_if_foreign(part.key, found)
        entry = Entry(digest=part.digest, files=part.files, secret=secret_digest(secret, self.agent))
        known = before.get(part.key, Entry())
        if found and (known.digest, known.secret) == (entry.digest, entry.secret) and not _unsettled(part, found):
            return "unchanged"
        self.record(before | {part.key: Entry()})
        try:
            self.agent.put(part.key, part.with_secret(secret))
        except RejectedError:
            self.record(before)  # Or the name would stay claimed, and whoever used it next be overwritten.
            raise
        mark = mark_of(_read_back(self.agent, part))
        self.record(before | {part.key: entry.model_copy(update={"mark": mark})})
        return "updated" if found else "created"

    def record(self, parts: dict[str, Entry]) -> None:
        receipt = Receipt(version=__version__, choices=self.choices, parts=parts)
        if receipt != self.receipt:
            self.agent.put(KEY, receipt.as_part().body)
            _read_back(self.agent, receipt.as_part())
            self.receipt = receipt


def _unsettled(part: Part, found: Json | None) -> str:
    """Why an object is not yet as it was sent; empty when it is."""
    if found is None:
        return "it is absent"
    state = str((found.get("properties") or {}).get("provisioningState") or "Succeeded")
    if state.lower() != "succeeded":
        return f"its state is {state}"
    differences = part.differences(found)
    return f"it differs in {', '.join(differences)}" if differences else ""


def _read_back(agent: Agent, part: Part) -> Json:
    """A write is answered with 202, and shows some time later or never."""
    for _ in patiently():
        found = agent.get(part.key)
        if not (problem := _unsettled(part, found)) and found:
            return found
    raise RcaError(
        f"{part.key} did not read back within {PATIENCE_SECONDS} s: {problem}.",
        "Do not use it yet. Run the command again, and if that fails too, uninstall first.",
    )


def _wait_for_tools(agent: Agent, connector: str) -> None:
    wanted = set(tool_names(connector))
    if any(wanted <= agent.tools() for _ in patiently()):
        return
    try:
        said = agent.test_connector(connector).get("errorMessage")
    except RcaError as error:
        said = error.message
    missing = ", ".join(sorted(wanted - agent.tools()))
    raise RcaError(
        shorten(f"After {PATIENCE_SECONDS} s the agent does not list {missing}. {said or ''}", 600),
        "Check that the agent can reach the server or its package, and that it is of this release; then run again.",
    )


def _in_removal_order(receipt: Receipt) -> list[str]:
    return sorted(receipt.parts, key=lambda key: _REMOVAL_ORDER.index(key.partition("/")[0]))


def _remove(agent: Agent, receipt: Receipt, key: str, *, dry_run: bool = False) -> str:
    found = agent.get(key)
    # What an interrupted run wrote may not show yet.
    if found is None and receipt.parts[key].digest:
        return "already gone"
    if found and not receipt.owns(key, found):
        return "left: somebody has replaced it"
    if dry_run:
        return "would be removed"
    agent.delete(key)
    return "removed"
