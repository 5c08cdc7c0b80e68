"""Checking and changing the configuration."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from core.config import Config
from core.config.live import LiveConfig
from core.config.references import escaped
from core.host.platforms import PlatformManager
from core.host.plugins import Plugins
from core.provider.models import Models
from core.runtime.lifecycle import Lifecycle


class Rescans:
    """Requests to look at the home's files, for the watcher."""

    def __init__(self) -> None:
        self.wanted = asyncio.Event()
        self.waiters: list[asyncio.Future[None]] = []

    def request(self) -> asyncio.Future[None]:
        """The result is done once a rescan that began after this call has ended."""
        self.waiters.append(done := asyncio.get_running_loop().create_future())
        self.wanted.set()
        return done

    def release(self, waiters: list[asyncio.Future[None]]) -> None:
        for waiter in waiters:
            self.waiters.remove(waiter)
            if not waiter.done():
                waiter.set_result(None)


@dataclass(eq=False, repr=False)
class Settings:
    _home: Path
    _lifecycle: Lifecycle
    _models: Models
    _platforms: PlatformManager
    _plugins: Plugins
    rescans: Rescans
    config: LiveConfig
    writing: asyncio.Lock

    async def check(self, config: Config) -> None:
        """Raises ConfigError for one that could not be applied."""
        await self._platforms.plan(config)
        self._models.validate(config)
        for plugin in self._plugins.installed.values():
            plugin.check_settings(config)

    async def edit(self, changes: Mapping[tuple[str, ...], object]) -> None:
        """Write new values, by their path of keys, to config.toml. None removes a key.

        `${NAME}` stays text: it may come from a chat, and as a reference it would give out a secret.
        """
        from core.config.editing import edit_config

        literal = {path: escaped(value) for path, value in changes.items()}
        async with self.writing:
            await asyncio.to_thread(edit_config, self._home, literal)
        await self.apply_files()

    async def apply_files(self) -> None:
        """Bring the bot in line with its files now. While it is starting, that happens afterwards."""
        if self._lifecycle.ready.is_set() and not self._lifecycle.stop_requested.is_set():
            await self.rescans.request()
