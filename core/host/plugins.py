"""The plugins, their handlers, and calling into them."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.logs import log
from core.base.secrets import Declared
from core.bus import Bus
from core.chat import ChatEvent, MessageEvent
from core.config import Config
from core.plugin import CommandInfo, PluginInfo
from core.runtime.access import Access
from core.runtime.guard import Guard, PluginError
from core.runtime.registry import Registry
from core.tools.command_line import find_command

if TYPE_CHECKING:
    from core.host.installing import Installer


class Installed(Protocol):
    """A plugin that the loader has found, whether or not it runs."""

    @property
    def plugin(self) -> Any | None: ...
    @property
    def is_enabled(self) -> bool: ...
    @property
    def is_loading(self) -> bool:
        """Whether a version is on its way, be it while the old one serves."""

    @property
    def folder(self) -> Path | None:
        """None for one that has no folder of its own, such as an MCP server."""

    @property
    def manifest(self) -> Json: ...
    @property
    def declared_secrets(self) -> Declared: ...

    def info(self) -> PluginInfo: ...
    def settings(self) -> Json: ...
    def settings_schema(self, language: str) -> Json: ...
    def check_settings(self, config: Config) -> None:
        """Raises ConfigError if its settings would change to ones that it refuses."""

    def reload(self) -> None:
        """Start a fresh version although nothing has changed."""


@dataclass(eq=False, repr=False)
class Plugins:
    _config: Callable[[], Config]
    registry: Registry
    guard: Guard
    bus: Bus
    _access: Access
    _installer: Callable[[], Installer]
    installed: dict[str, Installed] = field(default_factory=dict)
    loading: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def installer(self) -> Installer:
        return self._installer()

    def infos(self) -> list[PluginInfo]:
        return [each.info() for each in self.installed.values()]

    def names(self) -> dict[str, list[str]]:
        """All that a rule can name, by kind."""
        live, ids = self.registry.live, sorted(self.installed)
        return {"tool": sorted(live.tools), "command": sorted(live.command_names), "plugin": ids}

    def clashes(self) -> list[Json]:
        """The names of tools and commands that several running plugins have, and whose is `used`."""
        live, hidden = self.registry.live, defaultdict[tuple[str, str, str], list[str]](list)
        for info in self.infos():
            for kind, names, table in (
                ("tool", info.tools, live.tools),
                ("command", info.commands, live.commands),
            ):
                for name in names:
                    if name in table and (used := table[name].scope.plugin_id) != info.plugin_id:
                        hidden[kind, name, used].append(info.plugin_id)
        return [
            {"kind": kind, "name": name, "used": used, "hidden": ids}
            for (kind, name, used), ids in hidden.items()
        ]

    def instance(self, plugin_id: str) -> Any | None:
        return found.plugin if (found := self.installed.get(plugin_id)) else None

    def commands(self, event: ChatEvent | None = None) -> list[CommandInfo]:
        language = self._config().bot.language
        return [
            handler.item.info(handler.scope.plugin_id, language)
            for handler in self.registry.live.distinct_commands
            if event is None or self._access.permits(event, handler)
        ]

    def command_in(self, event: MessageEvent) -> str | None:
        prefix = self._config().for_chat(event.session.sid).command_prefix
        line = find_command(event.message, prefix, self.registry.live.command_names)
        return line.name if line else None

    def offers(self, service: str) -> bool:
        return service in self.registry.live.services

    async def call(self, service: str, /, *args: Any, **kwargs: Any) -> Any:
        if (handler := await self.registry.find("services", service)) is None:
            raise RoostError(f'No plugin that is running offers the service "{service}".')
        try:
            return await self.guard.run(handler, *args, **kwargs)
        except PluginError as failure:
            if isinstance(failure.cause, RoostError):
                raise failure.cause from None
            log.error(f"{service} failed", error=str(failure), **failure.log_fields)
            raise

    async def settled(self) -> None:
        """Wait until no plugin is being loaded."""
        while self.loading:
            await asyncio.wait(self.loading)
