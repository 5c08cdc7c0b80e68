"""A host that is being timed. Every user asks the same question, and must get the model's one answer."""

from __future__ import annotations

import asyncio
import itertools
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from time import perf_counter

import psutil

from benchmarks.harness import Harness, launch
from core.base.fastjson import Json

QUESTION = "Which day suits everyone for the hike, and who brings what?"
ANSWER = "Saturday suits everyone. You bring the map, and the others bring lunch."


class Host(Harness):
    """Roost, unless a subclass starts something else."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.model_delay = 0.0
        self._waiting: dict[int, asyncio.Future[str]] = {}
        self._ids = itertools.count(1)

    def config(self) -> Json:
        config = super().config()
        config["providers"]["main"]["max_concurrent"] = 0
        return config

    async def answer(self, messages: list[Json]) -> Json:
        if self.model_delay:
            await asyncio.sleep(self.model_delay)
        return {"content": ANSWER}

    def receive(self, user: int, text: str) -> None:
        if reply := self._waiting.pop(user, None):
            reply.set_result(text)

    async def boot(self) -> float:
        """Start the host. Returns the seconds until its first answer."""
        began = perf_counter()
        await self.start()
        waits = [asyncio.create_task(each.wait()) for each in (self.connected, self.process)]
        await asyncio.wait(waits, timeout=300, return_when=asyncio.FIRST_COMPLETED)
        for each in waits:
            each.cancel()
        if not self.connected.is_set():
            raise RuntimeError(f"The host did not connect:\n{self._end_of_log()}")
        await self.ask(next(self._ids) + 10**9)
        return perf_counter() - began

    async def ask(self, user: int) -> float:
        """Seconds until the answer. One that is lost, or is not the model's, is an error."""
        reply = self._waiting[user] = asyncio.get_running_loop().create_future()
        began = perf_counter()
        await self.post(user, QUESTION, next(self._ids))
        async with asyncio.timeout(120):
            if (text := await reply) != ANSWER:
                raise RuntimeError(f"The host answered {text!r}:\n{self._end_of_log()}")
        return perf_counter() - began

    async def converse(self, users: range, *, turns: int = 1, seconds: float = 0) -> float:
        """These users talk at once, for at least so many turns and seconds. Returns ms of CPU for a turn."""

        async def talk(user: int) -> int:
            count = 0
            while count < turns or perf_counter() < end:
                await self.ask(user)
                count += 1
            return count

        before, end = self.cpu_seconds(), perf_counter() + seconds
        counts = await asyncio.gather(*map(talk, users))
        return (self.cpu_seconds() - before) / sum(counts) * 1000

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 2**20

    def _end_of_log(self) -> str:
        return (self.home / "log.txt").read_text(errors="replace")[-3000:]


class Script(Host):
    """A host that is one file of this folder. Its argument is the stand-ins' port."""

    def __init__(self, home: Path, file: str, python: Path | str = sys.executable) -> None:
        super().__init__(home)
        self.command = [python, Path(__file__).with_name(file)]

    async def start(self) -> None:
        self.process = await launch([*self.command, str(self.port)], self.home)


@asynccontextmanager
async def hosting(kind: type[Host] = Host, *arguments: object) -> AsyncIterator[Host]:
    """A host in a fresh home. Call `boot` to start it."""
    with tempfile.TemporaryDirectory() as home:
        async with kind(Path(home), *arguments).serving() as host:
            yield host
