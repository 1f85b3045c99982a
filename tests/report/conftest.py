import pytest

from rca_azure.record.stores.local import LocalStore


@pytest.fixture
def store(home):
    return LocalStore(home)
