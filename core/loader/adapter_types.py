"""From an adapter's `type` to its class: one of ours, a folder in data/plugins, or an installed package."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from core.adapter import Adapter
from core.adapter.contract import AdapterPlan
from core.base.errors import describe
from core.base.extras import install_command
from core.base.text import suggestion
from core.config import validate
from core.config.validation import config_error
from core.formats import Source
from core.loader.discovery import ADAPTER_FILE, PLUGINS_FOLDER

ENTRY_POINTS = "roost.adapters"


class AdapterTypes:
    def __init__(self, home: Path, given: Mapping[str, type[Adapter]]) -> None:
        """`given` adds types, as tests do."""
        self._home = home
        self._given = given

    async def plan(self, name: str, table: Mapping[str, object]) -> AdapterPlan:
        """Raises ConfigError."""
        kind = self._given.get(str(table.get("type"))) or await adapter_class(
            self._home, name, table.get("type")
        )
        return kind, validate(kind.Settings, table, "adapters", name)


def bundled_types() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module("adapters").__path__)]


async def adapter_class(home: Path, name: str, kind: object) -> type[Adapter]:
    """Raises ConfigError, about the `type` of [adapters.NAME]."""
    where = ["adapters", name, "type"]
    try:
        found = await _import(home, kind) if isinstance(kind, str) else None
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and kind in bundled_types():
            advice = f"Install it with `{install_command(str(kind))}`."
            raise config_error(where, f"{kind} needs the package {error.name}. {advice}") from None
        raise config_error(where, f"the adapter {kind} cannot be imported: {describe(error)}") from None
    if found is None:
        known = bundled_types()
        raise config_error(where, f"expected one of: {', '.join(known)}.{suggestion(str(kind or ''), known)}")
    values = [found] if isinstance(found, type) else vars(found).values()
    kinds = [
        v for v in values if isinstance(v, type) and issubclass(v, Adapter) and not inspect.isabstract(v)
    ]
    if kinds:
        # An adapter that extends another imports that one too.
        return max(kinds, key=lambda each: len(each.__mro__))
    raise config_error(where, f"{kind} defines no complete subclass of core.adapter.Adapter.")


async def _import(home: Path, kind: str) -> Any:
    if kind in bundled_types():
        return import_module(f"adapters.{kind}")
    if (folder := home / PLUGINS_FOLDER / kind).joinpath(ADAPTER_FILE).is_file():
        from core.formats.importing import Package

        return await Package(Source.read(folder)).load(ADAPTER_FILE)
    from importlib.metadata import entry_points

    return next((point.load() for point in entry_points(group=ENTRY_POINTS, name=kind)), None)
