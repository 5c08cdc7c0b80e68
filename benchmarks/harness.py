"""The two ways in which benchmarks and tests run a bot: in this process, or as a process of its own."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import tomlkit
from aiohttp import ClientWebSocketResponse, WSMsgType, web

from core.base.fastjson import Json, as_text, dumps, loads
from core.testing import TestBot

ROOST = [sys.executable, Path(__file__).parents[1] / "main.py"]
BOT_ID = 90_000_000
USAGE = {"prompt_tokens": 100, "completion_tokens": 20}

Socket = web.WebSocketResponse | ClientWebSocketResponse


@asynccontextmanager
async def temporary_bot() -> AsyncIterator[TestBot]:
    """A running bot with a scripted model, in this process."""
    with tempfile.TemporaryDirectory() as home:
        await (bot := TestBot(Path(home))).start()
        try:
            yield bot
        finally:
            await bot.stop()


class Harness(ABC):
    """A bot's process, between a OneBot platform and an OpenAI-compatible model that are played on loopback.

    The stand-ins share the machine with the bot that is being measured, so they do as little as they can.
    The strict ones, which check what a bot sends, are in tests/adapters/fakes and tests/provider.
    """

    command = ROOST

    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.port = 0
        self.process: asyncio.subprocess.Process | None = None
        self.sockets: dict[str, Socket] = {}
        """The newest connection of each account."""
        self.connected = asyncio.Event()
        self._open: dict[Socket, str] = {}
        self._sent_count = 0

    @abstractmethod
    async def answer(self, messages: list[Json]) -> Json:
        """The model's message. Raise one of aiohttp's errors to refuse the request."""

    @abstractmethod
    def receive(self, user: int, text: str) -> None:
        """The bot has sent this user a message."""

    def config(self) -> Json:
        """Roost's defaults, without the pauses and rate limits."""
        address = f"127.0.0.1:{self.port}"
        account = {"type": "onebot", "url": f"ws://{address}/qq", "allow": ["*"], "send_rate_limit": 0}
        return {
            "chat": {"debounce": 0, "user_rate_limit": 0},
            "models": {"default": "main:m"},
            "providers": {"main": {"base_url": f"http://{address}/v1"}},
            "adapters": {"qq": account},
            "web": {"listen": "127.0.0.1:0"},
        }

    def set_up(self) -> None:
        """Write the bot's files."""
        (self.home / "config.toml").write_text(tomlkit.dumps(self.config()))

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Self]:
        """The stand-ins listen and the home is set up. `start` then launches the bot."""
        app = web.Application()
        app.add_routes([web.get("/{account}", self._accept), web.post("/v1/chat/completions", self._model)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        async with AsyncExitStack() as stack:
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            stack.push_async_callback(self.kill)
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=8192).start()
            self.port = runner.addresses[0][1]
            self.home.mkdir(parents=True, exist_ok=True)
            self.set_up()
            yield self

    async def start(self) -> None:
        self.process = await launch(self.command, self.home)

    async def kill(self) -> None:
        await kill(self.process)
        while self._open:  # noqa: ASYNC110 - what the bot sent last is still being read
            await asyncio.sleep(0.01)

    async def post(self, user: int, text: str, message_id: int, account: str = "qq") -> None:
        """Give the bot a private message."""
        await _push(
            self.sockets[account],
            post_type="message",
            message_type="private",
            sub_type="friend",
            message_id=message_id,
            user_id=user,
            message=[{"type": "text", "data": {"text": text}}],
            raw_message=text,
            font=0,
            sender={"user_id": user, "nickname": f"user{user}"},
        )

    async def play_platform(self, socket: Socket, account: str = "qq") -> None:
        """Answer the bot's calls until this connection ends."""
        self._open[socket], self.sockets[account] = account, socket
        try:
            with suppress(ConnectionError):
                await _push(socket, post_type="meta_event", meta_event_type="lifecycle", sub_type="connect")
            self.connected.set()
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    call = loads(frame.data)
                    done = {"status": "ok", "retcode": 0, "data": self._act(call), "echo": call.get("echo")}
                    with suppress(ConnectionError):
                        await socket.send_str(as_text(done))
        finally:
            del self._open[socket]
            self.sockets = {name: each for each, name in self._open.items()}
            if not self.sockets:
                self.connected.clear()

    async def _accept(self, request: web.Request) -> web.WebSocketResponse:
        await (socket := web.WebSocketResponse(compress=False)).prepare(request)
        await self.play_platform(socket, request.match_info["account"])
        return socket

    def _act(self, call: Json) -> Json:
        if not call["action"].startswith("send_"):
            return {"user_id": BOT_ID, "nickname": "Roost", "online": True}
        segments = call["params"]["message"]
        self.receive(call["params"]["user_id"], "".join(each["data"].get("text", "") for each in segments))
        self._sent_count += 1
        return {"message_id": -self._sent_count}

    async def _model(self, request: web.Request) -> web.Response:
        asked = loads(await request.read())
        message, streams = {"role": "assistant", **await self.answer(asked["messages"])}, asked.get("stream")
        choice = {"index": 0, "delta" if streams else "message": message, "finish_reason": "stop"}
        body = dumps({"choices": [choice], "usage": USAGE})
        if streams:
            return web.Response(body=b"data: %s\n\ndata: [DONE]\n\n" % body, content_type="text/event-stream")
        return web.Response(body=body, content_type="application/json")


async def launch(command: list, home: Path, **variables: str) -> asyncio.subprocess.Process:
    """Run a bot in its home, with these added to its environment. Its output goes to log.txt."""
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program starts from byte code.
    with (home / "log.txt").open("ab") as log:
        return await asyncio.create_subprocess_exec(
            *command, cwd=home, env=environment, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
        )


async def kill(process: asyncio.subprocess.Process | None) -> None:
    if process:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _push(socket: Socket, **event: object) -> None:
    await socket.send_str(as_text({"time": int(time.time()), "self_id": BOT_ID, **event}))
