"""Keeps one line for each investigation in sixteen compressed files, so that reading them all takes sixteen reads.

Every line can be rebuilt from its record. A file that is absent or fails its checksum is.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

from rca_azure.errors import StoreError
from rca_azure.record.stores.protocol import Store

Rebuild = Callable[[str], bytes | None]
"""Gives an investigation's line afresh, or None if it has none."""

_SHARDS = "0123456789abcdef"
_GZIP = 31
_ID = slice(len('{"id":"'), len('{"id":"20260301-ab12cd34'))


def _name(shard: str) -> str:
    return f"{shard}.jsonl.gz"


def _unpack(content: bytes) -> dict[str, bytes] | None:
    try:
        return {line[_ID].decode(): line for line in zlib.decompress(content, _GZIP).splitlines()}
    except (zlib.error, ValueError):
        return None


def _pack(lines: dict[str, bytes]) -> bytes:
    return zlib.compress(b"".join(line + b"\n" for line in lines.values()), 1, _GZIP)


def _rebuilt(shard: str, investigations: Iterable[str], rebuild: Rebuild) -> dict[str, bytes]:
    return {name: line for name in investigations if name.endswith(shard) and (line := rebuild(name))}


def read_line(store: Store, investigation: str) -> bytes | None:
    [content] = store.read_index([_name(investigation[-1])])
    return (_unpack(content) or {}).get(investigation)


def read_lines(store: Store, rebuild: Rebuild) -> dict[str, bytes]:
    shards = dict(zip(_SHARDS, map(_unpack, store.read_index([_name(shard) for shard in _SHARDS])), strict=True))
    investigations = store.investigations() if None in shards.values() else []
    lines: dict[str, bytes] = {}
    for shard, found in shards.items():
        if found is None:
            found = _rebuilt(shard, investigations, rebuild)
            if found:
                _keep(store, shard, found)
        lines |= found
    return lines


def _keep(store: Store, shard: str, lines: dict[str, bytes]) -> None:
    with suppress(StoreError):  # A reader need not be allowed to write.
        store.update_index(_name(shard), lambda content: _pack(lines | (_unpack(content) or {})))


def update_line(
    store: Store, investigation: str, change: Callable[[bytes | None], bytes | None], rebuild: Rebuild
) -> None:
    """Replaces a line with ``change`` of it, or removes it if that is None."""
    shard = investigation[-1]

    def changed(content: bytes) -> bytes:
        lines = _unpack(content)
        if lines is None:
            lines = _rebuilt(shard, (name for name in store.investigations() if name != investigation), rebuild)
        if line := change(lines.get(investigation)):
            lines[investigation] = line
        else:
            lines.pop(investigation, None)
        return _pack(lines)

    store.update_index(_name(shard), changed)
