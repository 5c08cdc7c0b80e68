"""Reading a WebSocket whose platform expects heartbeats of its own kind."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

import aiohttp

from core.adapter.errors import UnavailableError

SILENT_BEATS = 2


async def frames(
    socket: aiohttp.ClientWebSocketResponse,
    heartbeat: Callable[[], Awaitable[object]] | None = None,
    every: float = 30,
) -> AsyncIterator[Any]:
    """Each frame's text or bytes, until the socket closes. `socket.close_code` then says why.

    `heartbeat` is called every so many seconds. Raises UnavailableError when two get no frame in answer.
    """
    due, unanswered = time.monotonic() + every, 0
    while True:
        if heartbeat and (now := time.monotonic()) >= due:
            if unanswered >= SILENT_BEATS:
                raise UnavailableError("The platform has stopped answering heartbeats.")
            await heartbeat()
            due, unanswered = now + every, unanswered + 1
        frame = None
        with suppress(TimeoutError):
            async with asyncio.timeout(due - time.monotonic() if heartbeat else None):
                frame = await socket.receive()
        if frame is None:
            continue
        if frame.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            return
        yield frame.data
        unanswered = 0
