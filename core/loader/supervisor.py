"""Keeps one plugin running, in its newest version that works."""

from __future__ import annotations

import asyncio
import gc
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.base.backoff import backoff
from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.logs import log
from core.base.secrets import Declared
from core.config import Config
from core.formats import BuildRequest, Candidate, LoadError
from core.host import Host
from core.loader.declaration import Declaration
from core.loader.info import with_instance, with_manifest
from core.loader.instance import Instance, Version, handlers_of, run_in_own_task
from core.loader.settings import model_of
from core.loader.slow_start import stop_waiting_if_slow
from core.plugin import PluginInfo
from core.plugin.api import PluginState
from core.runtime.guard import PluginError
from core.runtime.scope import Scope
from core.runtime.watchdog import Watchdog

ALERT_DELAY = 1.0
"""A folder that is half copied or half saved fails for a moment. The admins hear only of what lasts."""
LONGEST_RETRY_PAUSE = 300


class Supervisor:
    def __init__(
        self, plugin_id: str, host: Host, watchdog: Watchdog, started: Callable[[Scope], None]
    ) -> None:
        self.plugin_id = plugin_id
        self.wanted: Candidate | None = None
        self.instance: Instance | None = None
        self.error: str | None = None
        self.progress = ""
        self.task: asyncio.Task[None] | None = None
        self.unblocked = asyncio.Event()
        """Set when the wanted version is live, has failed, or is taking long."""
        self._host = host
        self._watchdog = watchdog
        self._started = started
        self._alerting: asyncio.Task[None] | None = None
        self._outdated = asyncio.Event()
        self._retries = 0
        self._declaration: Declaration | None = None

    def want(self, candidate: Candidate | None) -> None:
        """Move to this version, or unload for None, in the background."""
        self.wanted, self._retries = candidate, 0
        self._outdated.set()
        if self.task is None:
            self.unblocked.clear()
            self.task = self._host.tasks.spawn(self._catch_up())
            self._host.plugins.loading.add(self.task)
            self.task.add_done_callback(self._host.plugins.loading.discard)
        self._update_installed()

    def reload(self) -> None:
        self.want(self.wanted)

    @property
    def candidate(self) -> Candidate:
        """The version that is wanted, or else the one that is being unloaded."""
        candidate = self.wanted or (self.instance and self.instance.version.candidate)
        assert candidate
        return candidate

    @property
    def plugin(self) -> Any | None:
        return self.instance and self.instance.plugin

    @property
    def is_enabled(self) -> bool:
        return self.candidate.enabled

    @property
    def is_loading(self) -> bool:
        return self.task is not None

    @property
    def folder(self) -> Path | None:
        source = self.candidate.source
        return source.folder if source.files and not source.loose else None

    @property
    def manifest(self) -> Json:
        return dict(self.candidate.manifest.fields)

    @property
    def declaration(self) -> Declaration:
        known, wanted = self._declaration, self.candidate
        # What an import revealed is valid until its files change or it is switched on or off.
        if not known or known.candidate.source != wanted.source or known.candidate.enabled != wanted.enabled:
            known = self._declaration = Declaration(wanted)
        known.candidate = wanted
        return known

    @property
    def declared_secrets(self) -> Declared:
        return self.declaration.secrets

    def settings(self) -> Json:
        return self.instance.version.settings.as_cfg() if self.instance else {}

    def settings_schema(self, language: str) -> Json:
        return self.declaration.schema(language, self._host.secrets)

    def check_settings(self, config: Config) -> None:
        """Only if they change, so that a mistake in them does not stand in the way of another edit."""
        given, by_chat = _settings_in(config, self.plugin_id)
        if (given, by_chat) != _settings_in(self._host.config, self.plugin_id):
            self.declaration.check(given, config)

    def info(self) -> PluginInfo:
        state: PluginState = (
            "running" if self.instance else "loading" if self.task else "failed" if self.error else "disabled"
        )
        info = PluginInfo(self.plugin_id, state, self.error, progress=self.progress)
        if self.instance:
            return with_instance(info, self.instance, self._host.secrets)
        return with_manifest(info, self.candidate)

    async def unload(self) -> None:
        self.error = None
        if old := self.instance:
            await old.stop()
            self._publish(None)
            await old.version.close()

    async def _catch_up(self) -> None:
        try:
            while self._outdated.is_set():
                self._outdated.clear()
                if self._alerting:
                    self._alerting.cancel()
                replaces_one = self.instance is not None
                await self._apply(self.wanted)
                if replaces_one:
                    gc.collect()  # Modules are cycles, and a quiet bot might keep the old ones for days.
        finally:
            self.task, self.progress = None, ""
            self.unblocked.set()

    async def _apply(self, candidate: Candidate | None) -> None:
        was_running = self.instance is not None
        if candidate is None or not candidate.enabled:
            await self.unload()
            if was_running:
                self._announce("unloaded")
            return
        try:
            await self._swap(await self._prepare(candidate))
        except RoostError as error:
            self.error = self._host.secrets.redact(str(error))
            serving = self.instance is not None
            self._log_failure("plugin did not load", error, old_version_serves=serving)
            self._alerting = self._host.tasks.spawn(
                self._alert_and_retry(serving, candidate.manifest.retry_after)
            )
        else:
            self.error = None
            self._announce("reloaded" if was_running else "loaded", quietly=candidate.source.bundled)

    async def _prepare(self, candidate: Candidate) -> Version:
        """Import and check the new version, while the old one serves."""
        if candidate.error or not (found := candidate.format):
            raise LoadError(candidate.error)
        host = self._host
        host.secrets.learn(candidate.entry.environment)  # Not all of it comes from config.toml.
        request = BuildRequest(
            host.home, candidate.source, candidate.manifest, candidate.entry, self._report_progress
        )
        scope = self._new_scope(candidate)

        async def prepare() -> Version:
            build = await found.build(request)
            try:
                if not candidate.source.bundled:
                    handlers_of(self._host, object.__new__(build.plugin_class), scope)
                self._declaration = Declaration(candidate, model_of(build.plugin_class), build.settings)
                settings = self._declaration.settings(candidate.entry.settings, host.config, host.secrets)
            except BaseException:
                build.close()
                raise
            return Version(candidate, build, settings, scope)

        try:
            version: Version = await run_in_own_task(host, scope, "import", prepare, math.inf)
        except BaseException:
            await scope.close()
            raise
        return version

    async def _swap(self, version: Version) -> None:
        """The old stops before the new starts, because plugins bind ports and open files."""
        old, serving = self.instance, None
        try:
            if old:
                await old.stop()
            try:
                serving = await self._start(version)
            except RoostError:
                if old:
                    serving = await self._start_again(old.version)
                raise
        finally:
            self._publish(serving)
            for unused in (version, old and old.version):
                if unused and not (serving and serving.version is unused):
                    await unused.close()
            if serving:
                self._started(serving.scope)

    async def _start(self, version: Version) -> Instance:
        instance = Instance(self._host, version, self._new_scope(version.candidate))

        async def end_if_outdated() -> None:
            """The edit that fixes a hanging `initialize()` should not have to wait for its time-out."""
            await asyncio.sleep(0)  # Let the call begin.
            await self._outdated.wait()
            await self._host.plugins.guard.drain(instance.scope)

        watching = self._host.tasks.spawn(end_if_outdated())
        waiting = self._host.tasks.spawn(
            stop_waiting_if_slow(self._host, version, self.instance, self.unblocked)
        )
        try:
            await instance.start(replaced=self.instance)
        finally:
            watching.cancel()
            waiting.cancel()
        return instance

    async def _start_again(self, version: Version) -> Instance | None:
        try:
            await (instance := Instance(self._host, version, self._new_scope(version.candidate))).start()
            return instance
        except RoostError as error:
            self._log_failure("the old version did not start again", error)
            return None  # The new version's error is the one to show.

    def _log_failure(self, what: str, error: RoostError, **fields: object) -> None:
        fields |= error.log_fields if isinstance(error, PluginError) else {}
        log.error(what, plugin=self.plugin_id, error=str(error), **fields)

    def _publish(self, instance: Instance | None) -> None:
        self.instance = instance
        self._host.plugins.registry.swap(self.plugin_id, instance.scope if instance else None)
        self._update_installed()

    def _update_installed(self) -> None:
        if self.wanted or self.instance:
            self._host.plugins.installed[self.plugin_id] = self
        else:
            self._host.plugins.installed.pop(self.plugin_id, None)

    def _new_scope(self, candidate: Candidate) -> Scope:
        source = candidate.source
        return Scope(candidate.manifest.plugin_id, source.folder, self._watchdog, bundled=source.bundled)

    def _report_progress(self, text: str) -> None:
        self.progress = text
        self.unblocked.set()
        log.info(text, plugin=self.plugin_id)
        self._host.platforms.announce(f"plugin {self.plugin_id}: {text}")

    def _announce(self, what: str, *, quietly: bool = False) -> None:
        (log.debug if quietly else log.info)(f"plugin {what}", plugin=self.plugin_id)
        if not quietly:
            self._host.platforms.announce(f"plugin {self.plugin_id} {what}")

    async def _alert_and_retry(self, serving: bool, retry_after: float | None) -> None:
        host, retries = self._host, self._retries
        if not retries:
            await host.clock.sleep(ALERT_DELAY)
            key = "alert_reload_failed" if serving else "alert_plugin_failed"
            host.chats.alert(host.config.text(key, plugin=self.plugin_id, error=self.error))
        if retry_after and not serving:
            await host.clock.sleep(backoff(retries, retry_after, LONGEST_RETRY_PAUSE))
            self.want(self.wanted)
            self._retries = retries + 1


def _settings_in(config: Config, plugin_id: str) -> tuple[Json, Json]:
    table = config.plugins.get(plugin_id)
    return table.settings if table else {}, config.chat_overrides(plugin_id)
