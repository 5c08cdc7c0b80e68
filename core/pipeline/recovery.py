"""Taking up what was unfinished when the bot last went down."""

from __future__ import annotations

import asyncio
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from core.base.logs import log
from core.chat import Session
from core.store import InboxEntry

if TYPE_CHECKING:
    from core.pipeline.pipeline import Pipeline

MAX_ATTEMPTS = 3
ALONE_SECONDS = 20.0
"""How long a message on its last attempt has the stage to itself."""


class Recovery:
    """Any message in flight at a crash may have caused it. So each gets its last attempt alone, and only
    the one that really kills the bot is set aside."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._parts = pipeline.parts
        self._inbox = pipeline.parts.store.inbox
        self._recovered: set[str] = set()
        self._last_attempt = asyncio.Lock()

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
        for sid, of_chat in groupby(
            sorted(entries, key=lambda entry: entry.sid), key=lambda entry: entry.sid
        ):
            self._pipeline.intake.lanes.push(sid, partial(self._replay_chat, list(of_chat)))

    async def _replay_chat(self, entries: list[InboxEntry]) -> None:
        await self._pipeline.is_open.wait()
        # A turn that had begun comes first and whole, since its journal belongs to all of its entries.
        groups: dict[int, list[InboxEntry]] = {}
        for entry in sorted(entries, key=lambda entry: entry.turn_id is None):
            groups.setdefault(entry.turn_id or entry.id, []).append(entry)
        for group in groups.values():
            attempts = 0 if _is_context(group[0]) else max(entry.attempts for entry in group)
            if self._pipeline.intake.is_closing:
                return
            if attempts >= MAX_ATTEMPTS:
                await self._set_aside(group)
            elif attempts == MAX_ATTEMPTS - 1:
                async with self._last_attempt:
                    await self._resume(group)
                    if busy := self._pipeline.working_on(group[0].sid):
                        await asyncio.wait(busy, timeout=ALONE_SECONDS)
            else:
                await self._resume(group)

    async def _resume(self, group: list[InboxEntry]) -> None:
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

    async def _set_aside(self, group: list[InboxEntry]) -> None:
        await self._inbox.set_aside(group)
        first = group[-1]
        log.error("a message is set aside: the bot went down each time that it was handled", id=first.id)
        self._pipeline.alerts.send(self._parts.config().text("alert_set_aside", id=first.id, chat=first.sid))


def _is_context(entry: InboxEntry) -> bool:
    return entry.state == "buffer" and not entry.message.is_mentioned
