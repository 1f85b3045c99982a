"""What the guard says about a construct that is not on its allow-list."""

from __future__ import annotations

from rca_azure.errors import nearest
from rca_azure.policy.kql.adapter import KqlError, Node
from rca_azure.policy.kql.vocabulary import FUNCTIONS, OTHER_SOURCES, PLUGINS, REFUSED_FUNCTIONS, TABLES_BY_STRING

_ONE_SOURCE = "Query each declared source separately, by its plain table names."
_ONE_RESULT = "It returns several results; send one query for each."
_ADVICE = {
    "aliasDatabaseStatement": _ONE_SOURCE,
    "declarePatternStatement": _ONE_SOURCE,
    "declareQueryParametersStatement": "Bind the values with let.",
    "dataScopeClause": "It skips data without saying so; remove it.",
    "dotCompositeFunctionCallExpression": _ONE_SOURCE,
    "externalDataExpression": "It reads from outside the source. Export the data and declare it as a files source.",
    "facetByOperator": _ONE_RESULT,
    "forkOperator": _ONE_RESULT,
    "letEntityGroupDeclaration": _ONE_SOURCE,
    "macroExpandOperator": _ONE_SOURCE,
    "restrictAccessStatement": "Remove it: the scope already limits the tables.",
    "scopedFunctionCallExpression": _ONE_SOURCE,
    "setStatement": "Remove it: the window and the limits are set for you.",
}


def refuse_construct(node: Node, text: str) -> KqlError:
    spelled = " ".join(text[node.start : node.end].split())
    shown = spelled if len(spelled) <= 40 else f"{spelled[:40]}..."
    advice = _ADVICE.get(node.rule, "Write that part with ordinary operators such as where, join and summarize.")
    return KqlError(f"`{shown}` is not allowed here.", advice)


def refuse_function(name: str) -> KqlError:
    if name in OTHER_SOURCES:
        return KqlError(f"{name}() reads outside the source.", _ONE_SOURCE)
    if name in TABLES_BY_STRING:
        return KqlError(f"{name}() hides what is read in a string.", "Name the table itself.")
    if name in REFUSED_FUNCTIONS:
        return KqlError(f"{name}() is not allowed, since it does not compute on the data.", "Remove it.")
    similar = nearest(name, FUNCTIONS)
    return KqlError(
        f"{name}() is not a built-in function, and the body of a stored one cannot be checked.",
        similar if similar.startswith("Did") else "Define it in the query with let.",
    )


def refuse_plugin(name: str) -> KqlError:
    return KqlError(
        f"The plugin {name} is not known to compute one result from its input alone.",
        f"Use one of: {', '.join(sorted(PLUGINS))}.",
    )
