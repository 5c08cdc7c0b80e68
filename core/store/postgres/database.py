"""The writer's sessions, one after another, and the readers' connections."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import Context
from functools import partial
from typing import Any

import psycopg

from core.base.clock import Clock
from core.base.fastjson import as_text
from core.store.database import Ids, Operation, Result, Statement, StoreError
from core.store.postgres.address import Address
from core.store.postgres.connection import Connection, Rows, uptime
from core.store.postgres.schema import prepare
from core.store.postgres.session import CHANNEL, SESSION_SECONDS, SLOTS, Backend, Session
from core.store.postgres.words import TermArrays
from core.store.writer import FLUSH_DELAY, Queued, QueuedDatabase

HEARTBEATS = 10
"""In one time-out."""
RETRY_PAUSE = 0.5
GIVE_UP_AFTER = 1.5
"""Time-outs. A write may wait for a row that a frozen process has locked, until that one's session ends."""
READERS = 4

_CONFLICT, _OUT_OF_RESOURCES, _READ_ONLY = "40", "53", "25006"


class SlotIds(Ids):
    """Each live process has a slot, and makes the ids that leave it as their remainder."""

    step = SLOTS
    slot = 0

    def next(self) -> tuple[int, float]:
        number, now = super().next()
        self.last = number + (self.slot - number) % SLOTS
        return self.last, now


class PostgresDatabase(QueuedDatabase):
    is_shared = True
    words = TermArrays()
    session: Session
    """The latest. It may be over."""
    _backend: Backend | None = None

    def __init__(self, url: str, clock: Clock, on_problem: Callable[[str], None]) -> None:
        super().__init__(on_problem)
        self.address = Address(url)
        self.ids = SlotIds(clock)
        self.on_lost: list[Callable[[], None]] = []
        """Called when a session is lost, before any caller hears that its write has failed."""
        self.on_regained: list[Callable[[], None]] = []
        self.on_notification: list[Callable[[str], None]] = []
        self.timeout = SESSION_SECONDS
        self.fence: asyncio.Future[None] | None = None
        """Until it is done no new session begins, and all that is written fails."""
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()
        self._scans = threading.Semaphore(READERS - 1)

    @asynccontextmanager
    async def open(self, before_migration: Callable[[int], object] | None) -> AsyncIterator[None]:
        """Without `before_migration` it is for reading alone."""
        await asyncio.to_thread(prepare, self.address, before_migration)
        async with AsyncExitStack() as stack:
            stack.callback(self._close_readers)
            self._reader = ThreadPoolExecutor(1, "roost-reader")
            stack.callback(self._reader.shutdown, wait=False)
            if before_migration:
                await self._begin_session()
                stack.callback(lambda: self.session.end())
                stack.callback(asyncio.Task(self._keep_alive(), context=Context()).cancel)
                await stack.enter_async_context(self._writing(RETRY_PAUSE * 6))
            yield

    def notification(self, topic: str, payload: object) -> Statement:
        return f"SELECT pg_notify('{CHANNEL}', ?)", [(as_text([topic, payload]),)]

    async def read(self, operation: Operation[Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._reader, self._read, operation)

    def read_blocking(self, operation: Operation[Result]) -> Result:
        with self._scans:
            return self._read(operation)

    def _read(self, operation: Operation[Result]) -> Result:
        while True:
            try:
                db, was_idle = self._idle.pop(), True
            except IndexError:
                db, was_idle = Connection(self.address), False
            self._busy.add(db)
            try:
                return db.transaction([operation], begin=False)[0]
            except psycopg.Error as error:
                # One that was idle may be from before a restart of the server.
                if not (was_idle and db.driver.closed and db in self._busy):
                    raise StoreError(self.address.explain(error)) from None
            finally:
                is_usable = db in self._busy and not db.driver.closed
                self._busy.discard(db)
                self._idle.append(db) if is_usable else db.close()

    def _close_readers(self) -> None:
        """Reads that wait for a server which is frozen or gone then fail."""
        busy, self._busy = self._busy, set()
        for db in list(busy):
            db.abort()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    async def _begin_session(self) -> None:
        self.session = session = await asyncio.to_thread(
            Session, self.address, self.ids.slot, self.timeout, self._backend
        )
        self._backend = session.backend
        self.ids.slot, self.ids.last = session.slot, max(self.ids.last, session.last_id)
        session.listen(self._notified, partial(self._lose, session))

    def _notified(self, text: str) -> None:
        for callback in self.on_notification:
            callback(text)

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self.timeout / HEARTBEATS)
            if uptime() - self.session.connection.last_answered > GIVE_UP_AFTER * self.timeout:
                self._lose(self.session, TimeoutError("it has not answered in time"))
            elif not (self.session.is_over or self._queue):
                self.change_soon(("SELECT 1", [()]))

    async def _write_for_ever(self) -> None:
        """Only this task begins sessions, and only between batches, so no batch reaches a second one."""
        while True:
            await self._work.wait()
            while self.session.is_over:
                await self._reconnect()
            await self._commit(self._take_batch())

    async def _reconnect(self) -> None:
        while fence := self.fence:
            await asyncio.wait([fence], timeout=FLUSH_DELAY)
            queued, self._queue, self.fence = self._queue, [], None if fence.done() else fence
            self._fail(queued)
        try:
            await self._begin_session()
        except StoreError as error:
            self._report(str(error))
            await asyncio.sleep(RETRY_PAUSE)
        else:
            self._settle([], [])
            for callback in self.on_regained:
                callback()

    async def _commit(self, batch: list[Queued]) -> None:
        session = self.session
        while not session.is_over:
            try:
                results = await session.run(partial(_transaction, batch))
            except psycopg.Error as error:
                state = error.sqlstate or ""
                if session.is_over or session.connection.driver.closed or state == _READ_ONLY:
                    self._lose(session, error)
                elif state.startswith(_OUT_OF_RESOURCES):
                    self._report(f"{self.address.explain(error)} Check the server's disk and memory.")
                    await asyncio.sleep(RETRY_PAUSE)
                elif not state.startswith(_CONFLICT):
                    return await self._isolate(batch, StoreError(self.address.explain(error)))
            except Exception as error:
                return await self._isolate(batch, error)
            else:
                if not session.is_over:
                    return self._settle(batch, results)
        return self._fail(batch)

    def _lose(self, session: Session, error: Exception) -> None:
        if session.is_over:
            return
        session.end()
        self._close_readers()
        queued, self._queue = self._queue, []
        for callback in self.on_lost:
            callback()
        self._report(f"{self.address.explain(error)} Roost connects again by itself.")
        self._fail(queued)
        self._work.set()

    def _fail(self, batch: list[Queued]) -> None:
        for _, done, _ in batch:
            if done and not done.done():
                done.set_exception(StoreError(f"{self.address} was lost, so this may not have been saved."))
                done.exception()  # The loss is logged once, and not for each write that nobody awaits.


def _transaction(batch: list[Queued], db: Connection) -> list[Any]:
    results = db.transaction([operation for operation, _, _ in batch])
    return [None if isinstance(result, Rows) else result for result in results]
