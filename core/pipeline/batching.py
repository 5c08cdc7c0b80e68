"""What waits in one chat, and which of it makes the next turn."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from core.chat import Session
from core.store import InboxEntry

if TYPE_CHECKING:
    from core.pipeline.turn import ChatTurn

LONGEST_DEBOUNCE = 5
"""Times the debounce. A chat that never pauses is answered all the same."""
ALBUM_DEBOUNCE = 0.7
"""The least, for an album: it comes as one message for each picture, and nothing says which is the last."""


class Chat:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.entries: list[InboxEntry] = []
        self.due = 0.0
        """When the debounce is over."""
        self.least_debounce = 0.0
        self.turn: ChatTurn | None = None
        self.napping: asyncio.Task[None] | None = None
        self._first_asked = 0.0

    def add(self, entry: InboxEntry, now: float, debounce: float) -> None:
        if entry.state == "flush" and not self.wants_turn():
            self._first_asked, self.least_debounce = now, 0
        if is_part := "album" in (entry.message.extra or ()):
            self.least_debounce = ALBUM_DEBOUNCE
        if entry.state == "flush" or is_part:
            debounce = max(debounce, self.least_debounce)
            self.due = min(now + debounce, self._first_asked + debounce * LONGEST_DEBOUNCE)
        self.entries.append(entry)

    def wake(self) -> None:
        if self.napping:
            self.napping.cancel()

    def wants_turn(self) -> bool:
        return any(entry.state != "buffer" for entry in self.entries)

    def context(self) -> list[InboxEntry]:
        return [entry for entry in self.entries if entry.is_context]

    def next_batch(self, limit: int) -> list[InboxEntry]:
        """The entries of the next turn, in order. They stay queued."""
        first = next((entry for entry in self.entries if entry.state != "buffer"), None)
        if first is None:
            return []
        if first.turn_id:
            return [entry for entry in self.entries if entry.turn_id == first.turn_id]
        if first.state == "trigger":
            return [entry for entry in self.entries if entry.batch is first.batch] if first.batch else [first]
        batch, asked = [], 0
        for entry in self.entries:
            if asked and entry.was_reset != first.was_reset:
                break
            asked += entry.state != "buffer"
            if entry.state == "trigger" or entry.turn_id or asked > limit:
                break
            batch.append(entry)
        return batch

    def remove(self, entries: list[InboxEntry]) -> None:
        gone = set(entries)
        self.entries = [entry for entry in self.entries if entry not in gone]
