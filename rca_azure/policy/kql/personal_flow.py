"""Rule 15: a personal column may be filtered, counted, grouped or shown, but only under a personal name.

The redactor knows such a column by its name. Renamed or transformed, its values would pass as ordinary text. So
would a value that is cut out of a message by its label, which is therefore held to the same rule.
"""

from __future__ import annotations

from enum import Enum, auto

from rca_azure.policy.kql.adapter import KqlError, Node
from rca_azure.policy.kql.constants import string_value
from rca_azure.policy.kql.cutting import CUTTERS, Labels
from rca_azure.policy.kql.grammar import CALL, NAMES
from rca_azure.policy.kql.guard import Reading
from rca_azure.policy.kql.tokens import key_of, name_of, path_of, plain_string
from rca_azure.policy.kql.vocabulary import words
from rca_azure.policy.personal import PersonalColumns


class _Use(Enum):
    TESTED = auto()
    """Only a truth value, an order or a count comes of it."""
    SHOWN = auto()
    """It reaches the result under its own name."""
    ASSIGNED = auto()
    """It reaches the result under a personal name."""
    TRANSFORMED = auto()


_TESTS = words("""
    whereOperator searchOperator findOperator joinOperatorOnClause sortOperator topOperator renderOperator
    projectAwayOperator countExpression
""")
_REPLACES_COLUMNS = words("""
    countOperator distinctOperator getSchemaOperator makeSeriesOperator projectOperator projectKeepOperator
    summarizeOperator topHittersOperator topNestedOperator
""")
_SHOWS = _REPLACES_COLUMNS | words("""
    extendOperator mvapplyOperator mvexpandOperator partitionOperator projectRenameOperator projectReorderOperator
    sampleDistinctOperator serializeOperator joinOperator lookupOperator unionOperator
""")
_PASSES_ON = words("""
    distinctOperatorColumnListTarget makeSeriesOperatorByClause mvapplyOperatorExpression mvexpandOperatorExpression
    projectReorderExpression summarizeOperatorByClause topNestedOperatorPart
""")
_SEQUENCES = words("pipeExpression pipeSubExpression pipedOperator")
_LETS = words("letVariableDeclaration letMaterializeDeclaration")
_OPAQUE_BINDINGS = words("letFunctionDeclaration letViewDeclaration tabularParameter")
_COUNTS = words("""
    count_distinct count_distinctif countif dcount dcountif isempty isnotempty isnotnull isnull notempty notnull
""")
_KEEPS_VALUES = words("""
    any coalesce column_ifexists make_list make_list_if make_set make_set_if makelist makeset max min take_any
    take_anyif tostring
""")
_KEEPS_NAMES = words("any arg_max arg_min make_list make_set take_any")
_CONDITIONAL = words("avgif maxif minif stdevif sumif varianceif make_list_if make_set_if take_anyif")
_RESHAPING_PLUGINS = words("bag_unpack diffpatterns_text pivot rolling_percentile")
# The bag into which find packs the columns that it does not show.
_PACKED = "pack_"


def check_personal(reading: Reading, personal: PersonalColumns) -> None:
    _Flow(reading, personal).visit(reading.root, _Use.TRANSFORMED, held=False)


