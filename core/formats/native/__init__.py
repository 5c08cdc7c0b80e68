"""Roost's own plugins, which are also KiraAI's: a folder with a `BasePlugin` subclass in main.py."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.catalog import ENTRY_FILES, stray_plugins
from core.formats.contract import Build, Candidate, Finding, Format, LoadError, Manifest, Order
from core.formats.importing import Package
from core.formats.kira import install_aliases
from core.formats.kira.files import saved_settings
from core.formats.kira.needs import check_core_version, shipped_packages, without_standard_library
from core.formats.native.entry import plugin_class_in
from core.formats.native.manifest import read_manifest
from core.formats.requirements import advice_for, requirements_of
from core.formats.source import Source

WORKER_LIMITS = {"timeout", "memory_mb", "idle_timeout"}


class NativeFormat(Format):
    name = "native"

    def __init__(self) -> None:
        self._ids: dict[Path, str] = {}
        self._installing = asyncio.Lock()

    def find(self, source: Source) -> list[Candidate]:
        if source.loose:
            return [self._stray(source.folder / name) for name in stray_plugins(source)]
        manifest = read_manifest(source)
        if "manifest.json" in source.files and not manifest.fields:
            # A plugin keeps its id through a fault, so that its last good version goes on serving.
            manifest.plugin_id = self._ids.get(source.folder, manifest.plugin_id)
        self._ids[source.folder] = manifest.plugin_id
        return [Candidate(source.only(lambda name: name.endswith((".py", ".json", ".txt"))), manifest, self)]

    def _stray(self, file: Path) -> Candidate:
        error = f"{file} needs a folder of its own. Move it to {file.with_suffix('') / 'main.py'}."
        return Candidate(Source(file.parent, {}), Manifest(file.name), self, error)

    async def build(self, order: Order) -> Build:
        source = order.source
        if source.bundled:
            return _build_bundled(order)
        check_core_version(order)
        settings = await asyncio.to_thread(saved_settings, order.home, order.manifest.plugin_id)
        return replace(await self._build_dropped(order), settings=settings)

    async def check(self, order: Order) -> list[Finding]:
        from core.formats.kira.checking import findings_in

        return await asyncio.to_thread(findings_in, order.source)

    async def _build_dropped(self, order: Order) -> Build:
        source = order.source
        entry = next(name for name in ENTRY_FILES if name in source.files)
        isolation = order.manifest.fields.get("isolation", "none")
        if isolation not in ("none", "process"):
            raise LoadError(f'{source.folder / "manifest.json"}: "isolation" is either "none" or "process".')
        requirements, clash = without_standard_library(requirements_of(order)), None
        if requirements and isolation == "none":
            clash = await self._add_to_host(order, requirements)
        undeclared = await asyncio.to_thread(shipped_packages, source)
        if clash or isolation == "process":
            from core.formats.native.isolated import build_isolated

            return await build_isolated(order, entry, [*requirements, *undeclared], clash)
        try:
            problem = await self._add_to_host(order, undeclared) if undeclared else None
        except RoostError as error:
            problem = str(error)
        if problem:  # It may never come to the import, and if it does, that fails by itself.
            log.warning(f"not installed, although imported: {', '.join(undeclared)}", error=problem)
        return await _build_in_process(order, entry)

    async def _add_to_host(self, order: Order, requirements: list[str]) -> str | None:
        from core.formats.native.packages import add_to_host

        return await add_to_host(order, requirements, self._installing)


def _build_bundled(order: Order) -> Build:
    """It has no worker, so a worker's limit can only mean its own setting of that name."""
    plugin_class = plugin_class_in(import_module(f"core.builtin.{order.source.folder.name}.main"))
    limits = order.entry.model_dump(include=WORKER_LIMITS, exclude_unset=True)
    declared = getattr(getattr(plugin_class, "Settings", None), "model_fields", ())
    for key in [key for key in limits if key not in declared]:
        del limits[key]
        log.warning(f"plugins.{order.manifest.plugin_id}.{key} has no effect: this plugin has no worker.")
    return Build(plugin_class, settings=limits)


async def _build_in_process(order: Order, entry: str) -> Build:
    install_aliases()
    package = Package(order.source)
    try:
        return Build(plugin_class_in(await package.load(entry)), package.close)
    except BaseException as error:
        package.close()
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            error.msg += advice_for(order.manifest.plugin_id, error.name)
        raise
