from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from core.workers.worker import Worker

BUSY_WAIT = 1.0
"""Seconds for which a call waits for a busy worker before it gets another."""


class Pool:
    """A worker, and copies of it while it is slow, so that one chat does not hold up the rest.

    A chat stays with the worker that has its state, until `forget`.
    """

    def __init__(self, first: Worker, size: int = 4) -> None:
        self.workers = [first, *(first.copy() for _ in range(size - 1))]
        self._calls: Counter[Worker] = Counter()
        self._chats: dict[str, Worker] = {}
        self._freed = asyncio.Event()

    async def call(
        self, name: str, arguments: Mapping[str, Any], chat: str, on_loss: Callable[[str], None]
    ) -> Any:
        worker = self._chats[chat] = await self._worker_for(chat)
        self._calls[worker] += 1
        try:
            return await worker.call(name, arguments, chat=chat, on_loss=on_loss)
        finally:
            self._calls[worker] -= 1
            self._freed.set()

    def forget(self, chat: str) -> None:
        if worker := self._chats.pop(chat, None):
            worker.forget(chat)

    def close(self) -> None:
        for worker in self.workers:
            worker.close()

    async def _worker_for(self, chat: str) -> Worker:
        deadline = monotonic() + BUSY_WAIT
        while chat not in self._chats:
            free = sorted((w for w in self.workers if not self._calls[w]), key=lambda w: not w.is_running)
            wait = deadline - monotonic()
            if free and (free[0].is_running or wait <= 0 or len(free) == len(self.workers)):
                return free[0]
            self._freed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(wait if wait > 0 else None):
                    await self._freed.wait()
        return self._chats[chat]
