"""Options and output that the commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pathlib import Path

    from rca_azure.config import Config

_CONFIG = "rca_azure.config"
# Telemetry may hold escape sequences and direction overrides, which a terminal would obey.
_CONTROLS = [*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_SPELLED_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}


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


def plain(text: str) -> str:
    """Text that a terminal shows and does not act on."""
    return text.translate(_SPELLED_OUT)


def say(text: str) -> None:
    click.echo(plain(text))


def progress(text: str) -> None:
    click.echo(plain(text), err=True)


def print_json(result: Any) -> None:
    import json

    from pydantic_core import to_jsonable_python

    click.echo(json.dumps(to_jsonable_python(result, inf_nan_mode="null"), indent=2))
