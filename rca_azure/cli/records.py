"""Commands that read records."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rca_azure.cli.common import config_option, current_config, json_option, print_json, progress, say
from rca_azure.errors import AlteredRecordError, InputError

if TYPE_CHECKING:
    from rca_azure.record.log import Record
    from rca_azure.record.stores.protocol import Store
    from rca_azure.report.rendering import Form

_FORMS: dict[str, Form] = {".html": "html", ".htm": "html", ".json": "json"}

investigation_argument = click.argument("investigation", metavar="ID")


def current_store() -> Store:
    from rca_azure.record.stores.opening import open_store

    return open_store(current_config())


def load_record(investigation: str) -> Record:
    from rca_azure.record.log import Record

    return Record.load(current_store(), investigation)


def verified(record: Record) -> list[str]:
    """A line on each thing that was checked."""
    from rca_azure.investigation.verification import verify
    from rca_azure.record.integrity import check_heads

    heads = check_heads(record)
    return [*verify(record), heads]


@click.command()
@investigation_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html", "json", "chat"]),
    help="Default: what the suffix of --output names, or markdown.",
)
@json_option
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@config_option
def report(investigation: str, form: Form | None, as_json: bool, output: Path | None) -> None:
    """Render an investigation as Markdown, one HTML file, JSON or a chat message.

    \b
    Example:
      rca-azure report 20260301-ab12cd34 --output report.html
    """
    from rca_azure.report.rendering import render

    if as_json and form not in (None, "json"):
        raise InputError(f"--json and --format {form} ask for different things.", "Give one of them.")
    form = "json" if as_json else form or _FORMS.get(output.suffix.lower() if output else "", "markdown")
    text = render(load_record(investigation), form)
    if output is None:
        say(text.removesuffix("\n"))
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.", "Choose another --output.") from None
    progress(f"Wrote {output}")


@click.command()
@investigation_argument
@json_option
@config_option
def verify(investigation: str, as_json: bool) -> None:
    """Recompute the hash chain, the table hashes and the statistics, and name the first thing that was altered.

    \b
    Example:
      rca-azure verify 20260301-ab12cd34
    """
    try:
        record = load_record(investigation)
        checked = verified(record)
    except AlteredRecordError as error:
        if as_json:
            print_json({"investigation": investigation, "intact": False, "altered": error.message})
        raise
    if as_json:
        print_json({"investigation": record.id, "intact": True, "head": record.head, "checked": checked})
    else:
        say("\n".join([*checked, f"{record.id} is intact. Head: {record.head}"]))
