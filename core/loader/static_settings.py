"""A plugin's `Settings` model, made from the text of its files. None of its code runs.

The copy has the fields' types, defaults, bounds and descriptions, but no validators. Call this on the event
loop only: on Python 3.11, `ast` fails when two threads use it at once.
"""

from __future__ import annotations

import ast
import typing
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import EllipsisType
from typing import Annotated, Any, Literal, TypeGuard, Union

import pydantic
from pydantic import BaseModel, ConfigDict, Field, create_model

_TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (str, int, float, bool, list, dict, set, tuple, Path)},
    **{name: getattr(typing, name) for name in ("Optional", "Union", "List", "Dict", "Set", "Sequence")},
    **{name: getattr(pydantic, name) for name in ("SecretStr", "SecretBytes", "PositiveInt", "HttpUrl")},
    "Secret": pydantic.SecretStr,
}
_FIELD_OPTIONS = {"title", "description", "alias", "ge", "gt", "le", "lt", "min_length", "max_length"}
_UNKNOWN = object()


def read_model(files: Mapping[str, bytes]) -> type[BaseModel] | None:
    """`files` is the plugin's Python code, by path."""
    if not any(b"Settings" in code for code in files.values()):
        return None
    reader = _Reader()
    # main.py comes last, so that its names win.
    for name in sorted(files, key=lambda name: name == "main.py"):
        with suppress(SyntaxError, ValueError, RecursionError, SystemError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            reader.take(ast.parse(files[name]).body)
    with suppress(Exception):  # Pydantic may refuse what it is given in many ways.
        found = reader.settings and reader.type_of(reader.settings)
        if isinstance(found, type) and issubclass(found, BaseModel):
            return found
    return None


class _Reader:
    def __init__(self) -> None:
        self.settings: ast.AST | None = None
        self._names: dict[str, ast.AST] = {}
        self._open: set[ast.AST] = set()
        """What is being read, for definitions that refer to themselves."""

    def take(self, body: list[ast.stmt], owner: ast.ClassDef | None = None) -> None:
        for statement in body:
            name: str | None = None
            node: ast.AST = statement
            match statement:
                case ast.ClassDef():
                    name = statement.name
                    self.take(statement.body, statement)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value) if (
                    value
                ):
                    node = value
                case ast.ImportFrom():
                    self._names |= {
                        each.asname: ast.Name(each.name) for each in statement.names if each.asname
                    }
                    continue
                case ast.If() | ast.Try():
                    self.take(statement.body, owner)
                    continue
                case _:
                    continue
            if name == "Settings" and owner and owner.bases:
                self.settings = node
            elif name and (owner is None or isinstance(node, ast.ClassDef)):
                self._names[name] = node

    def type_of(self, node: ast.AST) -> Any:
        """Any, for what cannot be told."""
        if node in self._open:
            return Any
        self._open.add(node)
        try:
            return self._type_of(node)
        except (TypeError, SyntaxError):
            return Any
        finally:
            self._open.remove(node)

    def _type_of(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(None | EllipsisType() as value):  # As in `tuple[int, ...]`.
                return value
            case ast.Constant(str(text)):
                return self.type_of(ast.parse(text, mode="eval").body)
            case ast.Name(name) | ast.Attribute(attr=name):
                return _TYPES.get(name) or (self.type_of(self._names[name]) if name in self._names else Any)
            case ast.BinOp(left, ast.BitOr(), right):
                return Union[self.type_of(left), self.type_of(right)]  # noqa: UP007
            case ast.Subscript(outer, inner):
                return self._generic(outer, inner.elts if isinstance(inner, ast.Tuple) else [inner])
            case ast.ClassDef():
                return self._class(node)
        return Any

    def _generic(self, outer: ast.expr, parts: list[ast.expr]) -> Any:
        match _name_of(outer):
            case "Literal":
                values = tuple(map(self._value, parts))
                return Any if _UNKNOWN in values else Literal[values]
            case "Annotated":
                fields = [self._field(part) for part in parts[1:] if _is_field(part)]
                return Annotated[self.type_of(parts[0]), Field(), *fields]
            case "Secret":
                return pydantic.SecretStr
        types = tuple(map(self.type_of, parts))
        return self.type_of(outer)[types if len(types) > 1 else types[0]]

    def _class(self, node: ast.ClassDef) -> Any:
        if any(_name_of(base).endswith("Enum") for base in node.bases):
            values = tuple(self._value(each.value) for each in node.body if isinstance(each, ast.Assign))
            return Any if _UNKNOWN in values else Literal[values]
        fields: dict[str, Any] = {}
        for base in map(self.type_of, node.bases):
            if base in (str, int, pydantic.SecretStr):
                return base
            fields |= {
                key: (each.annotation, each) for key, each in getattr(base, "model_fields", {}).items()
            }
        for each in node.body:
            if isinstance(each, ast.AnnAssign) and "ClassVar" not in ast.unparse(each.annotation):
                name = _name_of(each.target)
                if not name.startswith("_") and name != "model_config":
                    fields[name] = (self.type_of(each.annotation), self._field(each.value))
        # It may have more fields, from a base that is not among its files.
        return create_model(
            node.name, __config__=ConfigDict(extra="allow", protected_namespaces=()), **fields
        )

    def _field(self, node: ast.expr | None) -> Any:
        options: dict[str, Any] = {}
        if _is_field(node):
            given = {str(each.arg): each.value for each in node.keywords}
            values = {key: self._value(value) for key, value in given.items() if key in _FIELD_OPTIONS}
            options = {key: value for key, value in values.items() if value is not _UNKNOWN}
            if factory := given.get("default_factory"):
                node = factory.body if isinstance(factory, ast.Lambda) else ast.Call(factory, [], [])
            else:
                node = node.args[0] if node.args else given.get("default")
        if node is None or (default := self._value(node)) is ...:
            return Field(**options)
        return Field(None if default is _UNKNOWN else default, **options)

    def _value(self, node: ast.AST) -> Any:
        with suppress(ValueError, TypeError):
            return ast.literal_eval(self._names.get(node.id, node) if isinstance(node, ast.Name) else node)
        return _UNKNOWN


def _is_field(node: ast.expr | None) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and _name_of(node.func) == "Field"


def _name_of(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
