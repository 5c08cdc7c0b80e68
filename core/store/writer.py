"""The one task that writes to a database."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import Context
from typing import Any

from core.base.logs import log
from core.store.database import Database, Operation, Result

Queued = tuple[Operation[Any], "asyncio.Future[Any] | None", "Callable[[Any], None] | None"]

FLUSH_DELAY = 0.05
"""The most seconds that a `write_soon` is held back, so that it can share the next `write`'s commit."""
LARGEST_BATCH = 100
"""Writes. Each wakes a task, and thousands at once would keep the event loop from all else for seconds."""


class QueuedDatabase(Database):
    """Writes that queue up share one transaction, and one hop to the writer's thread."""

    def __init__(self, on_problem: Callable[[str], None]) -> None:
        self.problem: str | None = None
        self.is_damaged = False
        self.commits = 0
        self._on_problem = on_problem
        self._queue: list[Queued] = []
        self._work = asyncio.Event()
        self._flush_timer: asyncio.TimerHandle | None = None

    def write(
        self, operation: Operation[Result], then: Callable[[Result], None] | None = None
    ) -> asyncio.Future[Result]:
        done = self._loop.create_future()
        self._queue.append((operation, done, then))
        self._work.set()
        return done

    def write_soon(self, operation: Operation[Any]) -> None:
        self._queue.append((operation, None, None))
        self._flush_timer = self._flush_timer or self._loop.call_later(FLUSH_DELAY, self._flush)

    @abstractmethod
    async def _commit(self, batch: list[Queued]) -> None:
        """Try until it can call `_settle` or `_isolate`."""

    @asynccontextmanager
    async def _writing(self, timeout: float) -> AsyncIterator[None]:
        """At the end, what is queued has `timeout` seconds to be saved."""
        self._loop = asyncio.get_running_loop()
        writing = asyncio.Task(self._write_for_ever(), context=Context())
        try:
            yield
        finally:
            await asyncio.wait([last := self.change()], timeout=timeout)
            if not last.done() or last.exception():
                log.error("stopping with writes that could not be saved", reason=self.problem)
            writing.cancel()
            await asyncio.wait([writing])

    def _flush(self) -> None:
        self._flush_timer = None
        if self._queue:
            self._work.set()

    async def _write_for_ever(self) -> None:
        while True:
            await self._work.wait()
            await self._commit(self._take_batch())

    def _take_batch(self) -> list[Queued]:
        batch = self._queue[:LARGEST_BATCH]
        del self._queue[:LARGEST_BATCH]
        if not self._queue:
            self._work.clear()
        return batch

    def _settle(self, batch: list[Queued], results: Sequence[object]) -> None:
        if self.problem:
            self.problem = None
            log.info("saving works again")
        self.commits += 1
        for (_, done, then), result in zip(batch, results, strict=True):
            try:
                if then:
                    then(result)
            except Exception as error:  # It must not end the task on which every other write depends.
                log.error("a callback after a write failed", exc_info=error)
            if done and not done.done():
                done.set_result(result)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            log.error("nothing can be saved", reason=problem)
            self._on_problem(problem)

    async def _isolate(self, batch: list[Queued], error: Exception) -> None:
        """One faulty operation must not fail those that shared its transaction."""
        if len(batch) > 1:
            for queued in batch:
                await self._commit([queued])
        elif (done := batch[0][1]) and not done.done():
            done.set_exception(error)
        else:
            log.error("a write failed", exc_info=error)
