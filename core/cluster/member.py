"""This process's part in the whole: taking adapters, losing them, and handing them over."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from core.base.logs import log
from core.cluster.changes import Changes
from core.cluster.identity import Identity
from core.cluster.leases import JOBS, Leases
from core.cluster.unsaved import Unsaved
from core.host import Host
from core.host.cli_sends import NAMESPACE as CLI_SENDS
from core.host.cli_sends import deliver_cli_sends
from core.pipeline.chats import ActiveChats
from core.pipeline.recovery import Recovery
from core.platforms import Platform
from core.runtime.tasks import cancel
from core.store import StoreError

POLLS = 20
"""In one time-out: how often a process looks for leases that are free."""
GRACE = 0.2
"""The part of a time-out for which a free adapter is left to a process that has a better right to it."""


@dataclass(eq=False, repr=False)
class Member:
    _host: Host
    _leases: Leases
    _identity: Identity
    _unsaved: Unsaved
    _chats: ActiveChats
    _recovery: Recovery

    def __post_init__(self) -> None:
        self._cluster = cluster = self._leases.cluster
        self._changes = Changes(self._host, cluster)
        self._must_poll, self._has_polled = asyncio.Event(), asyncio.Event()
        self._must_collect = self._leases.has_work
        self._one_step_at_a_time = asyncio.Lock()
        self._tasks: list[asyncio.Task[None]] = []
        """Those that end with the session."""
        self._is_active = self._is_returning = self._was_silent = False
        self._began = 0.0
        self._lost: set[str] = set()
        """Held when the last session ended, and not yet taken by anyone."""
        self._free_since: dict[str, float] = {}
        self._collected: set[int] = set()
        """The entries that others have put in the outbox, and that a chat here already has."""
        cluster.on_lost.append(self._lose)
        cluster.on_regained.append(self._return)
        cluster.listen("leases", lambda _: self._must_poll.set())
        cluster.listen("work", lambda _: self.collect_soon())
        cluster.listen("value", lambda change: self.collect_soon() if change[0] == CLI_SENDS else None)

    async def start(self) -> None:
        """Returns when it has taken what it may take at once."""
        host, self._is_active = self._host, True
        host.tasks.spawn(host.platforms.running.changed.follow(self._must_poll.set))
        host.tasks.spawn(host.plugins.registry.changes.follow(self._changes.note_new_plugins))
        host.tasks.spawn(self._poll_when_stopping())
        if host.store.problem is None:
            self._begin()
            await self._has_polled.wait()

    def collect_soon(self) -> None:
        self._must_collect.set()

    async def leave(self) -> None:
        """Call it when the adapters have stopped."""
        self._is_active = False
        await cancel(*self._tasks)
        with suppress(StoreError, TimeoutError):  # The end of the session frees the leases all the same.
            async with asyncio.timeout(self._cluster.timeout * GRACE):
                for name in list(self._cluster.leases):
                    await self._give_up(name)
                await self._cluster.leave()
                await self._cluster.notify("leases")

    def _begin(self) -> None:
        self._began, self._free_since, timeout = monotonic(), {}, self._cluster.timeout
        self._tasks += [
            self._host.tasks.spawn(self._repeat(self._poll, self._must_poll, timeout / POLLS)),
            self._host.tasks.spawn(self._repeat(self._collect, self._must_collect, timeout * GRACE)),
        ]

    async def _repeat(self, step: Callable[[], Awaitable[None]], wanted: asyncio.Event, pause: float) -> None:
        while True:
            wanted.clear()
            try:
                async with self._one_step_at_a_time:
                    await step()
            except StoreError as error:
                log.warning("the other processes cannot be followed just now", error=str(error))
            except Exception as error:
                log.error("following the other processes failed", exc_info=error)
            if step == self._poll:
                self._has_polled.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await wanted.wait()

    async def _poll(self) -> None:
        host, leases = self._host, self._leases
        await self._identity.publish()
        await self._read_processes()
        self._identity.warn_of_differences(POLLS // 2)
        for name in leases.held - {JOBS}:
            if name not in host.platforms.running or (host.lifecycle.is_closing and self._is_idle(name)):
                await self._give_up(name)
                leases.tell("leases")
        for name in [*host.platforms.running, JOBS]:
            if leases.other_holder(name) and not leases.holds(name):
                self._lost.discard(name)
                await self._disconnect(name)
        wanted = [] if host.lifecycle.stop_requested.is_set() else self._wanted()
        if won := {name for name in wanted if await self._cluster.try_lease(name)}:
            await self._take(won)

    async def _read_processes(self) -> None:
        if (live := await self._cluster.processes()) != self._leases.live:
            self._leases.live = live
            self._leases.changed.notify()

    def _wanted(self) -> list[str]:
        """Of the free leases: its own from before, its share of the rest, and whatever nobody else takes."""
        leases, now, grace = self._leases, monotonic(), self._cluster.timeout * GRACE
        names, configured = self._host.platforms.running, self._host.config.adapters
        free = [name for name in (*names, JOBS) if not (leases.holds(name) or leases.other_holder(name))]
        self._free_since = {name: self._free_since.get(name, now) for name in free}
        if now - self._began > grace:
            share = math.ceil(len(names.keys() & configured) / max(len(leases.live), 1))
        else:  # The others may be a moment behind, in starting or in finding the database again.
            share = 0 if self._is_returning else 1
        left = {name for name in free if now - self._free_since[name] > 1.5 * grace}
        # After a silence, another may have served them since, and have lost only the database.
        own = self._cluster.leases | (set() if self._was_silent else self._lost)
        wanted = [name for name in free if name in own or name in left or name not in configured]
        room = share - len({*leases.held, *wanted} & configured.keys())
        return wanted + [name for name in free if name not in wanted][: max(room, 0)]

    async def _take(self, names: set[str]) -> None:
        host = self._host
        await self._changes.catch_up()
        unfinished = await self._recovery.read(names)
        for entry in unfinished.inbox:
            if entry.sid.partition(":")[0] in self._lost and not self._was_silent:
                entry.attempts = 0  # The database went away, which was no fault of this message.
        # With no pause between these, so that each message is taken up once and in its order.
        self._leases.held |= names
        self._lost -= names
        self._collected |= {entry.id for entry in unfinished.outbox if entry.is_passed_on}
        self._recovery.resume(names, unfinished)
        for name in names & host.platforms.running.keys():
            log.info("this process serves an adapter", adapter=name)
            self._unsaved.save(host.platforms.running[name])
        host.platforms.connect()
        self._leases.changed.notify()
        self._leases.tell("leases")
        self._must_collect.set()
        await self._read_processes()

    async def _collect(self) -> None:
        """Take up what others have left for this process's chats. A notification only makes it sooner."""
        if self._host.lifecycle.is_closing or not self._leases.held:
            return
        entries = await self._host.store.outbox.passed_on()
        own = [entry for entry in entries if self._leases.holds(entry.sid.partition(":")[0])]
        self._recovery.send([entry for entry in own if entry.id not in self._collected])
        self._collected = {entry.id for entry in own}
        await self._recovery.take_retries()
        await deliver_cli_sends(self._host.store, self._host.chats)

    async def _poll_when_stopping(self) -> None:
        """Each adapter goes as soon as its own chats are done."""
        await self._host.lifecycle.stop_requested.wait()
        while self._is_active:
            await asyncio.sleep(0.02)
            if any(map(self._is_idle, self._leases.held - {JOBS})):
                self._must_poll.set()

    def _is_idle(self, name: str) -> bool:
        return not (self._leases.tasks_under(name) or any(chat.busy() for chat in self._chats.of(name)))

    async def _give_up(self, name: str) -> None:
        store = self._host.store
        await self._host.platforms.disconnect(name)
        await store.flush()  # The last messages that came in.
        await _end(self._drop(name))
        store.inbox.forgive_attempts((await self._recovery.read({name})).inbox)
        await self._cluster.release(name)
        self._unsaved.refuse(name)

    def _drop(self, name: str) -> list[asyncio.Task[Any]]:
        """Stop all that is done under a lease, and forget what was known under it."""
        self._leases.held.discard(name)
        self._host.store.turns.cache.clear()
        self._host.store.transcript.expect_posts_everywhere()
        for task in (tasks := self._leases.tasks_under(name)):
            task.cancel()
        return tasks + self._chats.drop(name)

    def _lose(self) -> None:
        """The session has ended, and with it every lease. No next one begins until this work has ended."""
        host, tasks, self._tasks = self._host, self._tasks, []
        is_silent = self._cluster.silence > self._cluster.timeout
        self._was_silent = is_silent or (self._was_silent and bool(self._lost))
        self._lost |= self._leases.held
        for task in tasks:
            task.cancel()
        for name in list(self._leases.held):
            platform = host.platforms.running.get(name)
            if platform and platform.task and _follows_turns(platform):
                platform.task.cancel()
                has_callers = platform.adapter.has_waiting_callers  # Nobody would wait for their answers.
                host.tasks.spawn((self._disconnect if has_callers else host.platforms.disconnect)(name))
            tasks += self._drop(name)
        self._cluster.refuse_writes_until(host.tasks.spawn(_end(tasks)))
        self._tasks = [host.tasks.spawn(self._disconnect_later())]
        self._leases.live = []
        self._leases.changed.notify()
        self._has_polled.set()

    async def _disconnect_later(self) -> None:
        """Through a restart of the database the adapters go on listening. But it may be only this process
        that is cut off, and then they would be in the way of the next holder's."""
        await asyncio.sleep(self._cluster.longest_silence - self._cluster.silence)
        for name in self._lost - self._leases.held:
            await asyncio.shield(self._host.tasks.spawn(self._host.platforms.disconnect(name)))

    async def _disconnect(self, name: str) -> None:
        if (platform := self._host.platforms.running.get(name)) and platform.task:
            await asyncio.shield(self._host.tasks.spawn(self._host.platforms.disconnect(name)))
        self._unsaved.refuse(name)

    def _return(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._is_returning = True
        if self._is_active:
            self._begin()
            self._tasks.append(self._host.tasks.spawn(self._catch_up()))

    async def _catch_up(self) -> None:
        await self._changes.catch_up()
        await self._host.usage.follow(self._host.config, afresh=True)


def _follows_turns(platform: Platform) -> bool:
    """Such an adapter cannot outlast its turns: it would go on typing, or give a caller an empty answer."""
    return platform.adapter.has_waiting_callers or (platform.observes and not platform.adapter.trusted)


async def _end(tasks: list[asyncio.Task[Any]]) -> None:
    """They have been cancelled."""
    if tasks:
        await asyncio.wait(tasks, timeout=0.2)
    if await cancel(*tasks):
        log.error("a plugin ignores its cancellation, and this process can take no part until it stops")
        while await cancel(*tasks):
            pass
