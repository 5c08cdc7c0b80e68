"""A plugin that is not bundled: its packages, and whether it runs in the bot's process or in a worker."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.catalog import entry_file
from core.formats.compat.needs import check_version, shipped_packages
from core.formats.contract import Build, BuildRequest, LoadError
from core.formats.importing import Package, closing_on_failure
from core.formats.kira.aliases import install_aliases
from core.formats.kira.files import saved_settings
from core.formats.kira.needs import KIRAAI_VERSION, SHIPPED
from core.formats.native.entry import plugin_class_in
from core.formats.requirements import requirements_of, used_packages, without_standard_library


async def build_plugin(request: BuildRequest) -> Build:
    check_version(request, "manifest.json", "core_version", KIRAAI_VERSION)
    settings = await asyncio.to_thread(saved_settings, request.home, request.plugin_id)
    return replace(await _build(request), settings=settings)


async def _build(request: BuildRequest) -> Build:
    isolation = request.manifest.fields.get("isolation", "none")
    if isolation not in ("none", "process"):
        raise LoadError(f'{request.folder / "manifest.json"}: "isolation" is either "none" or "process".')
    requirements = without_standard_library(requirements_of(request))
    clash = await _add_to_host(request, requirements) if isolation == "none" else None
    undeclared = await asyncio.to_thread(shipped_packages, request.source, SHIPPED)
    if clash or isolation == "process":
        from core.formats.native.isolated import build_isolated

        return await build_isolated(request, [*requirements, *undeclared], clash)
    try:
        problem = await _add_to_host(request, undeclared)
    except RoostError as error:
        problem = str(error)
    if problem:  # It may never come to the import, and if it does, that fails by itself.
        log.warning(f"not installed, although imported: {', '.join(undeclared)}", error=problem)
    return await _build_in_process(request)


async def _add_to_host(request: BuildRequest, requirements: list[str]) -> str | None:
    if not requirements:
        return None
    from core.formats.packages import add_to_host

    return await add_to_host(request, requirements)


async def _build_in_process(request: BuildRequest) -> Build:
    install_aliases()
    uses = await asyncio.to_thread(used_packages, request.source)
    package = Package(request.source)
    with closing_on_failure(package, request.plugin_id):
        module = await package.load(entry_file(request.source), uses)
        return Build(plugin_class_in(module), package.close)
