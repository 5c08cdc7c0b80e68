"""The host's side of child.py."""

import asyncio
import contextlib
import sys
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path

HERE = Path(__file__).parent


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._last_lines: deque[str] = deque(maxlen=3)

    async def lines(self) -> AsyncIterator[str]:
        """What it prints, until it ends. Somebody has to read this, or it stalls."""
        assert self._process.stdout
        async for data in self._process.stdout:
            if line := data.decode(errors="replace").strip():
                yield line
                self._last_lines.append(line)

    async def failure(self) -> str | None:
        """Wait for its end, and say what went wrong."""
        async for _ in self.lines():
            pass
        status = await self._process.wait()
        return f"exit status {status}: {' / '.join(self._last_lines)}".removesuffix(": ") if status else None


@contextlib.asynccontextmanager
async def run_script(script: str, *arguments: object) -> AsyncIterator[Child]:
    process = await asyncio.create_subprocess_exec(
        *map(str, (sys.executable, "-P", HERE / "child.py", HERE / script, *arguments)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        limit=2**24,
        start_new_session=True,  # Ctrl-C is for the host, which may still want to finish an answer.
    )
    try:
        yield Child(process)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        assert process.stdin
        process.stdin.close()
        await process.wait()
