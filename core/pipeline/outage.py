"""Trying turns again while their model is away, without stampeding it when it is back."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable

from core.base.backoff import backoff
from core.config import Config
from core.pipeline.batching import TurnQueue
from core.store import InboxEntry

FIRST_PAUSE = 2.0
LONGEST_PAUSE = 20.0
MAX_RETRIES_AT_ONCE = 32
PAUSE_AFTER_FAILURE = 0.5
"""Seconds before another chat tries, so that a provider that fails at once is not asked nonstop."""


class SlowStart:
    """Admits one retry at a time at first. Each success admits one more, and each failure one less."""

    def __init__(self) -> None:
        self._size = 1
        self._semaphore = asyncio.Semaphore(1)

    async def acquire(self) -> None:
        await self._semaphore.acquire()

    def release(self, succeeded: bool) -> None:
        size = min(max(self._size + (1 if succeeded else -1), 1), MAX_RETRIES_AT_ONCE)
        for _ in range(1 + size - self._size):
            if succeeded:
                self._semaphore.release()
            else:
                asyncio.get_running_loop().call_later(PAUSE_AFTER_FAILURE, self._semaphore.release)
        self._size = size


class RetryLimits:
    """Chats that use the same models share a limit."""

    def __init__(self, config: Callable[[], Config]) -> None:
        self._config = config
        self._limits: dict[tuple[str, ...], SlowStart] = defaultdict(SlowStart)

    def of(self, sid: str) -> SlowStart:
        return self._limits[tuple(self._config().for_chat(sid).model)]


class Outage:
    """One chat's wait for its model."""

    def __init__(self, limit: SlowStart) -> None:
        self.limit = limit
        self.is_waiting = False
        self._failures = 0
        self._told: set[str] = set()

    async def wait(self, queue: TurnQueue) -> bool:
        """Returns whether the limit was acquired. Waking the queue ends the pause, or else the wait."""
        self.is_waiting = True
        try:
            if failures := self._failures:
                await queue.sleep(backoff(failures - 1, FIRST_PAUSE, LONGEST_PAUSE, jitter=0.5))
            return queue.is_deferred() and await queue.wait_for(self.limit.acquire())
        finally:
            self.is_waiting = False

    def count_failure(self) -> None:
        self._failures += 1

    def is_anyone_untold(self, entries: list[InboxEntry]) -> bool:
        """Whether one of those who ask has not heard of this outage. From now on, all of them have."""
        untold = {
            entry.message.sender.user_id for entry in entries if entry.message.is_mentioned
        } - self._told
        self._told |= untold
        return bool(untold)
