"""Compares a provider's entries with a server's tool list, and pins the hashes of what changed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rca_azure.errors import InputError, explain_invalid
from rca_azure.policy.tools.catalog import Listed
from rca_azure.policy.tools.catalog_format import contract_hashes
from rca_azure.policy.tools.located_yaml import Document, child
from rca_azure.times import now

Hashes = Mapping[str, str]


class _Tool(BaseModel):
    name: str
    description: str = ""
    input_schema: dict[str, Any] | None = Field(None, alias="inputSchema")


@dataclass(frozen=True)
class Drift:
    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]
    """Each tool with what differs: description, schema or both."""
    unpinned: list[str]
    """On both sides, with no hash to compare."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)


def served_hashes(listing: Any) -> dict[str, Hashes]:
    """From a ``tools/list`` reply, its result, or the bare list."""
    for wrapper in ("result", "tools"):
        if isinstance(listing, dict) and wrapper in listing:
            if listing.get("nextCursor"):
                raise InputError("This is one page of a longer tool list.", "Join the pages, or use --command.")
            listing = listing[wrapper]
    try:
        tools = TypeAdapter(list[_Tool]).validate_python(listing)
    except ValidationError as error:
        raise InputError(f"This is not a tool list: {explain_invalid(error)}.", "Give a tools/list reply.") from None
    served: dict[str, Hashes] = {tool.name: contract_hashes(tool.description, tool.input_schema) for tool in tools}
    if len(served) != len(tools):
        raise InputError("The tool list names a tool twice.", "Nothing can be pinned to such a server.")
    return served


def find_drift(entries: Mapping[str, Listed], served: Mapping[str, Hashes]) -> Drift:
    changed, unpinned = {}, []
    for name in sorted(entries.keys() & served.keys()):
        pinned = {key: value for key in served[name] if (value := getattr(entries[name].entry, key))}
        if differing := [key.removesuffix("_sha256") for key in pinned if pinned[key] != served[name][key]]:
            changed[name] = differing
        elif len(pinned) < len(served[name]):
            unpinned.append(name)
    return Drift(sorted(served.keys() - entries.keys()), sorted(entries.keys() - served.keys()), changed, unpinned)


def pin(entries: Mapping[str, Listed], served: Mapping[str, Hashes], against: str, *, keep_auto: bool = False) -> Drift:
    """Writes the new hashes where each entry is defined. A changed tool loses its auto mark until reviewed again."""
    drift = find_drift(entries, served)
    edits: dict[Document, list[tuple[int, int, str]]] = {}
    for name in (*drift.changed, *drift.unpinned):
        listed = entries[name]
        values = {key: json.dumps(value) for key, value in served[name].items()}
        if not keep_auto:
            values |= {"verified_on": f"{now():%Y-%m-%d}", "verified_against": json.dumps(against)}
            values |= {"auto": "false"} if name in drift.changed else {}
        edits.setdefault(listed.document, []).extend(_edit(listed, key, value) for key, value in values.items())
    for document, changes in edits.items():
        text = document.text
        for start, end, replacement in sorted(changes, reverse=True):
            text = text[:start] + replacement + text[end:]
        try:
            document.path.write_bytes(text.encode())
        except OSError as error:
            raise InputError(f"Cannot write {document.path}: {error.strerror}.", "Check its permissions.") from None
    return drift


def _edit(listed: Listed, key: str, value: str) -> tuple[int, int, str]:
    """In the text, since loading and dumping the file would lose its comments and layout."""
    document = listed.document
    tools = child(document.root, "tools")
    item = child(tools[1], listed.position) if tools else None
    name = child(item[1], "name") if item else None
    # With an alias, one place in the text stands for several entries.
    if not (item and name) or any(isinstance(token, yaml.AliasToken) for token in yaml.scan(document.text)):
        raise InputError(f"{document.path} uses YAML aliases, so it cannot be edited safely.", "Write them out.")
    if found := child(item[1], key):
        start, end = found[1].start_mark.index, found[1].end_mark.index
        if start == end:
            return start, end, f" {value}"
        return start, start + len(document.text[start:end].rstrip()), value
    after_name = name[1].end_mark.index
    if isinstance(item[1], yaml.MappingNode) and item[1].flow_style:
        return after_name, after_name, f", {key}: {value}"
    rest = document.text[after_name:].partition("\n")[0]
    line_end, newline = after_name + len(rest.rstrip("\r")), "\r\n" if rest.endswith("\r") else "\n"
    return line_end, line_end, f"{newline}{' ' * name[0].start_mark.column}{key}: {value}"
