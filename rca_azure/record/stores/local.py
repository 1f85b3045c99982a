"""A store in a local folder that its owner alone can read."""

from __future__ import annotations

import getpass
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rca_azure.errors import StoreError
from rca_azure.record.stores.protocol import Principal, checked_id


class LocalStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read_log(self, investigation: str) -> bytes:
        content = self.read_file(investigation, "events.jsonl") or b""
        return content[: content.rfind(b"\n") + 1]

    def append_log(self, investigation: str, line: bytes, position: int) -> bool:
        path = self._record(investigation) / "events.jsonl"
        with self._faults(), self._lock(investigation):
            self._make(path.parent)
            with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as log:
                if log.seek(0, os.SEEK_END) < position:
                    return False
                log.seek(position)
                if b"\n" in log.read():
                    return False
                # Anything past the last whole line is an unacknowledged write of a killed process.
                log.truncate(log.seek(position))
                log.write(line)
                log.flush()
                os.fsync(log.fileno())
        return True

    def write_file(self, investigation: str, name: str, content: bytes) -> str:
        return str(self._replace(self._record(investigation) / name, content))

    def read_file(self, investigation: str, name: str) -> bytes | None:
        return self._read(self._record(investigation) / name)

    def write_summary(self, investigation: str, content: bytes) -> None:
        self.write_file(investigation, "summary.json", content)

    def read_summaries(self) -> dict[str, bytes]:
        with self._faults():
            return {path.name: self._read(path / "summary.json") or b"" for path in self.root.glob("records/*-*")}

    def pseudonym_key(self, investigation: str) -> bytes:
        path = self.root / "keys" / checked_id(investigation)
        if key := self._read(path):
            return key
        with self._faults(), self._lock(investigation):
            return self._read(path) or self._replace(path, secrets.token_bytes(32)).read_bytes()

    def add_decision(self, investigation: str, name: str, content: bytes) -> None:
        self._replace(self.root / "ledger" / checked_id(investigation) / f"{name}.json", content)

    def read_decisions(self, investigation: str) -> list[bytes]:
        with self._faults():
            return [path.read_bytes() for path in (self.root / "ledger" / checked_id(investigation)).glob("*.json")]

    def delete(self, investigation: str) -> None:
        with self._faults():
            (self.root / "keys" / checked_id(investigation)).unlink(missing_ok=True)
            if self._record(investigation).exists():
                shutil.rmtree(self._record(investigation))

    def principal(self) -> Principal:
        return Principal(getpass.getuser(), verified=False)

    def _record(self, investigation: str) -> Path:
        return self.root / "records" / checked_id(investigation)

    @contextmanager
    def _lock(self, investigation: str) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._make(self.root / "locks") / investigation, timeout=60, mode=0o600):
            yield

    def _make(self, folder: Path) -> Path:
        if not folder.is_dir():
            if folder != self.root:
                self._make(folder.parent)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def _read(self, path: Path) -> bytes | None:
        with self._faults():
            try:
                return path.read_bytes()
            except FileNotFoundError:
                return None

    def _replace(self, path: Path, content: bytes) -> Path:
        with self._faults():
            with tempfile.NamedTemporaryFile(dir=self._make(path.parent), prefix=".", delete=False) as draft:
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
            return Path(draft.name).replace(path)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot use the store at {self.root}: {error.strerror or error}.",
                "Free space or fix its permissions, or set RCA_AZURE_HOME to a writable folder.",
            ) from None
