"""Work that is in order within a chat, while chats never wait for each other."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from core.base.logs import log
from core.runtime.tasks import Tasks

Work = Callable[[], Awaitable[None]]


class Lanes:
    """A chat's lane, with its task, exists only while it has work."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._queues: dict[str, deque[Work]] = {}
        self.running: dict[str, asyncio.Task[None]] = {}
        self.total = 0

    def push(self, sid: str, work: Work) -> None:
        self.total += 1
        if sid in self._queues:
            self._queues[sid].append(work)
        else:
            self._queues[sid] = deque([work])
            self.running[sid] = self._tasks.spawn(self._run(sid), sid)

    def length(self, sid: str) -> int:
        return len(self._queues.get(sid, ()))

    async def _run(self, sid: str) -> None:
        queue = self._queues[sid]
        try:
            while queue:
                try:
                    await queue[0]()
                except Exception as error:
                    log.error("a step of the pipeline failed", exc_info=error)
                queue.popleft()
                self.total -= 1
        finally:
            self.total -= len(queue)
            del self._queues[sid], self.running[sid]
