"""What a plugin takes for granted on its own host: a version, and the packages that come with it."""

from __future__ import annotations

from importlib.util import find_spec

from core.base.logs import log
from core.formats.contract import BuildRequest, LoadError
from core.formats.requirements import PACKAGE_OF_MODULE, used_packages
from core.formats.scanning import own_modules
from core.formats.source import Source

_PACKAGES = {module: [package] for module, package in PACKAGE_OF_MODULE.items()} | {
    "bilibili_api": ["bilibili-api-python", "httpx"],
    "fastapi": ["fastapi", "python-multipart"],
    "sqlalchemy": ["sqlalchemy[asyncio]"],
    "tavily": ["tavily-python"],
}


def check_version(request: BuildRequest, file: str, key: str, version: str) -> None:
    """Raises LoadError if the range under `key` in the plugin's manifest leaves out `version`."""
    if not (wanted := request.manifest.fields.get(key)):
        return
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    where = request.folder / file
    try:
        fits = version in SpecifierSet(str(wanted))
    except InvalidSpecifier:
        log.warning(f'{where}: {key} is ignored, because "{wanted}" is no range such as ">=2.6".')
        return
    if not fits:
        raise LoadError(
            f'{where}: its {key} asks for "{wanted}", and Roost presents {version}.'
            " Use another release of the plugin, or remove that line to try this one."
        )


def shipped_packages(source: Source, shipped: set[str]) -> list[str]:
    """The packages to install for those of its host's `shipped` modules that the plugin imports."""
    used = (used_packages(source) - own_modules(source)) & shipped
    missing = [module for module in used if not find_spec(module)]
    return sorted({package for module in missing for package in _PACKAGES.get(module, [module])})
