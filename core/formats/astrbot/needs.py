"""What a plugin takes for granted on AstrBot: its version, and the packages that come with it."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from importlib.util import find_spec

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.astrbot.api.config import VERSION
from core.formats.astrbot.api.rendering import find_chromium
from core.formats.contract import BuildRequest, LoadError
from core.formats.native.packages import add_to_host
from core.formats.requirements import (
    PACKAGE_OF_MODULE,
    requirements_of,
    shipped_packages,
    without_standard_library,
)
from core.formats.scanning import code_of

_MODULES = """aiocqhttp aiodocker aiofiles anthropic apscheduler botpy bs4 certifi cryptography dashscope
    dateutil deprecated docx faiss fastapi filelock httpx hypercorn jieba jwt loguru lxml numpy openai
    openpyxl pandas pydub pyotp pytz qrcode quart rank_bm25 reportlab requests sqlmodel starlette tenacity
    tqdm tzlocal uvicorn websockets werkzeug xlrd"""
SHIPPED = {module: [PACKAGE_OF_MODULE.get(module, module)] for module in _MODULES.split()} | {
    "Crypto": ["pycryptodome"],
    "sqlalchemy": ["sqlalchemy[asyncio]"],
}
"""The only modules that are installed because a plugin imports them."""


def check_version(request: BuildRequest) -> None:
    """Raises LoadError."""
    wanted = str(request.manifest.fields.get("astrbot_version") or "")
    with suppress(InvalidSpecifier):
        if VERSION not in SpecifierSet(wanted):
            raise LoadError(
                f'{request.folder / "metadata.yaml"}: its astrbot_version asks for "{wanted}", and Roost'
                f" presents {VERSION}. Use another release, or remove that line to try this one."
            )


async def install_packages(request: BuildRequest) -> None:
    """No worker can run it, so where versions clash it gets the one that is there. Raises InstallError."""
    listed = without_standard_library(requirements_of(request))
    listed = [line for line in listed if not re.match(r"astrbot(?![\w-])", line, re.I)]
    if listed and (clash := await add_to_host(request, listed, anyway=True)):
        log.warning(f"the plugin runs with another version of a package than it asks for: {clash}")
    for package in await asyncio.to_thread(_implied, request):
        try:
            await add_to_host(request, [package], anyway=True)
        except RoostError as error:  # It may never come to the import, and if it does, that fails by itself.
            log.warning(f"not installed, although used: {package}", error=str(error))


def _implied(request: BuildRequest) -> list[str]:
    code = b"\n".join(code_of(request.source).values())
    wanted = {
        "quart": re.search(rb"register_web_api|astrbot\.api\.web", code)
        or (request.folder / "pages").is_dir(),
        "playwright": re.search(rb"\.html_render\b|\.text_to_image\(|html_renderer", code)
        and find_chromium(),
    }
    missing = [name for name, is_wanted in wanted.items() if is_wanted and not find_spec(name)]
    return sorted({*shipped_packages(request.source, SHIPPED), *missing})
