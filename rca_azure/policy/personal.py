"""Which columns and keys identify a person. The guard and the redactor must agree on this."""

from __future__ import annotations

import re
from collections.abc import Iterable

KNOWN_PERSONAL = (
    "UserId",
    "UserAuthenticatedId",
    "UserAccountId",
    "UserPrincipalName",
    "UserDisplayName",
    "UserName",
    "UserEmail",
    "EnduserId",
    "Email",
    "EmailAddress",
    "ClientIP",
)
# An aggregate adds a prefix, a join numbers a repeated column, and a union adds the type to one whose types differ.
_ADDED_BY_KQL = re.compile(r"^(?:any|set|list)_|(?:_(?:string|long|int|real|guid|dynamic|s|g|d))?\d{0,3}$")
_PUNCTUATION = re.compile(r"[\W_]+")


class PersonalColumns:
    """Matches however a name is cased or punctuated, so UserId stands for user_Id and user.id as well."""

    def __init__(self, declared: Iterable[str] = ()) -> None:
        self.names = [*KNOWN_PERSONAL, *declared]
        # A key inside a bag can be declared as Properties.customer, and is then personal in any bag.
        self._folded = {_folded(spelling) for name in self.names for spelling in (name, name.rpartition(".")[2])}

    def __contains__(self, name: str) -> bool:
        renumbered = name[:-1] if name[-1:].isdigit() else name
        return any(_folded(spelling) in self._folded for spelling in (name, renumbered, _ADDED_BY_KQL.sub("", name)))


def is_spelling_of(column: str, declared: str) -> bool:
    spellings = (_folded(declared), _folded(declared.rpartition(".")[2]))
    return _folded(column) in spellings or _folded(_ADDED_BY_KQL.sub("", column)) in spellings


def _folded(name: str) -> str:
    return _PUNCTUATION.sub("", name).casefold()
