"""Reads YAML so that a problem can be reported with its file and line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from rca_azure.config import MAX_CONFIG_BYTES
from rca_azure.text import shorten

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """PyYAML lets a value that it cannot convert, such as 30 February, fail without its place."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, KeyError, AttributeError):
            kind = node.tag.rpartition(":")[2].replace("timestamp", "date")
            problem = f"{shorten(str(node.value), 40)} is not a valid {kind}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


class Document:
    """``problems`` collects what is wrong with the file. ``root`` is None if it is empty or cannot be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.text = ""
        self.root: yaml.Node | None = None
        self.data: Any = None
        self.readable = False
        try:
            self._read()
        except OSError as error:
            self.report(f"Cannot read it: {error.strerror}.")
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            self.problems.append(Problem(str(path), line, f"Not valid YAML: {error.problem}."))
        except UnicodeDecodeError as error:
            self.problems.append(Problem(str(path), error.object.count(b"\n", 0, error.start) + 1, "Not UTF-8 text."))
        except yaml.reader.ReaderError as error:
            line = self.text.count("\n", 0, error.position) + 1
            self.problems.append(Problem(str(path), line, "Not valid YAML: it holds a control character."))
        except (yaml.YAMLError, ValueError, RecursionError):
            self.report("Not readable as YAML.")

    def _read(self) -> None:
        with self.path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            self.report(f"It is over the limit of {MAX_CONFIG_BYTES:,} bytes.")
            return
        self.text = content.decode()
        loader = _Loader(self.text)
        self.root = loader.get_single_node()
        if self.root is not None:
            # YAML lets the last of two equal keys win, so a reviewer could read one value and the code another.
            self.problems += [
                Problem(str(self.path), key.start_mark.line + 1, f"The key {key.value} is given twice.")
                for key in _repeated_keys(self.root, set())
            ]
            self.data = loader.construct_document(self.root)
        self.readable = True

    def line(self, *place: str | int) -> int:
        """The line of a key or item; where it is absent, that of the nearest thing that should hold it."""
        node, line = self.root, 0
        for step in place:
            if found := child(node, step):
                line, node = found[0].start_mark.line, found[1]
        return line + 1

    def report(self, message: str, *place: str | int) -> None:
        self.problems.append(Problem(str(self.path), self.line(*place), message))

    def validated(self, model: type[M], value: Any, *place: str | int) -> M | None:
        try:
            return model.model_validate(value, context={"folder": self.path.absolute().parent})
        except ValidationError as error:
            for problem in error.errors():
                where = ".".join(map(str, (*place, *problem["loc"])))
                said = "Expected keys with values." if problem["type"] == "model_type" else problem["msg"]
                message = f"{where}: {said.removeprefix('Value error, ')}".removeprefix(": ")
                self.report(message, *place, *problem["loc"])
            return None


def child(node: yaml.Node | None, step: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    """A mapping's key and value, or a list's item twice."""
    if isinstance(node, yaml.MappingNode):
        return next((pair for pair in reversed(node.value) if pair[0].value == step), None)
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    return None


def _repeated_keys(node: yaml.Node, visited: set[int]) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    names = set()
    for item in node.value:
        if isinstance(node, yaml.MappingNode):
            key, item = item
            if isinstance(key, yaml.ScalarNode):
                if key.value in names:
                    yield key
                names.add(key.value)
        yield from _repeated_keys(item, visited)
