"""Taking up what was unfinished when the bot last went down."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from core.base.logs import log
from core.chat import Session
from core.store import InboxEntry
from core.store.inbox import MAX_ATTEMPTS

if TYPE_CHECKING:
    from core.pipeline.pipeline import Pipeline

ALONE_SECONDS = 20.0
"""How long a message on its last attempt has the stage to itself."""
CROWD_SECONDS = 5.0
"""How long it first waits for the chats that were taken up all together."""

Group = list[InboxEntry]
"""The entries of a turn that had begun, or one entry."""


class Recovery:
    """Any message in flight at a crash may have caused it. So each gets its last attempt alone, and only
    the one that really kills the bot is set aside."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._parts = pipeline.parts
        self._inbox = pipeline.parts.store.inbox
        self._recovered: set[str] = set()
        self._stage = asyncio.Lock()
        self._crowd: list[str] = []

    async def recover(self, adapters: set[str]) -> None:
        """Call it before these adapters bring new messages. Each is recovered once."""
        new, self._recovered = adapters - self._recovered, self._recovered | adapters
        if not new:
            return
        for outgoing in await self._parts.store.outbox.pending():
            if (session := Session.parse(outgoing.sid)).adapter_name in new:
                self._pipeline.delivery.queue(session, [outgoing])
        self._replay(
            [entry for entry in await self._inbox.unfinished() if entry.sid.partition(":")[0] in new]
        )

    async def take_retries(self) -> None:
        """`roost inbox retry` leaves its request in the store."""
        self._replay(await self._inbox.take_retries(set(self._pipeline.platforms)))

    def _replay(self, entries: list[InboxEntry]) -> None:
        if asked := [entry for entry in entries if not _is_context(entry)]:
            log.info("taking up unanswered messages", count=len(asked))
        # A turn that had begun comes first and whole, since its journal belongs to all of its entries.
        chats: dict[str, dict[int, Group]] = {}
        for entry in sorted(entries, key=lambda entry: entry.turn_id is None):
            chats.setdefault(entry.sid, {}).setdefault(entry.turn_id or entry.id, []).append(entry)
        for sid, by_id in chats.items():
            groups = list(by_id.values())
            if any(_attempts(group) == MAX_ATTEMPTS - 1 for group in groups):
                self._pipeline.intake.lanes.push(sid, partial(self._replay_alone, sid, groups))
            else:
                self._crowd.append(sid)
                self._pipeline.intake.lanes.push(sid, partial(self._replay_chat, sid, groups))

    async def _replay_alone(self, sid: str, groups: list[Group]) -> None:
        await self._pipeline.is_open.wait()
        async with self._stage:
            crowd, self._crowd = self._crowd, []
            with suppress(TimeoutError):
                async with asyncio.timeout(CROWD_SECONDS):
                    for other in set(crowd) - {sid}:
                        await self._pipeline.settled(other)
            await self._replay_chat(sid, self._without_suspect_context(groups))
            await self._see_through(sid)

    def _without_suspect_context(self, groups: list[Group]) -> list[Group]:
        """Talk that went into the fatal turn may be the cause, and would be that of the next turn too."""
        last = [group[0] for group in groups if _attempts(group) == MAX_ATTEMPTS - 1]
        newest = max((entry.id for entry in last if entry.state != "new"), default=0)
        if suspects := [first for first, *_ in groups if _is_context(first) and first.id < newest]:
            self._inbox.close(suspects, "it was context for a turn during which the bot kept going down")
        return [group for group in groups if group[0] not in suspects]

    async def _replay_chat(self, sid: str, groups: list[Group]) -> None:
        await self._pipeline.is_open.wait()
        for group in groups:
            if self._pipeline.intake.is_closing:
                return
            if (attempts := _attempts(group)) >= MAX_ATTEMPTS:
                await self._set_aside(group)
                continue
            await self._resume(group)
            if attempts == MAX_ATTEMPTS - 1:
                await self._see_through(sid)

    async def _see_through(self, sid: str) -> None:
        if busy := self._pipeline.working_on(sid):
            await asyncio.wait(busy, timeout=ALONE_SECONDS)

    async def _resume(self, group: Group) -> None:
        session = Session.parse(group[0].sid)
        platform = await self._pipeline.platforms.wait_for(session.adapter_name)
        if not _is_context(group[0]):
            await self._inbox.count_attempt(group)
        for entry in group:
            if entry.state == "new":
                await self._pipeline.intake.examine(entry, platform.event_of(entry.message))
                continue
            if entry.state == "buffer" and not _is_context(entry):
                entry.state = "flush"  # The plugin that meant to flush it has lost its timer.
            self._pipeline.turns.add(entry, session)

    async def _set_aside(self, group: Group) -> None:
        await self._inbox.set_aside(group)
        first = group[-1]
        log.error("a message is set aside: the bot went down each time that it was handled", id=first.id)
        self._pipeline.alerts.send(self._parts.config().text("alert_set_aside", id=first.id, chat=first.sid))


def _attempts(group: Group) -> int:
    return 0 if _is_context(group[0]) else max(entry.attempts for entry in group)


def _is_context(entry: InboxEntry) -> bool:
    return entry.state == "buffer" and not entry.message.is_mentioned
