"""Installing a plugin's requirements, and the packages that it takes for granted on AstrBot."""

from __future__ import annotations

import asyncio
import re
from importlib.util import find_spec

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.astrbot.api.rendering import find_chromium
from core.formats.compat.needs import shipped_packages
from core.formats.contract import BuildRequest
from core.formats.packages import add_to_host
from core.formats.requirements import requirements_of, without_standard_library
from core.formats.scanning import code_of

_MODULES = """aiocqhttp aiodocker aiofiles anthropic apscheduler botpy bs4 certifi Crypto cryptography
    dashscope dateutil deprecated docx faiss fastapi filelock httpx hypercorn jieba jwt loguru lxml numpy
    openai openpyxl pandas pydub pyotp pytz qrcode quart rank_bm25 reportlab requests sqlalchemy sqlmodel
    starlette tenacity tqdm tzlocal uvicorn websockets werkzeug xlrd"""
SHIPPED = set(_MODULES.split())
"""The only modules that are installed because a plugin imports them."""


async def install_packages(request: BuildRequest) -> None:
    """No worker can run it, so where versions clash it gets the one that is there. Raises InstallError."""
    listed = without_standard_library(requirements_of(request))
    listed = [line for line in listed if not re.match(r"astrbot(?![\w-])", line, re.I)]
    if listed and (clash := await add_to_host(request, listed, anyway=True)):
        log.warning(f"the plugin runs with another version of a package than it asks for: {clash}")
    # One at a time, so that one's failure spares the rest.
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
