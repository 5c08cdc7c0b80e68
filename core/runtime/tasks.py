"""The host's own tasks."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar

from core.base.logs import current_chat, log

Result = TypeVar("Result")


class Tasks:
    """Starts each task in the bot's own context. In its caller's, a plugin could end up owning it."""

    def __init__(self) -> None:
        self.context = Context()
        self._running: dict[asyncio.Task[Any], Callable[[asyncio.Task[Any]], None] | None] = {}

    def start(self) -> None:
        self.loop = asyncio.get_running_loop()

    def spawn_threadsafe(self, work: Coroutine[Any, Any, Any]) -> None:
        self.loop.call_soon_threadsafe(self.spawn, work)

    def spawn(
        self,
        work: Coroutine[Any, Any, Result],
        chat: str | None = None,
        then: Callable[[asyncio.Task[Any]], None] | None = None,
    ) -> asyncio.Task[Result]:
        context = self.context.copy()
        if chat:
            context.run(current_chat.set, chat)
        task = asyncio.Task(work, name=chat, context=context)
        self._running[task] = then
        task.add_done_callback(self._finished, context=context)
        return task

    async def close(self) -> None:
        await cancel(*self._running)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        if then := self._running.pop(task):
            then(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a task of the host failed", exc_info=error)


class ChatTasks(set[asyncio.Task[Any]]):
    """The running tasks of one chat."""

    __slots__ = ("_on_none_left", "_sid", "_tasks")

    def __init__(self, tasks: Tasks, sid: str, on_none_left: Callable[[str], None]) -> None:
        self._tasks = tasks
        self._sid = sid
        self._on_none_left = on_none_left

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        self.add(task := self._tasks.spawn(work, self._sid, self._finished))
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.discard(task)
        if not self:
            self._on_none_left(self._sid)


async def cancel(*tasks: asyncio.Task[Any], timeout: float = 2) -> set[asyncio.Task[Any]]:
    """Cancel tasks and wait for them, again and again up to `timeout`. Returns those that would not end."""
    pending = {task for task in tasks if not task.done()}
    for _ in range(4):
        if pending:
            for task in pending:
                task.cancel()
            _, pending = await asyncio.wait(pending, timeout=timeout / 4)
    return pending
