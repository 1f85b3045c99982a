"""Content hashes of JSON-like values and models."""

import hashlib
import json
from typing import Any

from pydantic_core import to_jsonable_python


def digest(*values: Any) -> str:
    # None is left out so that a field added in a later release does not change the hash of an older record.
    plain = to_jsonable_python(values, exclude_none=True)
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
