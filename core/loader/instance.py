"""One run of one version of a plugin, from its construction to the end of all that it started."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from core.base.awaiting import awaited
from core.base.logs import log
from core.config.root import Limits
from core.formats import Build, Candidate
from core.formats.kira.context import ContextWithKira
from core.host import Host
from core.host.schedule import Schedule
from core.loader.binding import bind
from core.loader.settings import PluginSettings
from core.plugin import BasePlugin
from core.plugin.marks import HookMark, JobMark, marked_methods, marks_of
from core.runtime.guard import PluginError
from core.runtime.scope import Handler, Scope
from core.runtime.tasks import cancel


async def run_in_own_task(
    host: Host, scope: Scope, name: str, work: Callable[[], Awaitable[Any]], timeout: float
) -> Any:
    """A guarded call that is left behind if it will not end. Raises PluginError, which is not yet logged."""
    handler = Handler(scope, name, work, timeout=timeout, caller_logs=True)
    outcome: list[Any] = []

    async def run() -> None:
        try:
            outcome.append(await host.plugins.guard.run(handler))
        except PluginError as failure:
            outcome.append(failure)

    task = host.tasks.spawn(run())
    try:
        await asyncio.wait([task], timeout=min(timeout + 1, 2**30))
    finally:
        await cancel(task, timeout=0.2)
    if not outcome:
        raise PluginError(handler, f"{name} did not end within {timeout:g} s", "", None)
    if isinstance(outcome[0], PluginError):
        raise outcome[0]
    return outcome[0]


@dataclass(eq=False, repr=False)
class Version:
    """A plugin's code and settings, checked and ready to be started any number of times."""

    candidate: Candidate
    build: Build
    settings: PluginSettings
    scope: Scope
    """Owns what the code started as it was imported."""

    async def close(self) -> None:
        await self.scope.close()
        self.build.close()


class Instance:
    def __init__(self, host: Host, version: Version, scope: Scope) -> None:
        self._host = host
        self.version = version
        self.scope = scope
        self._schedule = Schedule(host, scope)
        self.plugin_id = self.scope.plugin_id
        self.folder = version.candidate.source.folder
        self.texts = version.build.plugin_class.texts
        self.plugin: BasePlugin | None = None
        self.start_seconds = 0.0

    async def start(self, replaced: Instance | None = None) -> None:
        """Raises PluginError, with nothing of the attempt left running."""
        began, timeout = monotonic(), self._limits.start_timeout
        if replaced and any(isinstance(handler.mark, HookMark) for handler in replaced.scope.handlers):
            # Every chat that comes to one of its hooks waits meanwhile.
            timeout = min(timeout, self._limits.reload_timeout + 2 * round(replaced.start_seconds))
        try:
            await run_in_own_task(self._host, self.scope, "initialize", self._initialize, timeout)
            self.start_seconds = monotonic() - began
        except BaseException:
            await self.stop()  # It may have bound a port before it failed.
            raise

    async def stop(self) -> None:
        """Take no new calls, finish the running ones, terminate, and end whatever is left."""
        self.scope.is_open = False
        self.scope.closing.set()
        await self._host.plugins.guard.drain(self.scope)
        if plugin := self.plugin:
            self.plugin = None
            try:
                timeout = self._limits.drain_timeout
                await run_in_own_task(
                    self._host, self.scope, "terminate", lambda: awaited(plugin.terminate()), timeout
                )
            except PluginError as failure:
                log.error("terminate failed", plugin=self.plugin_id, error=str(failure), **failure.log_fields)
        await self.scope.close()

    def settings_in(self, sid: str | None) -> Any:
        return self.version.settings.in_chat(sid)

    def all_settings(self) -> list[Any]:
        return [self.version.settings.general, *self.version.settings.by_chat.values()]

    def attach(self, function: Callable[..., Any]) -> Callable[[], None]:
        if not marks_of(function):
            raise TypeError("attach() takes a function that is decorated with @on or @register")
        name = getattr(getattr(function, "func", function), "__name__", "handler")
        handlers = [bind(self._host, self.scope, name, function, mark) for mark in marks_of(function)]
        jobs = self._add(handlers)

        def detach() -> None:
            self.scope.handlers = [handler for handler in self.scope.handlers if handler not in handlers]
            self._host.plugins.registry.changed()
            for job in jobs:
                job.cancel()

        return detach

    @property
    def _limits(self) -> Limits:
        return self._host.config.limits

    async def _initialize(self) -> None:
        kind = self.version.build.plugin_class
        await self._schedule.load()
        context = ContextWithKira(self._host, self, self.scope, self._schedule)
        self.plugin = plugin = kind(context, self.version.settings.as_cfg())
        self.scope.plugin = plugin
        uses_init = kind.initialize is BasePlugin.initialize and hasattr(kind, "init")
        await awaited(getattr(plugin, "init" if uses_init else "initialize")())
        self._add(self.scope.revise(handlers_of(self._host, plugin, self.scope)))

    def _add(self, handlers: list[Handler]) -> list[asyncio.Task[None]]:
        self.scope.handlers = [*self.scope.handlers, *handlers]
        self._host.plugins.registry.changed()
        return [self._schedule.add_job(h, h.mark) for h in handlers if isinstance(h.mark, JobMark)]


def handlers_of(host: Host, plugin: object, scope: Scope) -> list[Handler]:
    return [
        bind(host, scope, name, method, mark)
        for name, method, marks in marked_methods(plugin)
        for mark in marks
    ]
