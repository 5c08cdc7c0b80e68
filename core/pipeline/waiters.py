"""Code that waits for what someone will write in a chat."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from core.chat import MessageEvent


@dataclass(eq=False, repr=False)
class Waiter:
    accepts: Callable[[MessageEvent], bool]
    users: Collection[str]
    """The ids of those whose /stop ends it."""
    answer: asyncio.Future[MessageEvent | None] = field(default_factory=asyncio.Future)
    task: asyncio.Task[None] | None = None
    """The chat's task that has nothing to do until the answer comes."""


class Waiters(list[Waiter]):
    """One chat's, oldest first."""

    def offer(self, event: MessageEvent) -> bool:
        """Returns whether one of them took it."""
        for waiter in self:
            if not waiter.answer.done() and waiter.accepts(event):
                waiter.answer.set_result(event)
                return True
        return False

    def end(self, user_id: str | None = None) -> bool:
        """Give no answer to all of them, or to those that wait for this user. False if there were none."""
        ended = [each for each in self if not each.answer.done() and user_id in (None, *each.users)]
        for waiter in ended:
            waiter.answer.set_result(None)
        return bool(ended)

    def idle_tasks(self) -> set[asyncio.Task[None] | None]:
        return {waiter.task for waiter in self if not waiter.answer.done()}
