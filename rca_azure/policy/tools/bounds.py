"""What the configuration lets a host's tools reach, in the plain form that ``matching`` reads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rca_azure.assets import asset_folder
from rca_azure.config import Config, SourceConfig, config_path, home
from rca_azure.policy.tools.catalog import Catalog
from rca_azure.policy.tools.catalog_format import OWN_PROVIDER


def remote_bounds(config: Config) -> dict[str, Any]:
    """For a hook that runs on another machine, where no local folder is open."""
    sources = [
        {"name": name, "tables": list(source.tables or ()), **address}
        for name, source in config.sources.items()
        if (address := _address(source))
    ]
    nothing_local: dict[str, Any] = {"folders": [], "closed": [], "skills": [], "own_tools": []}
    return {
        "sources": sources,
        "resources": config.resources,
        "window_days": config.limits.window_days,
        **nothing_local,
    }


def local_bounds(config: Config, catalog: Catalog, config_file: Path | None = None) -> dict[str, Any]:
    skills = asset_folder("skills")
    # An export read directly would escape both the redactor and the log of what has been seen.
    exports = [source.path for source in config.sources.values() if source.kind == "files"]
    store = config.store.path if config.store.kind == "local" else None
    closed = [home(), store, config_path(config_file), *config.catalog, *exports]
    return remote_bounds(config) | {
        "folders": [str(folder.resolve()) for folder in (*project_folders(config), skills)],
        "closed": [str(place.resolve()) for place in closed if place],
        "skills": sorted(file.parent.name for file in skills.glob("*/SKILL.md")),
        "own_tools": [name for name, listed in catalog.of(OWN_PROVIDER).items() if listed.entry.auto],
    }


def project_folders(config: Config) -> list[Path]:
    projects = config.projects.values()
    return list(dict.fromkeys(path for one in projects for path in (*one.repositories.values(), *one.runbooks)))


def _address(source: SourceConfig) -> dict[str, str]:
    if source.kind == "log-analytics":
        return {"workspace": source.workspace_id}
    if source.kind == "app-insights":
        return {"resource": source.resource_id}
    if source.kind == "kusto":
        return {"cluster": source.cluster, "database": source.database}
    return {}
