"""Finds the data folders that ship with the package."""

from pathlib import Path
from typing import Literal


def asset_folder(name: Literal["catalog", "skills"]) -> Path:
    """The folder inside the wheel, or in the checkout when the install is editable."""
    package = Path(__file__).parent
    packaged = package / name
    return packaged if packaged.is_dir() else package.parent / name
