"""What a plugin takes for granted on KiraAI: its version, and the packages that come with it."""

from __future__ import annotations

import re
import sys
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

_IMPORT = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))")
_ROUTE = re.compile(rb"@register\.(api|page|static|ws)\(")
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
    own = {name.partition("/")[0].removesuffix(".py") for name in source.files}
    missing = [module for module in imported_modules(source) & SHIPPED.keys() - own if not find_spec(module)]
    return sorted({package for module in missing for package in SHIPPED[module]})


def imported_modules(source: Source) -> set[str]:
    """The top-level ones. A web route counts as an import of FastAPI.

    Not by `ast`, which fails on Python 3.11 when two threads use it at once.
    """
    modules: set[str] = set()
    for code in code_of(source).values():
        for named, listed in _IMPORT.findall(code):
            modules.update(name.decode() for name in re.findall(rb"(?:^|,)\s*(\w+)", named or listed))
        if _ROUTE.search(code):
            modules.add("fastapi")
    return modules


def code_of(source: Source) -> dict[str, bytes]:
    """Without the plugin's tests."""
    return source.only(lambda name: name.endswith(".py") and not _TEST_FILE.search(name)).files
