from functools import partial

import pytest

from rca_azure.record.stores.local import LocalStore
from tests.support import azurite


@pytest.fixture(scope="session")
def account(tmp_path_factory):
    if not azurite.installed():
        pytest.skip("Azurite is not installed; run `npm install` in tests/")
    with azurite.running(tmp_path_factory.mktemp("azurite")) as url:
        yield url


@pytest.fixture
def local(home):
    return LocalStore(home)


@pytest.fixture(params=["local", "blob"])
def connect(request, home):
    """Opens the test's store afresh, as another process would."""
    if request.param == "local":
        return partial(LocalStore, home)
    return partial(azurite.blob_store, azurite.new_containers(request.getfixturevalue("account")))


@pytest.fixture
def store(connect):
    return connect()
