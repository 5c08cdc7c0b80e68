"""Socket Mode. The SDK's own client would reconnect unseen by the host, even with a revoked token."""

from collections.abc import AsyncIterator, Callable

from aiohttp import ClientWebSocketResponse

from core.adapter import Json, JsonApi, SetupError, UnavailableError, fastjson, frames

SOCKET_MODE_OFF = "Socket Mode is off for this Slack app. Turn it on in the app's settings."


class SocketMode(JsonApi):
    platform = "Slack"


async def envelopes(socket: ClientWebSocketResponse, on_hello: Callable[[], None]) -> AsyncIterator[Json]:
    """It ends when Slack asks for a new connection, as it does every few hours."""
    async for text in frames(socket):
        match envelope := fastjson.loads(text):
            case {"type": "hello"}:
                on_hello()
            case {"type": "disconnect", "reason": "link_disabled"}:
                raise SetupError(SOCKET_MODE_OFF)
            case {"type": "disconnect", "reason": "warning" | "refresh_requested"}:
                return
            case {"type": "disconnect"}:
                break
            case {"type": _, "envelope_id": _, "payload": _}:
                yield envelope
    raise UnavailableError("Slack has closed the connection.")
