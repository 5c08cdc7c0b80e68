"""The worker's end of the connection.

A program is a class, built as `Program(host, **setup)`. The host calls its public methods by name, with
keyword arguments. Plain methods run on the main thread, unless the launch asks for several calls at once.
Coroutines run side by side on one event loop, and can be cancelled.
"""

from __future__ import annotations

import inspect
import itertools
import os
import sys
import threading
import traceback
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Callable

from . import wire
from .sources import Sources
from .values import simplify

_current_call: ContextVar[int | None] = ContextVar("current_call", default=None)


class HostError(Exception):
    """The host refused a call, or failed in it."""


class Refusal(Exception):  # noqa: N818
    """Raised by a program, its message reaches the host as it is, without a type or a traceback."""


class Host:
    sources: Sources
    plain_errors: tuple[type[Exception], ...] = (Refusal,)

    def __init__(self) -> None:
        # The standard streams become private, so that nothing a plugin prints or reads can disturb them.
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        with suppress(OSError):  # When the machine runs out of memory, Linux ends a worker and not the bot.
            Path("/proc/self/oom_score_adj").write_text("1000")
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._asked: dict[int, Future[Any]] = {}
        self._queue: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._tasks: dict[int, Any] = {}
        self._loop: Any = None
        self._program: Any = None

    def ask(self, name: str, /, **arguments: Any) -> Future[Any]:
        """Call something that the host offers. The future's `result()` raises HostError."""
        number = next(self._ids)
        answer = self._asked[number] = Future()
        answer.set_running_or_notify_cancel()
        self._send({"id": number, "call": name, "arguments": arguments, "during": _current_call.get()})
        return answer

    def serve(self, find_program: Callable[[], Any]) -> None:
        def start(setup: dict[str, Any], sources: dict[str, bytes], threads: int) -> None:
            self.sources = Sources(sources)
            self._program = find_program()(self, **setup)
            for _ in range(threads - 1):
                threading.Thread(target=self._work, daemon=True).start()

        threading.Thread(target=self._listen, daemon=True).start()
        self._run(self._queue.get(), start)
        self._work()

    def _listen(self) -> None:
        try:
            while True:
                text, blobs = wire.HEADER.unpack(self._incoming.read(wire.HEADER.size))
                self._receive(wire.decode(self._incoming.read(text), self._incoming.read(blobs)))
        finally:
            os._exit(0)  # The host has gone.

    def _receive(self, message: dict[str, Any]) -> None:
        if "cancel" in message:
            if self._loop:
                self._loop.call_soon_threadsafe(self._cancel, message["cancel"])
        elif "error" in message:
            self._asked.pop(message["id"]).set_exception(HostError(message["error"]))
        elif "result" in message:
            self._asked.pop(message["id"]).set_result(message["result"])
        elif inspect.iscoroutinefunction(getattr(self._program, message["call"], None)):
            self._start_task(message)
        else:
            self._queue.put(message)

    def _work(self) -> None:
        while True:
            self._run(self._queue.get())

    def _run(self, call: dict[str, Any], function: Callable[..., Any] | None = None) -> None:
        _current_call.set(call["id"])
        try:
            result = (function or getattr(self._program, call["call"]))(**call["arguments"])
            self._send({"id": call["id"], "result": result})
        except BaseException as error:
            self._fail(call, error)

    def _start_task(self, call: dict[str, Any]) -> None:
        import asyncio

        async def run() -> None:
            _current_call.set(call["id"])
            self._tasks[call["id"]] = asyncio.current_task()
            try:
                result = await getattr(self._program, call["call"])(**call["arguments"])
                self._send({"id": call["id"], "result": result})
            except BaseException as error:
                self._fail(call, error)
            finally:
                del self._tasks[call["id"]]

        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=self._run_loop, daemon=True).start()
        self._loop.call_soon_threadsafe(self._loop.create_task, run())

    def _run_loop(self) -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # From a task that a plugin started.
                self._loop.run_forever()

    def _cancel(self, number: int) -> None:
        # One turn of the loop later, when a task that was only just made has started.
        self._loop.call_soon(lambda: number in self._tasks and self._tasks[number].cancel())

    def _fail(self, call: dict[str, Any], error: BaseException) -> None:
        if isinstance(error, self.plain_errors):
            self._send({"id": call["id"], "error": str(error)})
            return
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno or 0))
        own = [f"{file}, line {line}" for file, line in places if file in self.sources.files]
        self._send(
            {
                "id": call["id"],
                "error": f"{type(error).__name__}: {error}" if str(error) else type(error).__name__,
                "where": own[-1] if own else "",
                "traceback": "".join(traceback.format_exception(type(error), error, error.__traceback__)),
                "missing": _missing_module(error),
            }
        )

    def _send(self, message: dict[str, Any]) -> None:
        frame = wire.encode(message, simplify)
        with self._writing:
            self._outgoing.write(frame)
            self._outgoing.flush()


def _missing_module(error: BaseException | None) -> str | None:
    """Also behind `except ImportError: raise ImportError("Please install ...")`."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__context__
    name = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    return name if name and name not in sys.modules else None
