"""The scheduler: a running plugin's jobs, and its timers, which outlast restarts."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from core.base.owner import current_owner
from core.chat import Session
from core.host.host import Host
from core.plugin.marks import HookMark, JobMark
from core.plugin.timers import Timer, next_cron_time
from core.runtime.guard import PluginError
from core.runtime.scope import Handler, Scope

LONGEST_SLEEP = 30
"""The clock is read again this often, in case it was set or the machine was suspended."""
SMALL_JUMP = 3 * 3600
"""As in cron, a clock that is set back by less repeats no time. After more, the new time counts."""
NAMESPACE = "\ntimers"
"""Added to a plugin's id to keep its timers apart from its own values."""


class Schedule:
    """Each job and timer has a task, which the plugin's scope owns. Times that are missed count as one."""

    def __init__(self, host: Host, scope: Scope) -> None:
        self._host = host
        self._scope = scope
        self._namespace = scope.plugin_id + NAMESPACE
        self._stored = host.store.values_of(self._namespace)
        self._timers: dict[str, Timer] = {}
        self._by_chat: dict[str, dict[str, Timer]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._firing: list[str] = []
        scope.reload_timers = self._reload

    async def load(self) -> None:
        if self._host.lifecycle.ready.is_set():  # The plugin's last version may have just fired one.
            await self._host.store.flush()
        for key, fields in (await self._stored.items()).items():
            self._start(Timer(key, **fields))

    def timers(self, sid: str | Session | None = None) -> list[Timer]:
        return list((self._timers if sid is None else self._by_chat.get(str(sid), {})).values())

    async def add(self, timer: Timer) -> None:
        if timer.cron:
            self._next_time(timer.cron, timer.timezone, timer.due)  # Raises for a wrong line or zone.
        transaction = self._host.store.transaction()
        transaction.set_value(self._namespace, timer.key, _fields(timer))
        self._start(timer)  # At once, or the one that it replaces could fire and then delete this one's row.
        await transaction.commit()

    async def remove(self, key: str) -> None:
        self._forget(key)
        await self._stored.delete(key)

    def add_job(self, handler: Handler, mark: JobMark) -> asyncio.Task[None]:
        return self._spawn(self._run_job(handler, mark))

    async def _reload(self, keys: set[str] | None) -> None:
        """Another process has changed these, or any. What this one changes meanwhile is newer, and stays."""
        before = dict(self._timers) if keys is None else {key: self._timers.get(key) for key in keys}
        firing = set(self._firing)
        await self._host.store.flush()
        stored = await self._stored.items() if keys is None else {k: await self._stored.get(k) for k in keys}
        for key in {*before, *stored} - {*firing, *self._firing}:
            if (timer := self._timers.get(key)) is not before.get(key):
                continue
            if (fields := stored.get(key)) is None:
                self._forget(key)
            elif timer is None or fields != _fields(timer) or self._tasks[key].done():
                self._start(Timer(key, **fields))

    def _start(self, timer: Timer) -> None:
        self._forget(timer.key)
        self._timers[timer.key], self._tasks[timer.key] = timer, self._spawn(self._run_timer(timer))
        self._by_chat.setdefault(timer.sid, {})[timer.key] = timer

    def _forget(self, key: str) -> None:
        if timer := self._timers.pop(key, None):
            del self._by_chat[timer.sid][key]
            if not self._by_chat[timer.sid]:
                del self._by_chat[timer.sid]
        if (task := self._tasks.pop(key, None)) and task is not asyncio.current_task():
            task.cancel()

    async def _run_job(self, handler: Handler, mark: JobMark) -> None:
        clock, every = self._host.clock, mark.every
        due = clock.monotonic() if every else clock.now()
        while True:
            if every:
                due += every * (max(0, clock.monotonic() - due) // every + 1)
                await self._sleep_until(due, clock.monotonic)
            else:
                due = self._next_time(mark.cron or "", "", due if due < clock.now() + SMALL_JUMP else 0)
                if not await self._sleep_until(due, clock.now):
                    continue
            if self._scope.is_open and not handler.paused and await self._is_ours(handler, mark, due):
                await self._call(handler)

    async def _is_ours(self, handler: Handler, mark: JobMark, due: float) -> bool:
        """A run is claimed in the store, so that a take-over neither repeats it nor misses a cron time."""
        if mark.everywhere:
            return True
        peers, job = self._host.peers, f"{self._scope.plugin_id} {handler.name} {mark.cron or mark.every}"
        if mark.every:
            return peers.surely_holds("") and await peers.claim(job, self._host.clock.now(), mark.every)
        return await peers.claim(job, due)

    async def _run_timer(self, timer: Timer) -> None:
        host, scope = self._host, self._scope
        while not await self._sleep_until(timer.due, host.clock.now):
            if timer.cron:
                timer.due = self._next_time(timer.cron, timer.timezone, 0)
        await scope.opened.wait()
        while timer.sid and not host.chats.has_adapter(timer.sid):
            await host.platforms.running.changed.next.wait()
        await host.peers.wait_to_hold(adapter := timer.sid.partition(":")[0])
        self._firing.append(timer.key)
        try:
            with host.peers.holding(adapter):
                await self._fire(timer)
        finally:
            self._firing.remove(timer.key)

    async def _fire(self, timer: Timer) -> None:
        host, scope, fired = self._host, self._scope, replace(timer)
        for handler in scope.handlers:
            is_hook = isinstance(handler.mark, HookMark) and handler.mark.hook == "timer"
            if is_hook and not (scope.is_open and await self._call(handler, fired)):
                if not (timer.cron and scope.is_open):
                    return  # It stays in the store, and fires when the plugin next starts.
                fired._messages.clear()  # Like a job, it goes on to its next time.
                break
        transaction = host.store.transaction()
        if self._timers.get(timer.key) is timer:  # Else the handler has removed or replaced it.
            if timer.cron:
                self._start(
                    timer := replace(timer, due=self._next_time(timer.cron, timer.timezone, timer.due))
                )
                transaction.set_value(self._namespace, timer.key, _fields(timer))
            else:
                self._forget(timer.key)
                transaction.delete_value(self._namespace, timer.key)
        allowed = [
            (chat, chain) for chat, chain in fired._messages if not host.access.denies(chat.sid, scope)
        ]
        await host.chats.send_with(transaction, allowed)

    async def _sleep_until(self, due: float, now: Callable[[], float]) -> bool:
        """Returns False, before that time, if the clock is set far back."""
        while (wait := due - now()) > 0:
            await self._host.clock.sleep(min(wait, LONGEST_SLEEP))
            if due - now() > wait + SMALL_JUMP:
                return False
        await self._host.lifecycle.ready.wait()
        return True

    async def _call(self, handler: Handler, *args: Any) -> bool:
        try:
            await self._host.plugins.guard.run(handler, *args)
        except PluginError as failure:
            await self._host.plugins.bus.report(None, failure.as_event("job"))
            return False
        return True

    def _next_time(self, cron: str, timezone: str, after: float) -> float:
        zone = ZoneInfo(timezone) if timezone else self._host.config.timezone
        return next_cron_time(cron, max(after, self._host.clock.now()), zone)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        context = self._host.tasks.context.copy()
        context.run(current_owner.set, self._scope)
        return asyncio.create_task(work, context=context)


def _fields(timer: Timer) -> dict[str, Any]:
    return {name: getattr(timer, name) for name in ("due", "cron", "timezone", "sid", "data")}
