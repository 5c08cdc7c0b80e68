"""Answering one of aiohttp's requests with an ASGI application."""

from __future__ import annotations

import asyncio
from collections.abc import MutableMapping
from typing import Any

from aiohttp import WSMsgType, web

Message = MutableMapping[str, Any]

HANG_UP_POLL = 1.0


def scope_of(request: web.Request) -> dict[str, Any]:
    is_socket = request.headers.get("Upgrade", "").lower() == "websocket"
    offered = request.headers.get("Sec-WebSocket-Protocol", "").split(",")
    return {
        "type": "websocket" if is_socket else "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": f"{request.version.major}.{request.version.minor}",
        "method": request.method,
        "scheme": request.scheme.replace("http", "ws") if is_socket else request.scheme,
        "path": request.path,
        "raw_path": request.rel_url.raw_path.encode(),
        "root_path": "",
        "query_string": request.rel_url.raw_query_string.encode(),
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
        "client": (request.remote, 0),
        "subprotocols": [name.strip() for name in offered if name.strip()],
    }


class HttpExchange:
    def __init__(self, request: web.Request, body: bytes) -> None:
        self._request = request
        self._body: bytes | None = body
        self._response: web.StreamResponse | None = None

    async def receive(self) -> Message:
        if (body := self._body) is not None:
            self._body = None
            return {"type": "http.request", "body": body}
        while self._request.transport is not None:  # noqa: ASYNC110 - aiohttp has no event for it
            await asyncio.sleep(HANG_UP_POLL)
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = [(name.decode("latin-1"), text.decode("latin-1")) for name, text in message["headers"]]
            self._response = web.StreamResponse(status=message["status"], headers=headers)
            await self._response.prepare(self._request)
        elif self._response is not None and message.get("body") and self._request.method != "HEAD":
            await self._response.write(message["body"])

    async def finish(self, *, failed: bool) -> web.StreamResponse:
        if self._response is None:
            return web.json_response({"error": "The plugin gave no answer. See the log."}, status=500)
        if failed:  # The client must not take a part for the whole, or wait for the rest.
            self._response.force_close()
        return self._response


class SocketExchange:
    def __init__(self, request: web.Request) -> None:
        self._request = request
        self._socket: web.WebSocketResponse | None = None
        self._has_connected = False

    async def receive(self) -> Message:
        if not self._has_connected:
            self._has_connected = True
            return {"type": "websocket.connect"}
        if self._socket is None:
            raise RuntimeError("Accept the WebSocket before reading from it.")
        frame = await self._socket.receive()
        if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
            return {
                "type": "websocket.receive",
                "text" if frame.type is WSMsgType.TEXT else "bytes": frame.data,
            }
        return {"type": "websocket.disconnect", "code": self._socket.close_code or 1005}

    async def send(self, message: Message) -> None:
        socket = self._socket
        if message["type"] == "websocket.accept":
            protocols = [message["subprotocol"]] if message.get("subprotocol") else []
            self._socket = web.WebSocketResponse(protocols=protocols, heartbeat=30)
            await self._socket.prepare(self._request)
        elif socket is None:
            return  # It is refused.
        elif message["type"] == "websocket.close":
            await socket.close(code=message.get("code", 1000), message=(message.get("reason") or "").encode())
        elif message.get("text") is not None:
            await socket.send_str(message["text"])
        else:
            await socket.send_bytes(message["bytes"])

    async def finish(self, *, failed: bool) -> web.StreamResponse:
        if self._socket is None:
            return web.json_response({"error": "The plugin did not accept the WebSocket."}, status=403)
        await self._socket.close(code=1011 if failed else 1000)
        return self._socket
