"""Starting, replacing and stopping adapters."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from core.adapter import Adapter
from core.adapter.contract import AdapterPlan
from core.config import Config
from core.pipeline.recovery import Recovery
from core.platforms import Platform, Platforms
from core.runtime.access import Access
from core.runtime.lifecycle import Lifecycle
from core.runtime.routes import Routes
from core.runtime.tasks import Tasks


class AdapterTypes(Protocol):
    async def plan(self, name: str, table: Mapping[str, object]) -> AdapterPlan:
        """The class and the checked settings of one [adapters.NAME]. Raises ConfigError."""


@dataclass(eq=False, repr=False)
class PlatformManager:
    _tasks: Tasks
    _lifecycle: Lifecycle
    _access: Access
    _routes: Routes
    _types: AdapterTypes
    _recovery: Recovery
    _new_platform: Callable[[Routes, str, AdapterPlan], Platform]
    running: Platforms

    def __post_init__(self) -> None:
        self._opened: dict[str, AdapterPlan] = {}
        self._changing = asyncio.Lock()

    async def plan(self, config: Config) -> dict[str, AdapterPlan]:
        """Those that are enabled. Raises ConfigError."""
        enabled = (
            (name, table) for name, table in config.adapters.items() if table.get("enabled") is not False
        )
        return {name: await self._types.plan(name, table) for name, table in enabled}

    async def apply(self, plans: dict[str, AdapterPlan]) -> None:
        """Replace the adapters whose settings have changed. New ones wait for `connect`."""
        async with self._changing:
            await self._replace(self._opened | plans)

    def connect(self) -> None:
        for platform in self.running.values():
            if platform.task is None and self.running.peers.holds(platform.name):
                platform.task = self._tasks.spawn(platform.connection.run())
                platform.task.add_done_callback(lambda _: self.running.changed.notify())

    async def disconnect(self, name: str) -> None:
        """Put a new adapter in its place, which waits for `connect`. None runs twice."""
        async with self._changing:
            if (old := self.running.get(name)) and old.task:
                await old.stop()
                self.running[name] = self._new_platform(self._routes, name, old.plan)
                self.running.changed.notify()

    async def open(self, name: str, plan: AdapterPlan) -> Adapter:
        """Start one that config.toml does not name, unless it runs. It does not keep the bot running."""
        if name not in self._opened:
            async with self._changing:
                await self._replace({name: plan} | {each.name: each.plan for each in self.running.values()})
                self._opened[name] = plan  # Only now: its recovery would replay a new message.
            await self._lifecycle.ready.wait()
            self.connect()
        return self.running[name].adapter

    async def check(self, name: str, table: Mapping[str, object]) -> str:
        """Try an adapter's settings, beside any that runs, and say what was found. Raises RoostError."""
        if table.get("enabled") is False:
            return "It is turned off."
        # With routes of its own, which no server serves.
        return await self._new_platform(Routes(), name, await self._types.plan(name, table)).check()

    async def all_ended(self) -> None:
        """Wait until every configured adapter has returned, as the console does at the end of its input."""
        while {p.connection.state for name, p in self.running.items() if name not in self._opened} != {
            "ended"
        }:
            await self.running.changed.next.wait()

    def announce(self, text: str) -> None:
        if self._lifecycle.ready.is_set():
            for platform in self.running.values():
                platform.adapter.announce(text)

    def update_menus(self) -> None:
        for platform in self.running.values():
            platform.update_menu()

    async def close(self) -> None:
        await asyncio.gather(*(platform.stop() for platform in self.running.values()))

    async def _replace(self, plans: dict[str, AdapterPlan]) -> None:
        for name, platform in list(self.running.items()):
            if name not in plans or not platform.adopt(plans[name]):
                del self.running[name]
                await platform.stop()
        for name, plan in plans.items():
            if name not in self.running:
                self.running[name] = self._new_platform(self._routes, name, plan)
        self._access.trusted_adapters = {name for name, p in self.running.items() if p.adapter.trusted}
        await self._recovery.recover()
        self.running.changed.notify()
