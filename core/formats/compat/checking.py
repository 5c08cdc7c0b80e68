"""For `roost plugin check`: finding what a plugin's source uses of another host."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module

from core.formats.scanning import code_of
from core.formats.source import Source


def places_of(source: Source, found_in: Callable[[ast.AST], Iterable[str]]) -> dict[str, str]:
    """Each thing that is found, with the first file and line that has it."""
    places: dict[str, str] = {}
    for file, code in code_of(source).items():
        try:
            tree = ast.parse(code)
        except (SyntaxError, ValueError):
            continue  # That is for its import to report.
        for node in ast.walk(tree):
            if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
                node.body = []  # It never runs.
        for node in ast.walk(tree):
            for what in found_in(node):
                places.setdefault(what, f"{file}, line {getattr(node, 'lineno', 0)}")
    return places


def missing_imports(node: ast.AST, package: str) -> Iterator[str]:
    def is_in_package(module: str) -> bool:
        return module.partition(".")[0] == package

    if isinstance(node, ast.Import):
        yield from (each.name for each in node.names if is_in_package(each.name) and not _exists(each.name))
    elif isinstance(node, ast.ImportFrom) and not node.level and is_in_package(module := node.module or ""):
        for each in node.names:
            if not (_exists(module, each.name) or _exists(f"{module}.{each.name}")):
                yield f"{module}.{each.name}"


def missing_members(
    node: ast.AST, name: str, classes: Sequence[type], managers: Mapping[str, type]
) -> Iterator[str]:
    """Of `self.NAME`, whose members are those of `classes`. `managers` are the types of some of those."""
    pattern = rf"self\.{name}\.(\w+)(?:\.(\w+))?"
    if isinstance(node, ast.Attribute) and (used := re.fullmatch(pattern, ast.unparse(node))):
        member, inner = used.groups()
        if not any(_has_member(kind, member) for kind in classes):
            yield f"{name}.{member}"
        elif inner and member in managers and not _has_member(managers[member], inner):
            yield f"{name}.{member}.{inner}"


def _has_member(kind: type, name: str) -> bool:
    """On the class, or set by its constructor."""
    return hasattr(kind, name) or name in vars(kind)["__init__"].__code__.co_names


def _exists(module: str, name: str = "*") -> bool:
    try:
        found = import_module(module)
    except ImportError:
        return False
    return name == "*" or hasattr(found, name)
