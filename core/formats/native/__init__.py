"""Roost's own plugins, which are also KiraAI's: a folder with a `BasePlugin` subclass in main.py."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from core.formats.contract import Build, Format, LoadError, Manifest, Order
from core.formats.importing import Package
from core.formats.kira import install_aliases
from core.formats.native.manifest import read_manifest
from core.formats.source import Source
from core.plugin import BasePlugin

ENTRY_FILES = ("main.py", "plugin.py", "__init__.py")


class NativeFormat(Format):
    name = "native"

    def claims(self, source: Source) -> bool:
        return source.bundled or any(name in source.files for name in ENTRY_FILES)

    def describe(self, source: Source) -> Manifest:
        return read_manifest(source)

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
