"""Opens the source that the configuration names."""

from __future__ import annotations

from rca_azure.config import Config, FilesSource
from rca_azure.errors import InputError, nearest
from rca_azure.sources.protocol import Source


def open_source(name: str, config: Config) -> Source:
    if name not in config.sources:
        raise InputError(f"The configuration has no source {name}.", nearest(name, config.sources))
    settings = config.sources[name]
    if not isinstance(settings, FilesSource):
        raise InputError(f"{name} is of kind {settings.kind}, which this release cannot read.", "Export it to files.")
    from rca_azure.sources.files import FileSource

    return FileSource(
        name, [settings.path], tables=settings.tables, personal_columns=settings.personal_columns, limits=config.limits
    )
