"""Opens the store that the configuration names."""

from rca_azure.config import Config, home
from rca_azure.record.stores.local import LocalStore
from rca_azure.record.stores.protocol import Store


def open_store(config: Config) -> Store:
    return LocalStore(getattr(config.store, "path", None) or home())
