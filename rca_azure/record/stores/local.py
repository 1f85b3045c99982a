"""A store in a local folder that its owner alone can read."""

from __future__ import annotations

import getpass
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rca_azure.errors import StoreError
from rca_azure.record.stores.protocol import LOG, Principal, checked_id, only_ids, refuse_new_key


class LocalStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read_log(self, investigation: str) -> bytes:
        content = self.read_file(investigation, LOG) or b""
        return content[: content.rfind(b"\n") + 1]

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        path = self._record(investigation) / LOG
        with self._writing():
            if not path.exists():
                return position == 0 and self._start_log(path, line)
            with path.open("r+b") as log:
                if log.seek(0, os.SEEK_END) < position:
                    return False
                log.seek(position)
                if b"\n" in log.read():
                    return False
                # Anything past the last whole line is a write that was never acknowledged.
                log.truncate(log.seek(position))
                log.write(line)
                log.flush()
                os.fsync(log.fileno())
        return True

    def write_file(self, investigation: str, name: str, content: bytes) -> str:
        return str(self._replace(self._record(investigation) / name, content))

    def read_file(self, investigation: str, name: str) -> bytes | None:
        return self._read(self._record(investigation) / name)

    def investigations(self) -> list[str]:
        return only_ids(path.name for path in self._members(self.root / "records"))

    def read_index(self, names: Sequence[str]) -> list[bytes]:
        return [self._read(self.root / "index" / name) or b"" for name in names]

    def update_index(self, name: str, change: Callable[[bytes], bytes]) -> None:
        with self._writing():
            [content] = self.read_index([name])
            if (changed := change(content)) != content:
                self._replace(self.root / "index" / name, changed)

    def pseudonym_key(self, investigation: str) -> bytes:
        path = self._key(investigation)
        if key := self._read(path):
            return key
        with self._writing():
            if key := self._read(path):
                return key
            refuse_new_key(investigation, self.read_log(investigation))
            return self._replace(path, secrets.token_bytes(32)).read_bytes()

    def add_decision(self, investigation: str, name: str, content: bytes) -> None:
        self._replace(self._ledger(investigation) / f"{name}.json", content)

    def read_decisions(self, investigation: str) -> dict[str, bytes]:
        members = self._members(self._ledger(investigation))
        return {path.stem: self._read(path) or b"" for path in members if path.suffix == ".json"}

    def delete(self, investigation: str) -> None:
        record = self._record(investigation)
        files = [path for path in self._members(record) if path.name != LOG]
        with self._faults():
            for path in (self._ledger(investigation), *files, self._key(investigation), record):
                with suppress(FileNotFoundError):
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink()

    def principal(self) -> Principal:
        try:
            return Principal(getpass.getuser(), verified=False)
        except (KeyError, OSError):  # A container may run under a number that has no account.
            return Principal(f"user {os.getuid()}", verified=False)

    def _record(self, investigation: str) -> Path:
        return self.root / "records" / checked_id(investigation)

    def _key(self, investigation: str) -> Path:
        return self.root / "keys" / checked_id(investigation)

    def _ledger(self, investigation: str) -> Path:
        return self.root / "ledger" / checked_id(investigation)

    def _start_log(self, path: Path, line: bytes) -> bool:
        try:
            self._replace(path, line)
        except StoreError:
            with suppress(OSError):
                path.parent.rmdir()
            raise
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """One lock serves the store: writes take milliseconds, and a lock for each record would outlive it."""
        from filelock import FileLock

        with self._faults(), FileLock(self._make(self.root) / "lock", timeout=60, mode=0o600, poll_interval=0.005):
            yield

    def _make(self, folder: Path) -> Path:
        if not folder.is_dir():
            if folder != self.root:
                self._make(folder.parent)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync(folder.parent)
        return folder

    def _members(self, folder: Path) -> list[Path]:
        # Not glob, which takes a folder that it may not read for an empty one.
        with self._faults(), suppress(FileNotFoundError):
            return list(folder.iterdir())
        return []

    def _read(self, path: Path) -> bytes | None:
        with self._faults(), suppress(FileNotFoundError):
            return path.read_bytes()
        return None

    def _replace(self, path: Path, content: bytes) -> Path:
        with self._faults():
            handle, name = tempfile.mkstemp(dir=self._make(path.parent), prefix=".")
            try:
                with os.fdopen(handle, "wb") as draft:
                    draft.write(content)
                    draft.flush()
                    os.fsync(handle)
                Path(name).replace(path)
            finally:
                Path(name).unlink(missing_ok=True)
            _sync(path.parent)
        return path

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise StoreError(
                f"Another process has held the store at {self.root} for a minute.", "End it, or try again."
            ) from None
        except OSError as error:
            raise StoreError(
                f"Cannot use the store at {self.root}: {error.strerror or error}.",
                "Free space or fix its permissions, or set RCA_AZURE_HOME to a writable folder.",
            ) from None


def _sync(folder: Path) -> None:
    """Makes a new name survive a power cut. Windows and some network file systems cannot, and do without."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
