"""Roost's own plugins, which are also KiraAI's: a folder with a `BasePlugin` subclass in main.py."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType

from core.formats.catalog import ENTRY_FILES
from core.formats.contract import Build, Candidate, Format, LoadError, Order
from core.formats.importing import Package
from core.formats.kira import install_aliases
from core.formats.native.manifest import read_manifest
from core.formats.source import Source
from core.plugin import BasePlugin


class NativeFormat(Format):
    name = "native"

    def __init__(self) -> None:
        self._ids: dict[Path, str] = {}

    def find(self, source: Source) -> list[Candidate]:
        manifest = read_manifest(source)
        if "manifest.json" in source.files and not manifest.fields:
            # A plugin keeps its id through a fault, so that its last good version goes on serving.
            manifest.plugin_id = self._ids.get(source.folder, manifest.plugin_id)
        self._ids[source.folder] = manifest.plugin_id
        return [Candidate(source.only(lambda name: name.endswith((".py", ".json", ".txt"))), manifest, self)]

    async def build(self, order: Order) -> Build:
        source = order.source
        if source.bundled:
            return Build(plugin_class_in(import_module(f"core.builtin.{source.folder.name}.main")))
        install_aliases()
        package = Package(source)
        try:
            module = await package.load(next(name for name in ENTRY_FILES if name in source.files))
            return Build(plugin_class_in(module), package.close)
        except BaseException:
            package.close()
            raise


def plugin_class_in(module: ModuleType) -> type[BasePlugin]:
    """The first by name, passing over those that are only the base of another."""
    found = [
        value
        for _, value in sorted(vars(module).items())
        if isinstance(value, type) and issubclass(value, BasePlugin) and value is not BasePlugin
    ]
    for candidate in found:
        if not any(other is not candidate and issubclass(other, candidate) for other in found):
            return candidate
    raise LoadError(f"{module.__file__} defines no plugin. Add a subclass of core.plugin.BasePlugin.")
