"""What waits for a turn in one chat, and which of it makes the next turn."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from core.base.clock import Clock
from core.chat import MessageChain, Reply
from core.config import Config
from core.pipeline.work_queue import Backlog
from core.store import CloseReason, InboxEntry, Store

LONGEST_DEBOUNCE = 5
"""Times the debounce. A chat that never pauses is answered all the same."""
ALBUM_DEBOUNCE = 0.7
"""The least, for an album: it comes as one message for each picture, and nothing says which is the last."""


class TurnQueue:
    def __init__(
        self, config: Callable[[], Config], clock: Clock, store: Store, backlog: Backlog, sid: str
    ) -> None:
        self._config = config
        self._clock = clock
        self._inbox = store.inbox
        self._backlog = backlog
        self._sid = sid
        self.entries: list[InboxEntry] = []
        self._due = self._first_asked = self._least_debounce = 0.0
        self._sleeping: asyncio.Task[object] | None = None

    def add(self, entry: InboxEntry) -> None:
        settings, now = self._config().for_chat(self._sid), self._clock.monotonic()
        if entry.state == "flush" and not (self.entries and self.asking()):
            self._first_asked, self._least_debounce = now, 0
        if is_part := "album" in (entry.message.extra or ()):
            self._least_debounce = ALBUM_DEBOUNCE
        if entry.state == "flush" or is_part:
            debounce = max(settings.debounce, self._least_debounce)
            self._due = min(now + debounce, self._first_asked + debounce * LONGEST_DEBOUNCE)
        self.entries.append(entry)
        self._backlog["turns"] += 1
        if entry.state == "buffer" and (extra := len(self.context()) - settings.context_messages) > 0:
            self.drop(self.context()[:extra], CloseReason.NOT_ADDRESSED)

    def pass_on(self, entry: InboxEntry) -> None:
        """Leave it in the store for the process that serves this chat."""
        entry.state = "retry"
        self._inbox.route(entry)

    def asking(self, user_id: str | None = None) -> list[InboxEntry]:
        """Those that ask for a turn, or those of one user."""
        return [
            e for e in self.entries if e.state != "buffer" and user_id in (None, e.message.sender.user_id)
        ]

    def is_deferred(self) -> bool:
        """Whether a turn waits for its model to be back."""
        return any(entry.state == "deferred" for entry in self.entries)

    def buffered(self) -> list[InboxEntry]:
        return [entry for entry in self.entries if entry.state == "buffer"]

    def context(self) -> list[InboxEntry]:
        return [entry for entry in self.entries if entry.is_context]

    def flush(self) -> None:
        """Have what is buffered ask for a turn, with no debounce."""
        if buffered := self.buffered():
            buffered[-1].state, self._due = "flush", 0
            self._inbox.route(buffered[-1])

    def next_batch(self) -> list[InboxEntry]:
        """The entries of the next turn, in order. They stay queued."""
        for first in self.entries:
            if first.state != "buffer":
                break
        else:
            return []
        if first.turn_id:
            return [entry for entry in self.entries if entry.turn_id == first.turn_id]
        if first.state == "trigger":
            return [entry for entry in self.entries if entry.batch is first.batch] if first.batch else [first]
        batch, asked, limit = [], 0, self._config().limits.batch_messages
        for entry in self.entries:
            if asked and entry.was_reset != first.was_reset:
                break
            asked += entry.state != "buffer"
            if entry.state == "trigger" or entry.turn_id or asked > limit:
                break
            batch.append(entry)
        return batch

    def take(self, entries: list[InboxEntry]) -> None:
        gone = set(entries)
        self.entries = [entry for entry in self.entries if entry not in gone]
        self._backlog["turns"] -= len(entries)

    def drop(self, entries: list[InboxEntry], reason: CloseReason) -> None:
        if entries:
            self.take(entries)
            self._inbox.close(entries, reason)

    def put_back(self, entries: list[InboxEntry]) -> None:
        self.entries[:0] = entries
        self._backlog["turns"] += len(entries)

    def put_back_singly(self, entries: list[InboxEntry]) -> None:
        """Each question gets a turn of its own, and the talk around them is dropped."""
        self.put_back(entries)
        self.drop([entry for entry in entries if entry.is_context], CloseReason.NOT_ADDRESSED)
        for entry in entries:
            entry.state = "trigger"

    def revise(self, message_id: str, chain: MessageChain | None) -> None:
        for entry in list(self.entries):
            if entry.message.message_id != message_id:
                if chain is None and _empty_quotation(entry.message.chain, message_id):
                    self._inbox.route(entry)
            elif chain is None:
                self.drop([entry], CloseReason.WITHDRAWN)
            else:
                entry.message.chain = chain
                self._inbox.route(entry)

    def note_reset(self, entries: list[InboxEntry]) -> None:
        self._inbox.note_reset(entries)

    def note_rate_limit(self, entries: list[InboxEntry], seconds: float) -> None:
        span = {"kind": "wait", "name": "user_rate_limit", "at": 0, "ms": round(seconds * 1000)}
        for entry in entries:
            if entry.state != "buffer" and not any(each["kind"] == "wait" for each in entry.trace):
                entry.trace.append(span)
                self._inbox.route(entry)

    def debounce_left(self) -> float:
        longest = max(self._config().for_chat(self._sid).debounce, self._least_debounce)
        return min(self._due - self._clock.monotonic(), longest)

    async def sleep(self, seconds: float) -> None:
        await self.wait_for(self._clock.sleep(seconds))

    async def wait_for(self, work: Coroutine[Any, Any, object]) -> bool:
        """Returns False if `wake` has cancelled it."""
        self._sleeping = task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return not task.cancelled()

    def wake(self) -> None:
        if self._sleeping:
            self._sleeping.cancel()

    def is_woken(self) -> bool:
        return self._sleeping is None or self._sleeping.done() or self._sleeping.cancelling() > 0


def _empty_quotation(chain: MessageChain, message_id: str) -> bool:
    for index, element in enumerate(chain):
        if isinstance(element, Reply) and element.message_id == message_id:
            chain[index] = Reply(message_id)
            return True
    return False
