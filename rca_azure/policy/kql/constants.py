"""The strings, numbers and comments of a KQL text, each with the names that it is compared to. No parser is needed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?sx)
      (?P<comment>//[^\r\n]*+)
    | (?P<string>[hH]?(?:@'(?:[^'\r\n]|'')*+'?|@"(?:[^"\r\n]|"")*+"?|'(?:[^'\\\r\n]|\\.)*+'?|"(?:[^"\\\r\n]|\\.)*+"?)
        | ```.*?(?:```|\Z) | ~~~.*?(?:~~~|\Z))
    | (?P<number>(?<=guid\()[\w-]++|\d++(?:\.\d++)?+(?!\w))
    | (?P<comparison>[=!][=~]|<>|[=:]|matches\s++regex\b
        | !?(?:in\b~?|(?:has|contains|startswith|endswith|hasprefix|hassuffix)(?:_cs|_any|_all)?\b))
    | (?P<name>[\w$][\w$.]*+)
    | \S
    """
)
_QUOTE = re.compile(r"""[hH]?(@?)(['"]|```|~~~)""")
_ESCAPED = re.compile(r"""\\([\\'"nrt])""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_WRAPPERS = ("dynamic", "guid", "int", "long", "tolower", "tostring", "toupper")
_MEASURES = ("array_length", "count_distinct", "dcount", "strlen")


@dataclass
class Constant:
    kind: str
    """comment, string or number."""
    start: int
    text: str
    names: list[str] = field(default_factory=list)

    @property
    def value(self) -> str:
        return string_value(self.text) if self.kind == "string" else self.text

    def written_as(self, value: str) -> str:
        """Another value in this one's place and style."""
        if self.kind != "string":
            return value if self.kind == "comment" else f'"{value}"'
        opening, verbatim, quote = _opening(self.text)
        if verbatim:
            value = value.replace(quote, quote * 2)
        elif len(quote) == 1:
            escapes = {"\\": "\\", quote: quote} | {control: letter for letter, control in _CONTROLS.items()}
            value = value.translate({ord(character): f"\\{letter}" for character, letter in escapes.items()})
        return opening + value + quote


def string_value(literal: str) -> str:
    opening, verbatim, quote = _opening(literal)
    body = literal.removeprefix(opening).removesuffix(quote)
    if verbatim:
        return body.replace(quote * 2, quote)
    return _ESCAPED.sub(lambda found: _CONTROLS.get(found[1], found[1]), body) if len(quote) == 1 else body


def constants(kql: str) -> list[Constant]:
    found: list[Constant] = []
    compared: dict[str, str] = {}  # In `let who = "x"; T | where UserId == who`, who stands for a UserId.
    before = ["", ""]
    left: Constant | None = None
    name, subject, depth = "", None, 0
    for token in _TOKEN.finditer(kql):
        kind, text = token.lastgroup, token[0]
        if kind in ("comment", "string", "number"):
            found.append(Constant(kind, token.start(), text))
        if kind == "comment" or text in _WRAPPERS:
            continue
        if kind == "comparison":
            subject, depth = name, 0
        elif kind in ("string", "number"):
            if subject is None:  # A bag's key, a name in brackets, or the left side of a comparison.
                left, name = found[-1], found[-1].value
            else:
                found[-1].names.append(subject)
                subject = subject if depth else None
        elif kind == "name":
            if subject and before[1] not in ("=", ":"):
                compared[text] = subject
                if left:
                    left.names.append(text)
            name = "" if before[0] in _MEASURES else text
            listed = depth and kql.startswith((",", ")"), token.end())
            left, subject = None, subject if listed else None
        else:
            depth += (text in "([") - (text in ")]")
            if text not in "([-" and (depth <= 0 or text not in ",)]"):
                subject = None
        before = [before[1], text]
    for constant in found:
        constant.names += [compared[name] for name in constant.names if name in compared]
    return found


def _opening(literal: str) -> tuple[str, str, str]:
    opening = _QUOTE.match(literal)
    assert opening
    return opening[0], opening[1], opening[2]
