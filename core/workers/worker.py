from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import copy_context
from typing import Any

from core.workers.connection import Connection, Offers, WorkerError
from core.workers.launch import Launch


class Worker:
    """A program in a child process, which starts when it is called and again after it has ended.

    Calls have no deadline of their own. Cancel one, and whatever it was doing is stopped.
    """

    def __init__(
        self,
        launch: Launch,
        offers: Offers | None = None,
        on_start: Callable[[Connection], Awaitable[None]] | None = None,
    ) -> None:
        """The worker may call `offers` at any time. `on_start` runs first in each new process."""
        self.launch = launch
        """A change takes effect at the next start."""
        self._offers = {} if offers is None else offers
        self._on_start = on_start
        self._context = copy_context()  # So that a process does not belong to the call that started it.
        self._semaphore: AbstractAsyncContextManager[Any] = (
            nullcontext() if launch.is_async else asyncio.Semaphore(launch.calls_at_once)
        )
        self._connections: list[Connection] = []
        self._starting: asyncio.Task[None] | None = None
        self._chats: dict[str, Connection] = {}
        self._is_closed = False

    @property
    def is_running(self) -> bool:
        return bool(self._connections) and not self._connections[-1].ending

    def copy(self) -> Worker:
        """Another like it, not yet started."""
        return self._context.run(Worker, self.launch, self._offers, self._on_start)

    @property
    def pid(self) -> int | None:
        return self._connections[-1].pid if self.is_running else None

    async def start(self) -> Connection:
        """Raises WorkerError. A caller that gives up leaves a slow start to go on for the next."""
        if self._is_closed:
            raise WorkerError("the worker has been closed")
        if not (self._starting and self.is_running):
            connection = self._context.run(Connection, self.launch, self._offers)
            self._connections = [*(old for old in self._connections if not old.task.done()), connection]
            self._starting = asyncio.create_task(self._set_up(connection), context=self._context.copy())
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        connection = self._connections[-1]
        await asyncio.shield(self._starting)
        return connection

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        offers: Offers | None = None,
        chat: str | None = None,
        on_loss: Callable[[str], None] | None = None,
    ) -> Any:
        """Call a method of the program. Raises WorkerError, or CallError for what the method raised.

        `offers` hold during this call, and run in the caller's context. Name the `chat` for which the
        program keeps state: if that was in a process which has since ended, `on_loss` is told why.
        """
        async with self._semaphore:
            connection = await self.start()
            if chat is not None and self._chats.get(chat, connection) is not connection:
                reason = self._chats.pop(chat).ending
                if on_loss:
                    on_loss(reason)
            result = await connection.call(name, arguments or {}, offers or {})
            if chat is not None:
                self._chats[chat] = connection
            return result

    def forget(self, chat: str) -> None:
        """Note that the program has no state for this chat, so a restart need not be reported."""
        self._chats.pop(chat, None)

    def stop(self, reason: str = "the worker was restarted") -> None:
        """End the process now. The next call starts another."""
        for connection in self._connections:
            connection.end(reason)

    def close(self) -> None:
        self._is_closed = True
        self.stop("the worker was stopped")

    async def wait_stopped(self) -> None:
        if self._connections:
            await asyncio.wait([connection.task for connection in self._connections])

    async def _set_up(self, connection: Connection) -> None:
        launch = self.launch
        threads = 1 if launch.is_async else launch.calls_at_once
        try:
            async with asyncio.timeout(launch.start_timeout):
                await connection.call(
                    "", {"setup": launch.setup, "sources": launch.sources, "threads": threads}, {}
                )
                if self._on_start:
                    await self._on_start(connection)
        except BaseException as error:
            connection.end("the worker could not be started")
            if isinstance(error, TimeoutError):
                raise WorkerError(f"the worker did not start within {launch.start_timeout:g} s") from None
            raise
