import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from rca_azure.cli.main import cli

SHARED_DATA = Path(os.environ.get("RCA_AZURE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a store of its own and none of the developer's configuration."""
    monkeypatch.setenv("RCA_AZURE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.delenv("RCA_AZURE_CONFIG", raising=False)
    monkeypatch.delenv("RCA_AZURE_CONFIG_YAML", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not part of the project; name their folder in RCA_AZURE_TEST_DATA")
    return SHARED_DATA


@pytest.fixture
def rca():
    """Runs the command in this process: ``rca("compare", path, "--json").stdout``."""
    return lambda *arguments, **options: CliRunner().invoke(
        cli, [str(argument) for argument in arguments], catch_exceptions=False, **options
    )
