"""The catalog in force: the shipped files, then the operator's, which add providers or tighten entries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rca_azure.assets import asset_folder
from rca_azure.config import Config
from rca_azure.errors import InputError, nearest
from rca_azure.policy.tools.catalog_format import OWN_PROVIDER, Entry, Host, Provider
from rca_azure.policy.tools.catalog_rules import broken_invariants, loosenings
from rca_azure.policy.tools.located_yaml import Document, Problem


@dataclass(frozen=True)
class Listed:
    """An entry, and where it was last defined."""

    provider: str
    entry: Entry
    document: Document
    position: int

    def problem(self, message: str, key: str = "name") -> Problem:
        line = self.document.line("tools", self.position, key)
        return Problem(str(self.document.path), line, f"{self.entry.name}: {message}")


@dataclass
class Catalog:
    providers: dict[str, Provider] = field(default_factory=dict)
    """Each one's heading; its entries are in ``tools``."""
    files: dict[str, Path] = field(default_factory=dict)
    tools: dict[tuple[str, str], Listed] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def of(self, provider: str) -> dict[str, Listed]:
        if provider not in self.providers:
            raise InputError(f"The catalog has no provider {provider}.", nearest(provider, self.providers))
        return {name: listed for (owner, name), listed in self.tools.items() if owner == provider}

    def on_host(self, host: Host, own_prefixes: Sequence[str] = ()) -> dict[str, Listed]:
        """The entries under the names that a host calls them by."""
        own = {prefix + name: listed for prefix in own_prefixes for name, listed in self.of(OWN_PROVIDER).items()}
        others = dict(self._host_names(host))
        if clash := next(iter(own.keys() & others.keys()), None):
            raise InputError(f"{clash} is also a tool of {others[clash].provider}.", "Give the connector another name.")
        return others | own

    def _host_names(self, host: Host) -> Iterable[tuple[str, Listed]]:
        for (owner, name), listed in self.tools.items():
            provider = self.providers[owner]
            if provider.prefix is not None and provider.host in (None, host):
                yield provider.prefix + name, listed

    def add(self, document: Document, shipped: Iterable[str] = ()) -> None:
        """Takes in one file. A file for a provider in ``shipped`` may only tighten."""
        heading, entries = _parse(document)
        if heading and heading.provider in shipped:
            self._tighten(document, heading, entries)
        elif heading and heading.provider in self.providers:
            document.report(f"The provider {heading.provider} already has a file.", "provider")
        elif heading:
            self.providers[heading.provider], self.files[heading.provider] = heading, document.path
            for position, entry in entries.items():
                self._keep(heading, entry, document, position)
        self.problems += document.problems

    def _tighten(self, document: Document, heading: Provider, entries: dict[int, Entry]) -> None:
        known = self.providers[heading.provider]
        if heading.host not in (None, known.host):
            document.report("The host of a shipped provider cannot be changed.", "host")
        if heading.prefix not in (None, known.prefix):
            # A server that the operator connects gets its prefix from them. Ours gets it from the installer.
            if known.prefix is None and known.provider != OWN_PROVIDER:
                self.providers[known.provider] = known.model_copy(update={"prefix": heading.prefix})
            else:
                document.report(f"The prefix of {known.provider} cannot be changed.", "prefix")
        for position, entry in entries.items():
            before = self.tools.get((known.provider, entry.name))
            if before is None:
                message = f"{entry.name}: {known.provider} has no such entry. List it under a provider of your own."
                document.report(message, "tools", position, "name")
                continue
            restated = entry.model_fields_set | {"auto", "verified_on", "verified_against"}
            changed = before.entry.model_copy(update={key: getattr(entry, key) for key in restated})
            listed = self._keep(heading, changed, document, position)
            self.problems += [listed.problem(message, key) for key, message in loosenings(before.entry, changed)]

    def _keep(self, heading: Provider, entry: Entry, document: Document, position: int) -> Listed:
        verified = {key: getattr(entry, key) or getattr(heading, key) for key in ("verified_on", "verified_against")}
        listed = Listed(heading.provider, entry.model_copy(update=verified), document, position)
        self.tools[heading.provider, entry.name] = listed
        self.problems += [listed.problem(message, key) for key, message in broken_invariants(entry)]
        return listed

    def name_clashes(self) -> set[Problem]:
        """Under one host name a second entry could stand in for a stricter one."""
        clashes = set()
        for host in ("azure-sre", "generic"):
            first: dict[str, Listed] = {}
            for name, listed in self._host_names(host):
                if first.setdefault(name, listed) is not listed:
                    clashes.add(listed.problem(f"the host's name {name} is taken by {first[name].provider}."))
        return clashes


def _parse(document: Document) -> tuple[Provider | None, dict[int, Entry]]:
    """Entries are read one by one, so that a mistake in one hides nothing about the others."""
    if not document.readable:
        return None, {}
    data = document.data
    if data is None:
        document.report("The file is empty. A catalog file names a provider and lists its tools.")
        return None, {}
    items = data.get("tools") if isinstance(data, dict) else None
    if not isinstance(items, list):
        return document.validated(Provider, data), {}
    heading = document.validated(Provider, data | {"tools": []})
    entries: dict[int, Entry] = {}
    names = set()
    for position, item in enumerate(items):
        if entry := document.validated(Entry, item, "tools", position):
            if entry.name in names:
                document.report(f"{entry.name}: it is listed twice.", "tools", position, "name")
            names.add(entry.name)
            entries[position] = entry
    return heading, entries


def catalog_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once; a folder stands for the YAML files in it."""
    found = [
        file
        for path in paths
        for file in (sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path])
    ]
    return list({file.resolve(): file for file in found}.values())


@cache
def _shipped() -> Catalog:
    catalog = Catalog()
    for file in catalog_files([asset_folder("catalog")]):
        catalog.add(Document(file))
    return catalog


def read_catalog(paths: Iterable[Path]) -> Catalog:
    """With every problem in ``problems``. Such a catalog is for reporting; decisions use ``load_catalog``."""
    shipped = _shipped()
    catalog = Catalog(dict(shipped.providers), dict(shipped.files), dict(shipped.tools), list(shipped.problems))
    for file in catalog_files(paths):
        if file.resolve().parent != asset_folder("catalog").resolve():
            catalog.add(Document(file), shipped.providers)
    catalog.problems = sorted({*catalog.problems, *catalog.name_clashes()})
    return catalog


def load_catalog(config: Config) -> Catalog:
    catalog = read_catalog(config.catalog)
    if catalog.problems:
        raise InputError(str(catalog.problems[0]), "`rca-azure catalog validate` lists every problem.")
    return catalog