class _Flow:
    """Each method says whether its node's result may hold a personal column; ``held`` says so of the input."""

    def __init__(self, reading: Reading, personal: PersonalColumns) -> None:
        self.tabular = reading.tabular
        self.labels = Labels(personal)
        self.sensitive = self.labels.sensitive
        self.strings: dict[str, list[str]] = {}
        self.lets: dict[str, bool] = {}

    def visit(self, node: Node, use: _Use, held: bool) -> bool:
        rule = node.rule
        if rule in _SEQUENCES:
            for step in node.children:
                held = self.visit(step, _Use.TRANSFORMED, held)
            return held and use is not _Use.TESTED
        if rule in NAMES:
            if node.start in self.tabular:
                return self.lets.get(name_of(node), True) and use is not _Use.TESTED
            return self.column(name_of(node), use)
        if rule == CALL:
            return self.call(node, use, held)
        if rule.endswith("Operator") and rule != "stringBinaryOperator":
            return self.operator(node, held)
        if rule in _LETS or rule in _OPAQUE_BINDINGS:
            holds = self.each(node.children[1:], _Use.TRANSFORMED, held=False) or rule in _OPAQUE_BINDINGS
            if rule == "letVariableDeclaration":
                self.strings[name_of(node)] = self.strings_in(node.children[1])
            self.lets[name_of(node)] = holds or self.lets.get(name_of(node), False)
            return False
        return self.expression(node, use, held)

    def each(self, nodes: list[Node], use: _Use, held: bool) -> bool:
        return sum(self.visit(node, use, held) for node in nodes) > 0

    def operator(self, node: Node, held: bool) -> bool:
        if node.rule == "evaluateOperator":
            call = next(part for part in node.children if part.rule == CALL)
            if name_of(call) == "narrow":
                self.unnamed_columns("narrow()", _Use.TRANSFORMED, held)
            use = _Use.TRANSFORMED if name_of(call) in _RESHAPING_PLUGINS else _Use.SHOWN
            return self.each(call.children[1:], use, held) or held
        if node.rule == "asOperator":
            self.lets[name_of(node.children[-1])] = True
        if pattern := node.child("parseOperatorPattern"):
            kind = node.child("parseOperatorKindClause")
            held |= self.parsed(pattern, regex=kind is not None and "regex" in kind.words)
        reads_tables = node.rule in ("searchOperator", "findOperator", "invokeOperator")
        use = _Use.TESTED if node.rule in _TESTS else _Use.SHOWN if node.rule in _SHOWS else _Use.TRANSFORMED
        shown = self.each(node.children, use, held or reads_tables)
        return shown or reads_tables or (held and node.rule not in _REPLACES_COLUMNS)

    def expression(self, node: Node, use: _Use, held: bool) -> bool:
        inner: _Use = use if use is _Use.TESTED else _Use.TRANSFORMED
        match node.rule:
            case "namedExpression":
                return self.assignment(node, held)
            case "functionCallOrPathExpression":
                return self.path(node, use, held)
            case "toScalarExpression":
                return self.unnamed_columns("toscalar()", inner, self.each(node.children, _Use.TRANSFORMED, held=False))
            case "starExpression":
                return self.unnamed_columns("*", use, held)
            case "wildcardedNameReference" | "distinctOperatorStarTarget":
                return held
            case "parameterName" | "parseOperatorNameAndOptionalType":
                return False
            case rule if rule in _TESTS:
                inner = _Use.TESTED
            case rule if rule in _PASSES_ON:
                inner = use
        return self.each(node.children, inner, held)

    def assignment(self, node: Node, held: bool) -> bool:
        clause, value = node.children
        if clause.child("namedExpressionNameList"):
            return self.visit(value, _Use.TRANSFORMED, held)
        if value.rule == CALL and name_of(value) in ("arg_max", "arg_min"):
            # The name goes to the first argument, and the others keep their own.
            return self.call(value, _Use.SHOWN, held)
        return self.visit(value, _Use.ASSIGNED if self.sensitive(name_of(clause)) else _Use.TRANSFORMED, held)

    def path(self, node: Node, use: _Use, held: bool) -> bool:
        inner = use if use is _Use.TESTED else _Use.TRANSFORMED
        self.each(node.children, inner, held)
        *outer, last = [key_of(step) or "" for step in node.children[1:]]
        for key in outer:
            self.column(key, inner)
        # Unassigned, bag.key is shown under a name that Kusto makes up.
        use = inner if use is _Use.SHOWN else use
        return self.column(last, use) or self.column(".".join(path_of(node)[-2:]), use)

    def call(self, node: Node, use: _Use, held: bool) -> bool:
        name, arguments = name_of(node), node.children[1:]
        if name in _KEEPS_NAMES and use is _Use.SHOWN:
            ranked_by = name.startswith("arg_")
            self.each(arguments[:ranked_by], _Use.TRANSFORMED, held)
            return self.each(arguments[ranked_by:], use, held)
        if name in _CONDITIONAL:
            self.each(arguments[1:], _Use.TESTED, held)
            arguments = arguments[:1]
        elif name in ("iff", "iif"):
            self.each(arguments[:1], _Use.TESTED, held)
            arguments = arguments[1:]
        if name in CUTTERS and use is not _Use.TESTED:
            strings = (text for argument in arguments for text in self.strings_in(argument))
            if label := next(filter(None, (self.labels.cut_by(name, text) for text in strings)), None):
                if use is not _Use.ASSIGNED:
                    raise _cut_out(f"{name}()", label, f"{label} = extract(...)")
                self.each(arguments, _Use.TRANSFORMED, held)
                return True
        if use is _Use.TESTED or name in _COUNTS:
            use = _Use.TESTED
        elif use is not _Use.ASSIGNED or name not in _KEEPS_VALUES:
            use = _Use.TRANSFORMED
        if name == "pack_all":
            return self.unnamed_columns("pack_all()", use, held)
        named = name in ("column_ifexists", "columnifexists") and self.column(plain_string(arguments[0]) or "", use)
        return self.each(arguments, use, held) or named or node.start in self.tabular

    def parsed(self, pattern: Node, *, regex: bool) -> bool:
        holds = False
        for segment in pattern.children:
            text, column = segment.child("stringLiteralExpression"), segment.child("parseOperatorNameAndOptionalType")
            if text and column:
                named = self.sensitive(name_of(column))
                if not named and (label := self.labels.after("".join(map(string_value, text.words)), regex=regex)):
                    raise _cut_out(f"The column {name_of(column)}", label, f"parse ... with * '...' {label}")
                holds |= named
        return holds

    def strings_in(self, node: Node) -> list[str]:
        """Those that it spells or takes from a let. A cutter inside it answers for its own."""
        if node.rule == "stringLiteralExpression":
            return ["".join(map(string_value, node.words))]
        if node.rule == "simpleNameReference":
            return self.strings.get(name_of(node), [])
        if node.rule in _SEQUENCES or (node.rule == CALL and name_of(node) in CUTTERS):
            return []
        return list(dict.fromkeys(text for part in node.children for text in self.strings_in(part)))

    def column(self, name: str, use: _Use) -> bool:
        if name != _PACKED and not self.sensitive(name):
            return False
        if use is _Use.TRANSFORMED:
            raise KqlError(
                f"{name} is personal or secret, and may not be renamed or transformed.",
                f"Filter on it, count it, or keep its name, as in `by {name}` or `{name} = tostring(...)`.",
            )
        return use is not _Use.TESTED

    def unnamed_columns(self, construct: str, use: _Use, held: bool) -> bool:
        if held and use in (_Use.TRANSFORMED, _Use.ASSIGNED):
            raise KqlError(
                f"{construct} could show a personal column under another name.",
                "Project the columns that you need first, leaving out personal ones; to filter, write in (subquery).",
            )
        return held and use is _Use.SHOWN


def _cut_out(subject: str, label: str, example: str) -> KqlError:
    return KqlError(
        f"{subject} would show a personal or secret value without the label by which it is redacted.",
        f"Name the result {label}, as in `{example}`, or leave that part out.",
    )
