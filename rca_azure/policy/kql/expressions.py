"""Checks an expression that a caller supplies for a query that the code writes (rule 19)."""

from __future__ import annotations

from functools import lru_cache

from rca_azure.errors import InputError
from rca_azure.policy.kql.adapter import KqlError, Node, parse
from rca_azure.policy.kql.grammar import CALL, SCALAR_OPERATIONS
from rca_azure.policy.kql.refusals import refuse_function
from rca_azure.policy.kql.tokens import check_tokens, name_of, path_of, unwrapped
from rca_azure.policy.kql.vocabulary import FUNCTIONS, ROW_FUNCTIONS

_BEFORE, _AFTER = "print x=(", ")"
_EXAMPLE = "Give one expression over the columns of a row, such as toint(ResultCode) >= 500."


@lru_cache(maxsize=256)
def expression_columns(text: str) -> frozenset[str]:
    """The columns that one scalar, row-wise, deterministic expression reads; a bag's key as ``Properties.tier``."""
    wrapped = _BEFORE + text + _AFTER
    try:
        parsed = parse(wrapped)
    except KqlError:
        raise InputError(f"{_shown(text)} does not parse as a KQL expression.", _EXAMPLE) from None
    check_tokens(wrapped, parsed)
    brackets = next((node for node in parsed.root.walk() if node.rule == "parenthesizedExpression"), parsed.root)
    if (brackets.start, brackets.end) != (len(_BEFORE) - 1, len(wrapped)):
        raise InputError(f"{_shown(text)} is more than one expression.", _EXAMPLE)
    if any(wrapped[a[2] : b[1]].strip() for a, b in zip(parsed.tokens, parsed.tokens[1:], strict=False)):
        raise InputError(f"{_shown(text)} holds a comment.", "Remove it.")
    return frozenset(_columns(brackets, wrapped))


def _columns(node: Node, text: str) -> set[str]:
    parts, columns = node.children, set()
    if node.rule == "unsignedLiteralExpression":
        return set()
    if node.rule == "simpleNameReference":
        return {name_of(node)}
    if node.rule == CALL:
        name, parts = name_of(node), parts[1:]
        if name not in FUNCTIONS:
            raise refuse_function(name)
        if name not in ROW_FUNCTIONS or name.endswith("exists"):
            raise InputError(f"{name}() depends on more than the row's own values.", _EXAMPLE)
    elif node.rule == "functionCallOrPathExpression":
        if path := path_of(node):
            parts, columns = parts[len(path) :], {".".join(path)}
        parts = [part for part in parts if part.rule != "functionCallOrPathPathOperation"]
    elif node.rule == "equalityExpressionTail":
        if "(" in node.words and len(parts) == 1 and unwrapped(parts[0]).rule == "simpleNameReference":
            raise InputError("A lone name in brackets could be a table.", "List the values, or compare with ==.")
    elif node.rule not in SCALAR_OPERATIONS:
        raise InputError(f"{_shown(text[node.start : node.end])} is not a value of one row.", _EXAMPLE)
    return columns.union(*(_columns(part, text) for part in parts))


def _shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}...")
