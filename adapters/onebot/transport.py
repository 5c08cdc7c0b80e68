"""The two ways to get a WebSocket: Roost dials (forward), or the OneBot side does (reverse)."""

from __future__ import annotations

import asyncio
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import aiohttp

from adapters.onebot.client import WRONG_TOKEN
from adapters.onebot.settings import OneBotSettings
from core.adapter import SetupError, UnavailableError, log, proxy_for, split_address

if TYPE_CHECKING:
    from aiohttp import web

MAX_FRAME_BYTES = 128 * 2**20
"""Files come as base64 inside a response."""
HANDSHAKE_TIMEOUT = 10.0
CLOSE_TIMEOUT = 1.0


@asynccontextmanager
async def dial(url: str, settings: OneBotSettings) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
    token = settings.access_token
    async with aiohttp.ClientSession() as http:
        try:
            async with asyncio.timeout(HANDSHAKE_TIMEOUT):
                socket = await http.ws_connect(
                    url,
                    headers={"Authorization": f"Bearer {token}"} if token else None,
                    proxy=proxy_for(url, settings.proxy),
                    heartbeat=settings.heartbeat,
                    max_msg_size=MAX_FRAME_BYTES,
                    timeout=aiohttp.ClientWSTimeout(ws_close=CLOSE_TIMEOUT),
                )
        except aiohttp.WSServerHandshakeError as error:
            if error.status in (401, 403):
                raise SetupError(WRONG_TOKEN) from None
            raise UnavailableError(
                f"{url} answered HTTP {error.status}. Check that it is the OneBot side's WebSocket server."
            ) from None
        except (aiohttp.ClientError, OSError):
            raise UnavailableError(
                f"Nothing answers at {url}. Start the OneBot side, with its WebSocket server turned on."
            ) from None
        async with socket:
            yield socket


@asynccontextmanager
async def listen(
    address: str, settings: OneBotSettings, accept: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
) -> AsyncIterator[None]:
    """Pass `accept` each request that may come in, whatever its path."""
    from aiohttp import web

    async def admit(request: web.BaseRequest) -> web.StreamResponse:
        if _is_authorised(request, settings.access_token):
            return await accept(request)
        log.warning("a OneBot connection was refused: its access token is wrong", peer=request.remote)
        return web.Response(status=401, text="Give the access_token of this adapter in Roost's config.toml.")

    runner = web.ServerRunner(web.Server(admit, access_log=None), shutdown_timeout=CLOSE_TIMEOUT)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *split_address(address)).start()
        except OSError as error:
            raise UnavailableError(
                f"Roost cannot listen on {address} ({error.strerror}). Free the port, or change listen."
            ) from None
        yield
    finally:
        await runner.cleanup()


async def upgrade(request: web.BaseRequest, settings: OneBotSettings) -> web.WebSocketResponse:
    from aiohttp import web

    socket = web.WebSocketResponse(
        heartbeat=settings.heartbeat, max_msg_size=MAX_FRAME_BYTES, compress=False, timeout=CLOSE_TIMEOUT
    )
    await socket.prepare(request)
    return socket


def _is_authorised(request: web.BaseRequest, token: str) -> bool:
    if not token:
        return "Origin" not in request.headers  # Any web page may open a WebSocket to loopback.
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in ("bearer", "token"):
        given = request.query.get("access_token", "")
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())
