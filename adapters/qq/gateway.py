"""The socket that events come on. After a break, or a restart, QQ replays those after the last one saved."""

from collections.abc import Awaitable, Callable
from typing import NoReturn

from aiohttp import ClientWebSocketResponse

from adapters.qq.api import Api
from core.adapter import AdapterHost, Json, RateLimitedError, SetupError, UnavailableError, fastjson, frames

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION = 0, 1, 2, 6, 7, 9
MESSAGES, INTERACTIONS = 1 << 25, 1 << 26
STALE_TOKEN, TOO_FAST, SESSION_EXPIRED = 4004, 4008, 4009
SESSION_GONE = {4006, 4007, *range(4900, 4914)}
NEEDS_OWNER = {
    4014: "QQ has not granted this bot group and private messages, or buttons. Check its rights at q.qq.com.",
    4914: 'The bot is not published. Set api_url to "https://sandbox.api.sgroup.qq.com" until it is.',
    4915: "QQ has banned this bot. See why at q.qq.com.",
}
HELLO_TIMEOUT = 10


class Gateway:
    def __init__(
        self,
        api: Api,
        host: AdapterHost,
        intents: int,
        take: Callable[[Json], Awaitable[None]],
        connected: Callable[[], None],
    ) -> None:
        """`take` returns once the event is committed."""
        self._api = api
        self._host = host
        self._intents = intents
        self._take = take
        self._connected = connected
        self._url = ""
        self._session: Json = {}

    async def run(self) -> NoReturn:
        self._session = await self._host.state.get("session", {})
        if self._session.get("intents") != self._intents:
            self._session = {}
        while True:
            # QQ allows few such calls, so an address that worked is used again.
            url, self._url = self._url or (await self._api.call("GET", "/gateway"))["url"], ""
            async with self._api.socket(url) as socket:
                self._url = url
                await self._listen(socket)

    async def _listen(self, socket: ClientWebSocketResponse) -> None:
        """Returns when QQ asks for a new connection, as it does every half hour or so."""
        hello = await socket.receive_json(timeout=HELLO_TIMEOUT)
        await socket.send_json(await self._login())
        is_ready = False

        async def beat() -> None:
            await socket.send_json({"op": HEARTBEAT, "d": self._session.get("seq")})

        async for text in frames(socket, beat, hello["d"]["heartbeat_interval"] / 1000 * 0.8):
            frame = fastjson.loads(text)
            if frame["op"] == RECONNECT and is_ready:
                return None
            if frame["op"] == INVALID_SESSION:
                return await self._start_afresh()
            if frame["op"] == DISPATCH:
                if frame["t"] == "READY":
                    self._session = {"id": frame["d"]["session_id"], "intents": self._intents}
                if frame["t"] in ("READY", "RESUMED"):
                    is_ready = True
                    self._connected()
                else:
                    await self._take(frame)
                self._session["seq"] = frame.get("s") or self._session.get("seq", 0)
                await self._host.state.set("session", self._session)
        if not (is_ready and socket.close_code == SESSION_EXPIRED):
            await self._closed_with(socket.close_code)
        return None

    async def _closed_with(self, code: int | None) -> None:
        if code in SESSION_GONE:
            return await self._start_afresh()
        if code in NEEDS_OWNER:
            raise SetupError(NEEDS_OWNER[code])
        if code == TOO_FAST:
            raise RateLimitedError(60)
        if code == STALE_TOKEN:
            self._api.token.expire()
        raise UnavailableError(f"QQ has closed the connection (code {code}).")

    async def _login(self) -> Json:
        token = f"QQBot {await self._api.token.get()}"
        if session := self._session:
            return {"op": RESUME, "d": {"token": token, "session_id": session["id"], "seq": session["seq"]}}
        return {"op": IDENTIFY, "d": {"token": token, "intents": self._intents, "shard": [0, 1]}}

    async def _start_afresh(self) -> None:
        if not self._session:
            self._api.token.expire()
            raise UnavailableError("QQ has refused a new session. Check the bot's state at q.qq.com.")
        self._session = {}
        await self._host.state.delete("session")
