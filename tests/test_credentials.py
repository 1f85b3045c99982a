"""No real credential is built here: azure-identity's classes are replaced by a recorder."""

from functools import cache

import pytest
from azure import identity

from rca_azure import credentials
from rca_azure.config import Config
from rca_azure.errors import InputError
from tests.support.loopback import FakeCredential


@pytest.fixture(autouse=True)
def built(monkeypatch):
    built = []
    for name in ("AzureCli", "ManagedIdentity", "WorkloadIdentity", "Environment", "DefaultAzure"):

        def record(name=name, **options):
            built.append((name, options))
            return FakeCredential()

        monkeypatch.setattr(identity, f"{name}Credential", record)
    monkeypatch.setattr(credentials, "_shared", cache(credentials._shared.__wrapped__))
    return built


def test_credential_that_is_not_set_up_says_what_to_set(monkeypatch):
    def incomplete(**options):
        raise ValueError("Missing required arguments")

    monkeypatch.setattr(identity, "WorkloadIdentityCredential", incomplete)
    with pytest.raises(InputError, match="AZURE_FEDERATED_TOKEN_FILE"):
        credentials.credential(Config(credential="workload-identity"))


@pytest.mark.parametrize(
    ("settings", "name", "options"),
    [
        ({}, "AzureCli", {}),
        ({"credential": "managed-identity", "client_id": "c"}, "ManagedIdentity", {"client_id": "c"}),
        (
            {"credential": "workload-identity", "cloud": "china"},
            "WorkloadIdentity",
            {"authority": "login.partner.microsoftonline.cn"},
        ),
        (
            {"credential": "environment", "cloud": "us-government"},
            "Environment",
            {"authority": "login.microsoftonline.us"},
        ),
    ],
)
def test_only_the_named_credential_is_built_and_only_once(built, settings, name, options):
    assert credentials.credential(Config(**settings)) is credentials.credential(Config(**settings))
    [(kind, given)] = built
    assert kind == name and options.items() <= given.items()


def test_token_is_reused_until_it_is_challenged_or_about_to_expire():
    inner = FakeCredential()
    shared = credentials.SharedCredential(inner)
    for scope in "aaba":
        shared.get_token(scope)
    assert inner.asked == ["a", "b"]
    inner.lifetime = 60
    shared.get_token("a", claims="{}")
    shared.get_token("a")
    assert inner.asked == ["a", "b", "a", "a"]
