"""A host's process between a OneBot platform and an OpenAI-compatible model, both played on loopback."""

from __future__ import annotations

import asyncio
import itertools
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import perf_counter

import psutil
from aiohttp import web

from core.base.fastjson import as_text, dumps, loads

ROOT = Path(__file__).parents[2]
QUESTION = "Which day suits everyone for the hike, and who brings what?"
ANSWER = "Saturday suits everyone. You bring the map, and the others bring lunch."

# The shipped defaults, but for the pauses and caps that would measure themselves.
CONFIG = """
[chat]
debounce = 0
user_rate_limit = 0
[models]
default = "main:m"
[providers.main]
base_url = "http://127.0.0.1:{port}/v1"
max_concurrent = 0
[adapters.qq]
type = "onebot"
url = "ws://127.0.0.1:{port}/"
allow = ["*"]
send_rate_limit = 0
[web]
listen = "127.0.0.1:0"
"""

Command = Callable[["Host"], list[object]]


def roost(host: Host) -> list[object]:
    return [sys.executable, ROOT / "main.py"]


def script(name: str, python: object = sys.executable) -> Command:
    return lambda host: [python, Path(__file__).with_name(name), host.port]


class Host:
    def __init__(self, command: Command, home: Path) -> None:
        self.home = home
        self.port = 0
        self.model_delay = 0.0
        self._command = command
        self._child: asyncio.subprocess.Process | None = None
        self._connected = asyncio.Event()
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self._ids = itertools.count(1)

    async def start(self) -> float:
        """Seconds from the launch to the first answer."""
        await self.stop()
        self._connected.clear()
        # Every host starts from byte code, as an installed program does.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        began = perf_counter()
        with (self.home / "output.log").open("ab") as log:
            self._child = await asyncio.create_subprocess_exec(
                *map(str, self._command(self)),
                cwd=self.home,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        await asyncio.wait_for(self._connected.wait(), 60)
        await self.ask(next(self._ids) + 10**9)
        return perf_counter() - began

    async def stop(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    async def ask(self, user: int) -> float:
        """Seconds until the answer. Raises TimeoutError for a message that is lost."""
        answered = self._waiting[user] = asyncio.get_running_loop().create_future()
        began = perf_counter()
        await self._push(
            post_type="message",
            message_type="private",
            sub_type="friend",
            message_id=next(self._ids),
            user_id=user,
            message=[{"type": "text", "data": {"text": QUESTION}}],
            raw_message=QUESTION,
            font=0,
            sender={"user_id": user, "nickname": f"user{user}"},
        )
        async with asyncio.timeout(120):
            await answered
        return perf_counter() - began

    async def converse(self, users: range, turns: int) -> float:
        """All of these users talk at once. Returns the host's milliseconds of CPU for a turn."""

        async def talk(user: int) -> None:
            for _ in range(turns):
                await self.ask(user)

        before = self.cpu_seconds()
        await asyncio.gather(*map(talk, users))
        return (self.cpu_seconds() - before) / (len(users) * turns) * 1000

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def megabytes(self) -> float:
        return psutil.Process(self.pid).memory_info().rss / 2**20

    async def platform(self, request: web.Request) -> web.WebSocketResponse:
        self._socket = socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        await self._push(post_type="meta_event", meta_event_type="lifecycle", sub_type="connect")
        self._connected.set()
        with suppress(ConnectionError):
            async for frame in socket:
                call = loads(frame.data)
                done = {"status": "ok", "retcode": 0, "data": {"message_id": 1}, "echo": call.get("echo")}
                await socket.send_str(as_text(done))
                if answered := self._waiting.pop(call["params"].get("user_id"), None):
                    answered.set_result(None)
        return socket

    async def model(self, request: web.Request) -> web.Response:
        streams = loads(await request.read()).get("stream")
        if self.model_delay:
            await asyncio.sleep(self.model_delay)
        choice = {"delta" if streams else "message": {"content": ANSWER}, "finish_reason": "stop"}
        body = dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
        if streams:
            return web.Response(body=b"data: %s\n\ndata: [DONE]\n\n" % body, content_type="text/event-stream")
        return web.Response(body=body, content_type="application/json")

    async def _push(self, **event: object) -> None:
        await self._socket.send_str(as_text({"time": int(time.time()), "self_id": 1, **event}))


@asynccontextmanager
async def hosting(command: Command) -> AsyncIterator[Host]:
    """A fresh home, with both ends listening. Call `start` to launch the host."""
    with tempfile.TemporaryDirectory() as folder:
        host = Host(command, Path(folder))
        app = web.Application()
        app.add_routes([web.get("/", host.platform), web.post("/v1/chat/completions", host.model)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=8192).start()
        host.port = runner.addresses[0][1]
        (host.home / "config.toml").write_text(CONFIG.format(port=host.port))
        try:
            yield host
        finally:
            await host.stop()
            await runner.cleanup()
