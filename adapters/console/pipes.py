"""The console without a terminal: a message for each line of stdin, and answers alone on stdout."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import BinaryIO

from adapters.console.view import View, progress_bar
from core.adapter import RefusedError


class Pipes(View):
    def __init__(self, settled: Callable[[], Awaitable[None]]) -> None:
        self._settled = settled
        self._tenths = -1

    async def run(self, say: Callable[[str], None]) -> None:
        if sys.stdin:
            # A reader of our own, never closed: Python aborts at exit if a thread is reading `sys.stdin`.
            stdin = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: ASYNC230, SIM115
            while line := await _read_line(stdin):
                say(line.decode("utf-8-sig", "replace"))
                await self._settled()
        await self._settled()

    async def answer(self, text: str) -> None:
        try:
            await asyncio.to_thread(_write_line, text)
        except OSError as error:
            raise RefusedError(f"The answer cannot be written to stdout: {error.strerror}.") from None

    def note(self, text: str) -> None:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)

    def progress(self, label: str, percent: int) -> None:
        if sys.stderr.isatty():
            end = "\n" if percent == 100 else "\r"
            print(progress_bar(label, percent), end=end, file=sys.stderr, flush=True)
        elif percent // 10 != self._tenths:
            self._tenths = percent // 10
            self.note(progress_bar(label, percent))


async def _read_line(stream: BinaryIO) -> bytes:
    """In a thread that does not hold up the bot's exit, as the loop's own threads would."""
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(stream.readline())
        except OSError:  # As under nohup, which leaves stdin unreadable.
            line.set_result(b"")

    threading.Thread(target=read, name="console input", daemon=True).start()
    return await asyncio.wrap_future(line)


def _write_line(text: str) -> None:
    # Not `sys.stdout`, which the command line points at stderr to keep plugins' prints out of the answers.
    with open(1, "w", encoding="utf-8", closefd=False) as stdout:
        print(text, file=stdout)
