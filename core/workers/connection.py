"""One run of a worker's process, and the calls that pass between it and the host."""

from __future__ import annotations

import asyncio
import itertools
import math
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

from core.base.errors import RoostError, describe
from core.base.logs import log
from core.workers.child import wire
from core.workers.launch import Launch
from core.workers.processes import OutputLog, kill, running

CANCEL_GRACE = 2.0
BUSY_POLL, CHILDREN_POLL, IDLE_POLL = 0.1, 1.0, 10.0
"""Seconds between checks of its memory. Finding the processes that it started costs more."""
LINES_A_SECOND = 200

Offers = Mapping[str, Callable[..., Awaitable[Any]]]
"""What a worker may call in the host, by name."""


class WorkerError(RoostError):
    """A call got no result."""


class CallError(WorkerError):
    """The code in the worker raised. The worker goes on."""

    def __init__(self, reason: str, where: str = "", missing: str | None = None) -> None:
        super().__init__(f"{where}: {reason}" if where else reason)
        self.reason = reason
        self.missing = missing
        """The module that could not be imported, if that was the cause."""


@dataclass
class _Call:
    answer: asyncio.Future[Any]
    offers: Offers
    context: Context
    callbacks: set[asyncio.Task[None]] = field(default_factory=set)


class Connection:
    def __init__(self, launch: Launch, offers: Offers) -> None:
        self.ending = ""
        """Why it takes no more calls, once that is so."""
        self._launch = launch
        self._ids = itertools.count(1)
        self._calls: dict[int, _Call] = {}
        loop = asyncio.get_running_loop()
        self._between_calls = _Call(loop.create_future(), offers, copy_context())
        self._process: Process | None = None
        self._spawned = asyncio.Event()
        self._called = asyncio.Event()
        self._last_used = monotonic()
        self._output = OutputLog(partial(log.info, plugin=launch.name), LINES_A_SECOND)
        self.task = asyncio.create_task(self._run())

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def call(self, name: str, arguments: Mapping[str, Any], offers: Offers) -> Any:
        await self._spawned.wait()
        if self.ending:
            raise WorkerError(self.ending)
        number = next(self._ids)
        try:
            self._send({"id": number, "call": name, "arguments": arguments})
        except ValueError as error:
            raise CallError(str(error)) from None
        call = self._calls[number] = _Call(asyncio.get_running_loop().create_future(), offers, copy_context())
        self._called.set()
        try:
            return await call.answer
        except asyncio.CancelledError:
            self._abandon(number)
            raise
        finally:
            self._last_used = monotonic()
            for task in call.callbacks if not self._launch.is_async else ():
                task.cancel()
            if self.ending and all(other.answer.done() for other in self._calls.values()):
                self.end(self.ending)

    def end(self, reason: str) -> None:
        self.ending = self.ending or reason
        if self._process is None:
            self.task.cancel()
        elif self._process.returncode is None:
            kill(self._process)
        self._spawned.set()

    def _abandon(self, number: int) -> None:
        """A thread cannot be stopped, so its process ends, once the calls beside it have their results."""
        reason = "the worker was stopped, because a call took too long or was cancelled"

        def end_if_running() -> None:
            if number in self._calls:
                self.end(reason)

        if self._launch.is_async:
            self._send({"cancel": number})
            asyncio.get_running_loop().call_later(CANCEL_GRACE, end_if_running)
        elif number in self._calls:
            self.ending = self.ending or reason

    async def _run(self) -> None:
        launch = self._launch
        try:
            await asyncio.to_thread(launch.cache.mkdir, parents=True, exist_ok=True)
            pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
            async with running(
                launch.command(), env=launch.all_variables(), cwd=launch.folder, **pipes
            ) as process:
                self._process = process
                self._spawned.set()
                await self._serve(process)
        except (OSError, ValueError, RoostError) as error:
            self.ending = self.ending or f"the worker could not be started: {describe(error)}"
        finally:
            self.ending = self.ending or "the worker was stopped"
            self._spawned.set()
            for call in (*self._calls.values(), self._between_calls):
                for task in call.callbacks:
                    task.cancel()
            for call in self._calls.values():
                if not call.answer.done():
                    call.answer.set_exception(WorkerError(self.ending))

    async def _serve(self, process: Process) -> None:
        """Returns when the process has ended."""
        assert process.stderr is not None
        printing = asyncio.create_task(self._output.follow(process.stderr))
        others = [asyncio.create_task(self._read(process)), asyncio.create_task(self._watch(process))]
        try:
            await asyncio.wait(others, return_when=asyncio.FIRST_COMPLETED)
            expected, self.ending = self.ending, self.ending or "the worker crashed"
            await asyncio.wait([printing], timeout=0.5)
            if not expected:
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.5):
                        await process.wait()
                self.ending += f" ({_exit_of(process)})"
                last_line = next(reversed(self._output.last_lines), "")
                log.warning(self.ending, plugin=self._launch.name, last_output=last_line)
        finally:
            for task in (printing, *others):
                task.cancel()

    async def _read(self, process: Process) -> None:
        assert process.stdout is not None
        read = process.stdout.readexactly
        try:
            while True:
                text, blobs = wire.HEADER.unpack(await read(wire.HEADER.size))
                wire.check_size(text, blobs)
                self._receive(wire.decode(await read(text), await read(blobs)))
        except (EOFError, ConnectionError):
            return
        except Exception as error:
            self.end(f"the worker was stopped, because it sent what cannot be read ({describe(error)})")

    def _receive(self, message: dict[str, Any]) -> None:
        if "call" in message:
            call = self._calls.get(message["during"], self._between_calls)
            offers = {**self._between_calls.offers, **call.offers}
            task = asyncio.create_task(self._answer(message, offers), context=call.context.copy())
            call.callbacks.add(task)
            task.add_done_callback(call.callbacks.discard)
            return
        answer = self._calls[message["id"]].answer
        if answer.done():
            pass  # Its caller has given up.
        elif "error" in message:
            if message.get("traceback") and not message.get("missing"):
                log.info(
                    "a call failed in the worker", plugin=self._launch.name, exception=message["traceback"]
                )
            answer.set_exception(
                CallError(message["error"], message.get("where", ""), message.get("missing"))
            )
        else:
            answer.set_result(message["result"])
        del self._calls[message["id"]]

    async def _answer(self, message: dict[str, Any], offers: Offers) -> None:
        try:
            if message["call"] not in offers:
                raise WorkerError(f"the host does not offer {message['call']} at this point")
            self._send({"id": message["id"], "result": await offers[message["call"]](**message["arguments"])})
        except Exception as error:
            self._send({"id": message.get("id"), "error": describe(error)})

    def _send(self, message: dict[str, Any]) -> None:
        if self._process and (pipe := self._process.stdin) and not pipe.is_closing():
            pipe.write(wire.encode(message))

    async def _watch(self, process: Process) -> None:
        """Also notices an exit while a process that the worker started keeps its pipes open."""
        import psutil

        idle_timeout = self._launch.idle_timeout or math.inf
        limit = self._launch.memory_mb or min(psutil.virtual_memory().total / 2**21, 4096)
        children_checked = monotonic()
        while process.returncode is None:
            if not self._calls:
                self._called.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(IDLE_POLL, idle_timeout)):
                        await self._called.wait()
            await asyncio.sleep(BUSY_POLL)
            if not self._calls and monotonic() - self._last_used > idle_timeout:
                self.end(f"the worker stopped after {idle_timeout:g} s without a call")
            is_due = monotonic() - children_checked > CHILDREN_POLL
            if with_children := is_due or self._launch.wrap is not None:
                children_checked = monotonic()
            if await asyncio.to_thread(_megabytes, process.pid, with_children) > limit:
                self.end(f"the worker was stopped, because it used over {limit:.0f} MB of memory (memory_mb)")


def _megabytes(pid: int, with_children: bool) -> float:
    import psutil

    try:
        root = psutil.Process(pid)
        family = [root, *root.children(recursive=True)] if with_children else [root]
        return sum(each.memory_info().rss for each in family) / 2**20
    except psutil.Error:
        return 0


def _exit_of(process: Process) -> str:
    code = process.returncode
    if code is None:
        return "it closed its connection"
    return f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
