"""What a plugin takes for granted on KiraAI: its version, and the packages that come with it."""

from __future__ import annotations

from core.base.logs import log
from core.formats.contract import BuildRequest, LoadError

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


def check_core_version(request: BuildRequest) -> None:
    """Raises LoadError."""
    if not (wanted := request.manifest.fields.get("core_version")):
        return
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    where = request.folder / "manifest.json"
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
