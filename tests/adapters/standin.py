"""What the stand-ins for platforms' servers share."""

import asyncio
import itertools
import json
import os
import sys
from collections import defaultdict, deque
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic

from aiohttp import web

from tests.adapters.fake import Fake


async def serve(stack, routes) -> str:
    """Serve on loopback until the stack closes, and give the address."""
    app = web.Application(client_max_size=2**26)
    app.add_routes(routes)
    runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


async def form_of(request) -> dict[str, bytes]:
    return {part.name: bytes(await part.read()) async for part in await request.multipart()}


@asynccontextmanager
async def sdk_client(script, *arguments, **environment):
    """Run a script that uses a vendor's SDK. Gives a function that reads the JSON that it prints."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", Path(__file__).with_name(script), *arguments),
        stdout=asyncio.subprocess.PIPE,
        env={**os.environ, "no_proxy": "127.0.0.1", **environment},
    )

    async def report():
        return json.loads(await asyncio.wait_for(process.stdout.readline(), 30))

    try:
        yield report
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


class RefusalError(Exception):
    """A stand-in answers with this reason, in the shape of its platform's errors."""


@dataclass
class Call:
    method: str
    params: dict
    at: float


class Calls:
    """The API calls that a stand-in got, and what a test wants it to answer to the next ones."""

    def __init__(self, changed) -> None:
        self.all: list[Call] = []
        self._changed = changed
        self._planned = defaultdict(deque)

    def answer_next(self, method, *responses):
        """Each is a response, or a coroutine function that gives one, or None for the usual answer."""
        self._planned[method].extend(responses)

    def to(self, method) -> list[dict]:
        return [call.params for call in self.all if call.method == method]

    async def note(self, method, params) -> web.Response | None:
        self.all.append(Call(method, params, monotonic()))
        self._changed()
        planned = self._planned[method].popleft() if self._planned[method] else None
        return await planned() if callable(planned) else planned


class StandIn(Fake):
    """The base of the fakes that imitate a platform's servers themselves."""

    common = frozenset(
        {"groups", "replies", "images_in", "files_in", "images_out", "files_out"}
        | {"redelivery", "outages", "credentials", "pushes"}
    )
    """The `features` that nearly all have."""

    def __init__(self):
        super().__init__()
        self.calls = Calls(self.changed)
        self.socket = None
        self.connections = 0
        self.files = {}
        self.is_admin = False
        self._numbers = itertools.count(1)

    async def promote(self):
        self.is_admin = True

    async def cut(self, code=1011):
        await self.until(lambda: self.socket is not None)
        socket, self.socket = self.socket, None
        await socket.close(code=code)

    @asynccontextmanager
    async def _accept(self, request):
        """A WebSocket, which is forgotten at its end if it has become `self.socket`."""
        await (socket := web.WebSocketResponse(timeout=1)).prepare(request)
        try:
            yield socket
        finally:
            if self.socket is socket:
                self.socket = None

    def _use(self, socket):
        self.socket = socket
        self.connections += 1
        self.changed()

    def _routes(self, prefix, calls):
        """`calls` has a function for each "METHOD /path". The subclass's `_call` gets it and the request."""
        return [
            web.route(*route.replace(" ", f" {prefix}").split(), partial(self._call, answer))
            for route, answer in calls.items()
        ]

    async def _answer(self, name, params, usual):
        """Note a call, and give what a test has planned, or else `usual()`: JSON, or a whole response."""
        if (result := await self.calls.note(name, params)) is None:
            result = usual()
            self.changed()
        return web.json_response(result) if isinstance(result, dict) else result

    async def _serve_file(self, request):
        return web.Response(body=self.files[request.match_info["file"]].data)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
