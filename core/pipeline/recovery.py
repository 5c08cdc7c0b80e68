"""Resuming what was unfinished when the bot last went down."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from core.base.logs import log
from core.chat import Session
from core.pipeline.chats import ActiveChats
from core.pipeline.routing import Router
from core.platforms import Platforms
from core.runtime.alerts import Alerts
from core.runtime.lifecycle import Lifecycle
from core.store import CloseReason, InboxEntry, OutboxEntry, Store
from core.store.records import LAST_ATTEMPT

SUSPECT_AFTER = 2
"""Crashes."""
ALONE_SECONDS = 20.0
"""How long other last attempts wait for the one that is running."""
OTHERS_SECONDS = 5.0
"""How long a last attempt first waits for the chats that were resumed together."""

Group = list[InboxEntry]
"""The entries of a turn that had begun, or one entry. Each is known by the id of that turn or entry."""


@dataclass(eq=False, repr=False)
class Unfinished:
    outbox: list[OutboxEntry]
    inbox: list[InboxEntry]
    in_tools: set[int]


@dataclass(eq=False, repr=False)
class Recovery:
    """Any message in flight at a crash may have caused it. So each gets its last attempt alone, and only
    one that the bot dies of then is set aside."""

    _lifecycle: Lifecycle
    _alerts: Alerts
    _store: Store
    _platforms: Platforms
    _chats: ActiveChats
    _router: Router

    def __post_init__(self) -> None:
        self._recovered: set[str] = set()
        self._last_attempt = asyncio.Lock()
        self._resumed_together: set[str] = set()

    async def recover(self) -> None:
        """Call it before new adapters bring messages. Each is recovered once."""
        if new := self._platforms.held() - self._recovered:
            self._recovered |= new
            self.resume(new, await self.read(new))

    async def read(self, adapters: set[str]) -> Unfinished:
        store = self._store
        return Unfinished(
            [e for e in await store.outbox.pending() if e.sid.partition(":")[0] in adapters],
            [e for e in await store.inbox.unfinished() if e.sid.partition(":")[0] in adapters],
            await store.turns.cut_off_in_tools(),
        )

    def resume(self, adapters: set[str], unfinished: Unfinished) -> None:
        self._recovered |= adapters
        self.send(unfinished.outbox)
        self._replay(unfinished.inbox, unfinished.in_tools)

    def send(self, entries: list[OutboxEntry]) -> None:
        for entry in entries:
            self._chats.open(Session.parse(entry.sid)).sender.enqueue([entry])

    async def take_retries(self) -> None:
        """`roost inbox retry` leaves its request in the store."""
        self._replay(await self._store.inbox.take_retries(self._platforms.held()), set())

    def _replay(self, entries: list[InboxEntry], in_tools: set[int]) -> None:
        if asked := [entry for entry in entries if not entry.is_context]:
            log.info("taking up unanswered messages", count=len(asked))
        last = _due_for_last_attempt(asked, in_tools)
        # A turn that had begun comes first and whole, since its journal belongs to all of its entries.
        chats: dict[str, dict[int, Group]] = {}
        for entry in sorted(entries, key=lambda entry: entry.turn_id is None):
            chats.setdefault(entry.sid, {}).setdefault(_group_id(entry), []).append(entry)
        for sid, groups in chats.items():
            if together := last.isdisjoint(groups):
                self._resumed_together.add(sid)
            replay = self._replay_chat if together else self._replay_alone
            self._chats.open(Session.parse(sid)).incoming.push(partial(replay, sid, groups, last))

    async def _replay_alone(self, sid: str, groups: dict[int, Group], last: set[int]) -> None:
        await self._lifecycle.ready.wait()
        # Talk that went into the fatal turn may be the cause, and would be that of the next turn too.
        newest = max((key for key in last & set(groups) if groups[key][0].state != "new"), default=0)
        for key in [key for key, group in groups.items() if key < newest and group[0].is_context]:
            self._store.inbox.close(groups.pop(key), CloseReason.CRASH_CONTEXT)
        async with self._last_attempt:
            others, self._resumed_together = self._resumed_together - {sid}, set()
            with suppress(TimeoutError):
                async with asyncio.timeout(OTHERS_SECONDS):
                    for other in others:
                        await self._chats.settled(other)
            await self._replay_chat(sid, groups, last)
            await self._wait_for_turn(sid)

    async def _replay_chat(self, sid: str, groups: dict[int, Group], last: set[int]) -> None:
        await self._lifecycle.ready.wait()
        for key, group in groups.items():
            if self._lifecycle.is_closing:
                return
            if (attempts := max(entry.attempts for entry in group)) >= LAST_ATTEMPT:
                await self._set_aside(group)
            elif key in last:
                await self._resume(group, LAST_ATTEMPT)
                await self._wait_for_turn(sid)
            else:
                await self._resume(group, attempts + 1)

    async def _wait_for_turn(self, sid: str) -> None:
        if (chat := self._chats.get(sid)) and (working := chat.working()):
            await asyncio.wait(working, timeout=ALONE_SECONDS)

    async def _resume(self, group: Group, attempt: int) -> None:
        session = Session.parse(group[0].sid)
        platform = await self._platforms.wait_for(session.adapter_name)
        # A deferred turn counts its own attempts: it may wait through many restarts without making one.
        if not (group[0].is_context or (group[0].state == "deferred" and attempt < LAST_ATTEMPT)):
            await self._store.inbox.count_attempt(group, attempt)
        for entry in group:
            if entry.state == "new":
                await self._router.route(entry, platform.event_of(entry.message))
                continue
            if entry.state == "buffer" and not entry.is_context:
                entry.state = "flush"  # The plugin that meant to flush it has lost its timer.
            self._chats.open(session).enqueue(entry, is_resumed=True)

    async def _set_aside(self, group: Group) -> None:
        await self._store.inbox.set_aside(group)
        entry = group[-1]
        log.error("a message is set aside: the bot went down each time that it was handled", id=entry.id)
        self._alerts.say("alert_set_aside", id=entry.id, chat=entry.sid)


def _due_for_last_attempt(entries: list[InboxEntry], in_tools: set[int]) -> set[int]:
    """The groups whose next attempt is their last. That is the third, as a rule.

    Chats that merely waited for the model side by side share one more. Most likely the bot was killed from
    outside, and one by one they would be slow, and a target for the next such kill.
    """
    suspects = [entry for entry in entries if SUSPECT_AFTER <= entry.attempts < LAST_ATTEMPT]
    is_one_chat = len({entry.sid for entry in suspects}) == 1
    return {
        _group_id(entry)
        for entry in suspects
        if is_one_chat or entry.attempts > SUSPECT_AFTER or entry.state == "new" or entry.turn_id in in_tools
    }


def _group_id(entry: InboxEntry) -> int:
    return entry.turn_id or entry.id
