"""One chat's interpreter: its process, and the limits that the system cannot keep by itself."""

from __future__ import annotations

import asyncio
import stat
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

from core.builtin.interpreter.folder import Folder
from core.builtin.interpreter.functions import Function
from core.builtin.interpreter.sandbox import Sandbox
from core.builtin.interpreter.settings import InterpreterSettings
from core.workers import Launch, Offers, Worker, WorkerError

PROGRAM = "core.builtin.interpreter.child.program"
GRACE = 3
"""Seconds that code gets, after its time limit, to heed the interruption."""
SETUP_TIMEOUT = 120
BUSY_POLL, IDLE_POLL = 0.1, 1.0
BUBBLEWRAP_PROCESSES = 2


class Kernel:
    """Hold `lock` around each use."""

    def __init__(self, folder: Folder, python: Path, sandbox: Sandbox, settings: InterpreterSettings) -> None:
        self.lock = asyncio.Lock()
        self.last_used = monotonic()
        self.settings = settings
        self._folder, self._python, self._sandbox = folder, python, sandbox
        self._worker = Worker(self._launch())
        self._watching: asyncio.Task[None] | None = None
        self._connection: Any = None

    @property
    def is_running(self) -> bool:
        return self._worker.is_running

    async def start(self, settings: InterpreterSettings) -> str:
        """Returns why the chat's variables are gone, if they are. Raises WorkerError."""
        if settings != self.settings:
            self.settings = settings
            self.stop("its settings changed")
        if self._connection and not self._connection.ending:
            await asyncio.to_thread(self._folder.use)
            return ""
        self.stop("its start was cancelled")  # A worker goes on starting without its caller.
        await self._worker.wait_stopped()
        if self._watching:
            self._watching.cancel()
        if await asyncio.to_thread(self._is_over_disk):
            await asyncio.to_thread(self._folder.trim, self.settings.disk_mb * 2**20)
        was_used = await asyncio.to_thread(self._folder.use)
        loss = self._connection.ending if self._connection else "the bot or this plugin was restarted"
        self._worker.launch = self._launch()
        self._connection = await self._worker.start()
        self._watching = asyncio.create_task(self._watch())
        return loss if was_used else ""

    async def receive(self, name: str, data: bytes) -> None:
        await self._call("receive", {"name": name, "data": data}, {}, SETUP_TIMEOUT)

    async def run(self, code: str, functions: list[Function], offers: Offers) -> dict[str, Any]:
        """Raises WorkerError when the process has ended."""
        await self._call("prepare", {"code": code}, {}, SETUP_TIMEOUT)
        request = {"code": code, "functions": list(map(asdict, functions)), "timeout": self.settings.timeout}
        reply: dict[str, Any] = await self._call("run", request, offers, self.settings.timeout)
        await self._enforce()  # Quick code ends before the periodic check of its limits.
        if not self.is_running:
            raise WorkerError(self._connection.ending)
        return reply

    def stop(self, reason: str) -> None:
        self._worker.stop(reason)

    async def close(self) -> None:
        self._worker.close()
        await self._worker.wait_stopped()

    async def _call(self, name: str, arguments: dict[str, Any], offers: Offers, timeout: float) -> Any:
        reason = f"the code timed out after {timeout:g} s"
        deadline = asyncio.get_running_loop().call_later(timeout + GRACE, self.stop, reason)
        try:
            return await self._connection.call(name, arguments, offers)
        finally:
            deadline.cancel()
            self.last_used = monotonic()

    def _launch(self) -> Launch:
        folder, settings = self._folder, self.settings
        return Launch(
            "interpreter",
            self._python,
            PROGRAM,
            folder.work,
            folder.home,
            setup={"output_chars": settings.output_chars},
            variables={"TMPDIR": str(folder.home)},
            idle_timeout=settings.idle_timeout,
            start_timeout=SETUP_TIMEOUT,
            memory_mb=settings.memory_mb,
            wrap=lambda command, variables: self._sandbox.wrap(
                command, variables, [folder.work, folder.home], settings
            ),
        )

    async def _watch(self) -> None:
        """Between calls too, since code can leave threads and processes running."""
        looked = monotonic()
        while self.is_running:
            await asyncio.sleep(BUSY_POLL)
            if self.lock.locked() or monotonic() - looked > IDLE_POLL:
                await self._enforce()
                looked = monotonic()

    async def _enforce(self) -> None:
        if (pid := self._worker.pid) and (excess := await asyncio.to_thread(self._excess, pid)):
            self.stop(excess)

    def _excess(self, pid: int) -> str:
        import psutil

        settings, family = self.settings, [pid]
        with suppress(psutil.Error):
            family += [child.pid for child in psutil.Process(pid).children(recursive=True)]
        if len(family) - BUBBLEWRAP_PROCESSES * (self._sandbox.kind == "bubblewrap") > settings.max_processes:
            return f"it ran more than {settings.max_processes} processes (max_processes)"
        if self._is_over_disk(_nameless_bytes(family)):
            return f"its files took over {settings.disk_mb} MB of disk (disk_mb), so the newest are removed"
        return ""

    def _is_over_disk(self, more: int = 0) -> bool:
        return self._folder.exceeds(self.settings.disk_mb * 2**20 - more)


def _nameless_bytes(pids: list[int]) -> int:
    """The size of files that are open and deleted, which no folder shows."""
    sizes = {}
    for pid in pids:
        with suppress(OSError):
            for handle in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    status = handle.stat()
                    if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                        sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())
