"""Child processes that get none of the bot's secrets and never outlive it."""

from __future__ import annotations

import asyncio
import os
import re
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

from core.base.secrets import is_secret_name

LONGEST_LINE = 8000

_HARMLESS = re.compile(
    r"PATH|PATHEXT|LANG|LANGUAGE|LC_\w+|TZ|TMP|TEMP|TMPDIR|USER|USERNAME|LOGNAME|SYSTEMROOT|WINDIR|COMSPEC"
    r"|LD_LIBRARY_PATH|JAVA_HOME|CUDA_\w+|\w+_NUM_THREADS|SSL_CERT_\w+|\w+_CA_BUNDLE|GIT_SSL_CAINFO"
    r"|(HTTPS?|ALL|NO)_PROXY|HF_ENDPOINT|HF_HUB_\w+",
    re.I,
)


def harmless_variables() -> dict[str, str]:
    """What programs need to find tools, certificates and a proxy that takes no password."""
    return {
        name: value
        for name, value in os.environ.items()
        if _HARMLESS.fullmatch(name) and not is_secret_name(name) and not re.search(r":[^/]*@", value)
    }


@asynccontextmanager
async def running(command: Sequence[str | Path], **options: Any) -> AsyncIterator[Process]:
    """Run a process. It and what it started end with the block, or with the bot, even on `kill -9`."""
    process = await asyncio.create_subprocess_exec(*map(str, command), start_new_session=True, **options)
    watcher = None
    try:
        if sys.platform != "win32":
            # The pipe closes however the bot ends. A process busy inside a C library would never notice.
            shell = ["/bin/sh", "-c", f"read _; kill -9 -{process.pid}"]
            with suppress(OSError):
                watcher = await asyncio.create_subprocess_exec(
                    *shell, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
                )
        yield process
    finally:
        started = [each for each in (process, watcher) if each]
        for each in started:
            kill(each)
        try:
            with suppress(TimeoutError):  # A daemon that it left behind may hold its pipes open.
                async with asyncio.timeout(1):
                    for each in started:
                        await each.wait()
        finally:
            # asyncio closes only the pipes that were read to their end, and has no public way for the rest.
            for each in started:
                vars(each)["_transport"].close()


def kill(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


async def lines_of(stream: asyncio.StreamReader) -> AsyncIterator[str]:
    """The lines that are not blank. A progress bar's carriage return ends one, as does a great length."""
    rest = b""
    while chunk := await stream.read(LONGEST_LINE):
        *lines, rest = re.split(rb"[\r\n]", rest + chunk)
        if len(rest) >= LONGEST_LINE:
            lines, rest = [*lines, rest], b""
        for line in filter(bytes.strip, lines):
            yield line.decode(errors="replace").rstrip()
        await asyncio.sleep(0)  # Under a flood of output, `read` never yields to the loop.
    if rest.strip():
        yield rest.decode(errors="replace").rstrip()


class OutputLog:
    """Passes what a process prints on to the log, up to a number of lines in each second."""

    def __init__(self, write: Callable[[str], object], lines_a_second: int) -> None:
        self.last_lines: deque[str] = deque(maxlen=5)
        self._write, self._limit = write, lines_a_second
        self._second = self._count = 0

    def add(self, line: str) -> None:
        self.last_lines.append(line)
        if (second := int(monotonic())) != self._second:
            self._second, self._count = second, 0
        self._count += 1
        if self._count <= self._limit:
            self._write(line if self._count < self._limit else "(more output is left out)")

    async def follow(self, stream: asyncio.StreamReader) -> None:
        async for line in lines_of(stream):
            self.add(line)


async def run_command(
    command: Sequence[str | Path],
    variables: Mapping[str, str],
    folder: Path | None = None,
    on_line: Callable[[str], None] = lambda line: None,
) -> tuple[int, str]:
    """Run a command to its end. Returns its exit code and the last of its output."""
    last: deque[str] = deque(maxlen=20)
    async with running(
        command, env=variables, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    ) as process:
        assert process.stdout is not None
        async for line in lines_of(process.stdout):
            last.append(line)
            on_line(line)
        return await process.wait(), "\n".join(last)


async def run_roost_python(arguments: Sequence[str], home: Path) -> tuple[int, str]:
    """`run_command` for this Python, with this copy of Roost importable and the home's own files not."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return await run_command([sys.executable, "-P", *arguments], {**os.environ, "PYTHONPATH": path}, home)
