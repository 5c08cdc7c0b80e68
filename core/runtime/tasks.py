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
        self.running: set[asyncio.Task[Any]] = set()

    def start(self) -> None:
        self.loop = asyncio.get_running_loop()

    def spawn_threadsafe(self, work: Coroutine[Any, Any, Any]) -> None:
        self.loop.call_soon_threadsafe(self.spawn, work)

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        self.running.add(task := asyncio.Task(work, context=(context := self.context.copy())))
        task.add_done_callback(self.finish, context=context)
        return task

    def finish(self, task: asyncio.Task[Any]) -> None:
        self.running.remove(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a task of the host failed", exc_info=error)

    async def close(self) -> None:
        await cancel(*self.running)


class ChatTasks(set[asyncio.Task[Any]]):
    """The running tasks of one chat. Their log lines name it."""

    __slots__ = ("_all", "_context", "_on_none_left", "_sid")

    def __init__(self, tasks: Tasks, sid: str, on_none_left: Callable[[str], None]) -> None:
        self._all = tasks
        self._sid = sid
        self._on_none_left = on_none_left
        self._context = tasks.context.copy()
        self._context.run(current_chat.set, sid)

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.Task(work, loop=self._all.loop, name=self._sid, context=self._context.copy())
        task.add_done_callback(self._finish, context=self._context)
        self.add(task)
        self._all.running.add(task)
        return task

    def _finish(self, task: asyncio.Task[Any]) -> None:
        self.remove(task)
        self._all.finish(task)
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
