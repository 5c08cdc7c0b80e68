from __future__ import annotations

import asyncio
from time import monotonic

from core.base.logs import log
from core.config.warnings import id_warnings, rule_warnings, table_warnings
from core.formats import Candidate
from core.host import Host
from core.loader.declaration import assume_secrets
from core.loader.discovery import Discovery
from core.loader.supervisor import Supervisor
from core.runtime.scope import Scope
from core.runtime.tasks import cancel
from core.runtime.watchdog import Watchdog

GRACE = 1.0
"""Seconds for which a file may be missing, as it is while some editors save, before that counts."""
GRACE_FOR_ALL = 0.4
"""The same for a whole plugin, which may be about to be copied anew."""


class Loader:
    def __init__(self, host: Host, watchdog: Watchdog) -> None:
        self._host = host
        self._watchdog = watchdog
        self._has_started = False
        self._discovery = Discovery(host.home, fetched=self.rescan)
        self.folder = self._discovery.folder
        self.supervisors: dict[str, Supervisor] = {}
        self._missing_since: dict[str, float] = {}
        self._warned: set[str] = set()
        self._warned_at: object = None
        self._scanning = asyncio.Lock()

    async def start(self) -> None:
        """Returns when every plugin that needs no install is live, has failed, or is slow to initialize."""
        self.folder.mkdir(parents=True, exist_ok=True)
        found = await asyncio.to_thread(self._discovery.scan, self._host.config)
        for bundled in (True, False):  # Others may use the bundled ones as they start.
            for plugin_id, candidate in found.items():
                if candidate.source.bundled is bundled:
                    self._update(plugin_id, candidate)
            if not bundled:
                self._assume_secrets()
            for supervisor in list(self.supervisors.values()):
                await supervisor.unblocked.wait()
        self._has_started = True
        self._log_warnings()
        await self._host.plugins.bus.emit("loaded")

    async def stop(self) -> None:
        await cancel(*(supervisor.task for supervisor in self.supervisors.values() if supervisor.task))
        if self._has_started:
            self._has_started = False
            limit = self._host.config.limits.drain_timeout
            await asyncio.wait(
                [shutdown := self._host.tasks.spawn(self._host.plugins.bus.emit("shutdown"))], timeout=limit
            )
            await cancel(shutdown)
        await asyncio.gather(*(supervisor.unload() for supervisor in self.supervisors.values()))

    async def rescan(self, *, wait_for_saves: bool = True) -> bool:
        """Start to bring the plugins in line with their files. True means: look again soon."""
        async with self._scanning:
            found = await asyncio.to_thread(self._discovery.scan, self._host.config)
            missing = {
                key
                for key, supervisor in self.supervisors.items()
                if _has_lost_files(supervisor.wanted, found.get(key))
            }
            self._missing_since = {key: self._missing_since.get(key, monotonic()) for key in missing}
            awaited = {key for key in missing if wait_for_saves and self._may_return(key, found)}
            for plugin_id in {**self.supervisors, **found}:
                if plugin_id not in awaited:
                    self._update(plugin_id, found.get(plugin_id))
            self._assume_secrets()
            self._log_warnings()
            return bool(missing)

    def warnings(self) -> list[str]:
        """What in config.toml names no plugin, tool or command."""
        config, plugins = self._host.config, self._host.plugins
        found = [supervisor.wanted for supervisor in self.supervisors.values() if supervisor.wanted]
        ids = [each.manifest.plugin_id for each in found]
        warnings = table_warnings(config, [*ids, *(alias for each in found for alias in each.aliases)])
        if plugins.loading:
            return warnings
        live = plugins.registry.live
        listed = {name for each in live.distinct_commands for name in (*each.item.names, *each.item.groups)}
        names = {"tool": live.tools.keys(), "command": live.command_names | listed, "plugin": set(ids)}
        return warnings + rule_warnings(config, names)

    async def prune_environments(self) -> None:
        """Call it once, after `start`: loading is what marks an environment as in use."""
        await self._host.plugins.settled()
        if await asyncio.to_thread((home := self._host.home).joinpath("data/envs").is_dir):
            from core.workers.environments import remove_unused_environments

            await asyncio.to_thread(remove_unused_environments, home)

    def _started(self, scope: Scope) -> None:
        if self._has_started:
            self._host.tasks.spawn(self._host.plugins.bus.emit("loaded", only=scope))

    def _may_return(self, plugin_id: str, found: dict[str, Candidate]) -> bool:
        """Whether to wait for its missing files. Not after a rename, or its hooks would run twice."""
        wanted = self.supervisors[plugin_id].wanted
        arrived = [each.source.files for key, each in found.items() if key not in self.supervisors]
        if wanted and wanted.source.files in arrived:
            return False
        return monotonic() - self._missing_since[plugin_id] < (GRACE if plugin_id in found else GRACE_FOR_ALL)

    def _assume_secrets(self) -> None:
        plugins = [each.declaration for each in self.supervisors.values() if each.wanted]
        assume_secrets(self._host.secrets, self._host.config, plugins)

    def _log_warnings(self) -> None:
        host = self._host
        state = (host.config, host.plugins.registry.live, bool(host.plugins.loading), len(self.supervisors))
        if state != self._warned_at:
            warnings = [*id_warnings(host.config), *self.warnings()]
            for warning in warnings:
                if warning not in self._warned:
                    log.warning(warning)
            # Rules go unchecked while a plugin loads, and must not be reported anew after each reload.
            self._warned = {*warnings, *(self._warned if host.plugins.loading else ())}
            self._warned_at = state

    def _update(self, plugin_id: str, candidate: Candidate | None) -> None:
        supervisor = self.supervisors.get(plugin_id)
        if supervisor is None:
            supervisor = self.supervisors[plugin_id] = Supervisor(
                plugin_id, self._host, self._watchdog, self._started
            )
        if candidate != supervisor.wanted:
            supervisor.want(candidate)
        elif candidate is None and supervisor.task is None:
            del self.supervisors[plugin_id]


def _has_lost_files(before: Candidate | None, now: Candidate | None) -> bool:
    return before is not None and (now is None or not now.source.files.keys() >= before.source.files.keys())
