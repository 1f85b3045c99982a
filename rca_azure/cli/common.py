"""Options and output that the commands share."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from rca_azure.text import plain

if TYPE_CHECKING:
    from pathlib import Path

    from rca_azure.config import Config

_CONFIG = "rca_azure.config"


def _remember_config(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        ctx.meta[_CONFIG] = value


config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_remember_config,
    help="The configuration. Default: RCA_AZURE_CONFIG, or rca.yaml in RCA_AZURE_HOME.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def named_config() -> Path | None:
    from pathlib import Path

    named = click.get_current_context().meta.get(_CONFIG)
    return Path(named) if named else None


def current_config() -> Config:
    from rca_azure.config import load_config

    return load_config(named_config())


def say(text: str) -> None:
    click.echo(plain(text))


def progress(text: str) -> None:
    with suppress(BrokenPipeError):  # Nobody watching is no reason to stop halfway.
        click.echo(plain(text), err=True)


def print_json(result: Any) -> None:
    import json

    from pydantic_core import to_jsonable_python

    click.echo(json.dumps(to_jsonable_python(result, inf_nan_mode="null"), indent=2))
