"""What a plugin takes for granted on KiraAI: its version, and the packages that come with it."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec

from core.base.logs import log
from core.formats.contract import LoadError, Order
from core.formats.source import Source

KIRAAI_VERSION = "2.34.4"
"""The interface is that of 2.31.1. This is the first release whose `final_result` fires, as Roost's does."""

SHIPPED = {
    "anthropic": ["anthropic"],
    "bilibili_api": ["bilibili-api-python", "httpx"],
    "colorlog": ["colorlog"],
    "Crypto": ["pycryptodome"],
    "dashscope": ["dashscope"],
    "deprecated": ["deprecated"],
    "fastapi": ["fastapi", "python-multipart"],
    "httpx": ["httpx"],
    "jwt": ["pyjwt"],
    "openai": ["openai"],
    "PIL": ["pillow"],
    "qrcode": ["qrcode"],
    "requests": ["requests"],
    "sqlalchemy": ["sqlalchemy[asyncio]"],
    "starlette": ["starlette"],
    "tavily": ["tavily-python"],
    "uvicorn": ["uvicorn"],
    "websockets": ["websockets"],
}
"""The only modules that are installed because a plugin imports them. KiraAI's others, Roost has too."""

ROUTE_DECORATORS = {f"register.{kind}" for kind in ("api", "page", "static", "ws")}

_TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)")


def check_core_version(order: Order) -> None:
    """Raises LoadError."""
    if not (wanted := order.manifest.fields.get("core_version")):
        return
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    where = order.source.folder / "manifest.json"
    try:
        fits = KIRAAI_VERSION in SpecifierSet(str(wanted))
    except InvalidSpecifier:
        log.warning(f'{where}: core_version is ignored, because "{wanted}" is no range such as ">=2.6".')
        return
    if not fits:
        raise LoadError(
            f'{where}: its core_version asks for KiraAI "{wanted}", and Roost presents {KIRAAI_VERSION}.'
            " Use another release of the plugin, or remove that line to try this one."
        )


def without_standard_library(requirements: list[str]) -> list[str]:
    """Some list `email` or `uuid`. The packages of those names are dead, and no import would reach them."""
    return [line for line in requirements if re.split(r"[\s<>=~!;]", line)[0] not in sys.stdlib_module_names]


def shipped_packages(source: Source) -> list[str]:
    """Those that the plugin imports anywhere, even late, and that are not there."""
    modules: set[str] = set()
    words = [word.encode() for word in (*SHIPPED, *ROUTE_DECORATORS)]
    for _, tree in syntax_trees(source.only(lambda name: any(word in source.files[name] for word in words))):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Call) and ast.unparse(node.func) in ROUTE_DECORATORS:
                modules.add("fastapi")
    own = {name.partition("/")[0].removesuffix(".py") for name in source.files}
    missing = [module for module in modules & SHIPPED.keys() - own if not find_spec(module)]
    return sorted({package for module in missing for package in SHIPPED[module]})


def syntax_trees(source: Source) -> Iterator[tuple[str, ast.Module]]:
    """Of the plugin's code, without its tests. A fault in a file is for its import to report."""
    for name, code in source.files.items():
        if name.endswith(".py") and not _TEST_FILE.search(name):
            with suppress(SyntaxError, ValueError):
                yield name, ast.parse(code)
