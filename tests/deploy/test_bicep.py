import json
import shutil
import subprocess
from pathlib import Path

import pytest

from rca_azure.config import BlobStoreConfig

READER = "[variables('blobDataReader')]"


@pytest.fixture(scope="module")
def template():
    if not shutil.which("bicep"):
        pytest.skip("bicep is not on PATH")
    main = Path(__file__).parents[2] / "deploy" / "main.bicep"
    built = subprocess.run(["bicep", "build", main, "--stdout", "--no-restore"], capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, "")
    return json.loads(built.stdout)


def resources(template, kind):
    listed = template["resources"]
    return [one for one in (listed.values() if isinstance(listed, dict) else listed) if one["type"].endswith(kind)]


def test_agent_cannot_write_the_ledger(template):
    roles = {one["name"]: one["agentRole"] for one in template["variables"]["containers"]}
    names = [field.default for name, field in BlobStoreConfig.model_fields.items() if name.endswith("_container")]
    assert list(roles) == names
    assert roles["ledger"] == READER and template["variables"]["blobDataReader"].startswith("2a2b9908")
    assert all("containers" in one["scope"] for one in resources(template, "roleAssignments"))
    [account] = resources(template, "storageAccounts")
    assert account["properties"]["allowSharedKeyAccess"] is False
    assert "managedByTheAgent" in account["name"]


def test_versions_are_kept_but_not_those_of_a_purged_key(template):
    [service] = resources(template, "blobServices")
    assert service["properties"] == {"isVersioningEnabled": True, "deleteRetentionPolicy": {"enabled": False}}
    assert {one["name"]: one["versionDays"] for one in template["variables"]["containers"]}["keys"] == 0
    assert ".versionDays" in json.dumps(resources(template, "managementPolicies"))
