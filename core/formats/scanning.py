"""What a plugin's Python files import, told from their text.

Not by `ast`: they may be written for another Python, and on 3.11 it fails when two threads use it at once.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable

from core.formats.source import Source


def imports(code: bytes, package: str) -> bool:
    """Whether it imports that package or a module in it, be it only inside a function."""
    if package.encode() not in code:
        return False
    return any(f"{module}.".startswith(f"{package}.") for module in _modules_in(code))


def imported_packages(files: Iterable[bytes]) -> set[str]:
    """The top-level names."""
    return {module.partition(".")[0] for code in files for module in _modules_in(code)}


def own_modules(source: Source) -> set[str]:
    """The top-level names under which its own files could be imported."""
    return {name.partition("/")[0].removesuffix(".py") for name in source.files if name.endswith(".py")}


def code_of(source: Source) -> dict[str, bytes]:
    """Its Python files, without its tests."""
    return source.only(lambda name: name.endswith(".py") and not is_test(name)).files


def is_test(name: str) -> bool:
    return re.search(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)", name) is not None


def _modules_in(code: bytes) -> list[str]:
    statement = rb"(?m)^[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+import\b|import[ \t]+([\w., \t]+))"
    return [
        module.decode()
        for named, listed in re.findall(statement, code.removeprefix(codecs.BOM_UTF8))
        for module in re.findall(rb"(?:^|,)\s*([\w.]+)", named or listed)
    ]
