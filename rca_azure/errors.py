"""One family of errors, caught once by the CLI and once by the server."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_PLAINER = {
    "model_type": "expected keys with values",
    "datetime_from_date_parsing": "expected a time such as 2026-03-01T14:05:00Z",
}


class RcaError(Exception):
    """``message`` names the cause and ``advice`` the fix, a line each."""

    exit_code = 1

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(f"{message} {advice}".strip())
        self.message = message
        self.advice = advice


class InputError(RcaError):
    """Bad usage, input or configuration."""

    exit_code = 2


class RefusedError(RcaError):
    """The policy or a rule of the method forbids the call."""


class CollectionError(RcaError):
    """A source gave no complete answer, so there is no evidence either way."""


class StoreError(RcaError):
    """The store cannot be read or written."""

    exit_code = 2


class AlteredRecordError(RcaError):
    """A stored record no longer matches its hashes."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Advice for a mistyped name: the closest ones, or else the first few that exist."""
    from difflib import get_close_matches

    spelled = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name.lower(), spelled, n=3):
        return f"Did you mean {' or '.join(spelled[match] for match in close)}?"
    listed = ", ".join(list(spelled.values())[:20]) + (", ..." if len(spelled) > 20 else "")
    return f"Choose from: {listed}." if spelled else "There are none yet."


def explain_invalid(error: ValidationError) -> str:
    """Every problem of a failed validation on one line, without echoing the values, which may be secret."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {_PLAINER.get(problem['type'], problem['msg'])}".replace(
            "Value error, ", ""
        ).removeprefix(": ")
        for problem in error.errors()
    ]
    return "; ".join(problems[:8]) + (f"; and {len(problems) - 8} more" if len(problems) > 8 else "")
