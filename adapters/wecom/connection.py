"""The one socket, which carries both WeCom's callbacks and the bot's calls."""

import asyncio
from collections.abc import Callable
from typing import NoReturn
from uuid import uuid4

from aiohttp import ClientWebSocketResponse

from adapters.wecom.settings import WeComSettings
from core.adapter import (
    Json,
    JsonApi,
    SetupError,
    UnavailableError,
    fastjson,
    frames,
)

PAUSE = 60
PING_INTERVAL = 30
TIMEOUT = 15


class Connection(JsonApi):
    platform = "WeCom"
    setup_errors = {
        853000: "WeCom does not accept the bot_id and the secret. Copy them from the AI bot's API settings,"
        " with the long connection chosen."
    }
    pauses = {45009: PAUSE, 45033: PAUSE}
    outages = {-1, 6000}

    def __init__(self, settings: WeComSettings) -> None:
        super().__init__(settings.url, settings.proxy)
        self._settings = settings
        self._socket: ClientWebSocketResponse | None = None
        self._waiting: dict[str, asyncio.Future[Json | None]] = {}

    def code_of(self, answer: Json) -> tuple[int | None, object]:
        return answer.get("errcode") or None, str(answer.get("errmsg")).partition(", hint:")[0]

    async def listen(self, take: Callable[[Json], None], connected: Callable[[], None]) -> NoReturn:
        async with self.socket(self.url) as socket:
            login = _frame(
                "aibot_subscribe", {"bot_id": self._settings.bot_id, "secret": self._settings.secret}
            )
            await socket.send_json(login)
            try:
                async with asyncio.timeout(TIMEOUT) as logging_in:
                    async for text in frames(socket, lambda: socket.send_json(_frame("ping")), PING_INTERVAL):
                        frame = fastjson.loads(text)
                        if frame.get("headers") != login["headers"]:
                            self._route(frame, take)
                            continue
                        self._check(frame)
                        logging_in.reschedule(None)
                        self._socket = socket
                        connected()
            except TimeoutError:
                raise UnavailableError("WeCom did not answer the login in time.") from None
            finally:
                self._socket = None
                for waiting in self._waiting.values():
                    if not waiting.done():
                        waiting.set_result(None)
        raise UnavailableError(f"WeCom has closed the connection (code {socket.close_code}).")

    async def ask(self, command: str, body: Json, request_id: str = "") -> Json:
        """A reply takes the `request_id` of its callback. Raises as `Adapter.send` does."""
        frame = _frame(command, body, request_id)
        # Answers to one id cannot be told apart, so its calls take turns.
        while (request_id := frame["headers"]["req_id"]) in self._waiting:
            await asyncio.wait([self._waiting[request_id]])
        if self._socket is None:
            raise UnavailableError("WeCom is not connected.")
        waiting = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(TIMEOUT):
                await self._socket.send_json(frame, dumps=fastjson.as_text)
                answer = await waiting
        except ConnectionError:
            answer = None
        finally:
            del self._waiting[request_id]
            waiting.cancel()
        if answer is None:
            raise UnavailableError("The connection to WeCom broke before it confirmed the call.")
        self._check(answer)
        return answer.get("body") or {}

    def _check(self, answer: Json) -> None:
        if error := self.error_of(200, answer, {}):
            raise error

    def _route(self, frame: Json, take: Callable[[Json], None]) -> None:
        if not frame.get("cmd"):
            waiting = self._waiting.get((frame.get("headers") or {}).get("req_id", ""))
            if waiting and not waiting.done():
                waiting.set_result(frame)
        elif ((frame.get("body") or {}).get("event") or {}).get("eventtype") == "disconnected_event":
            # Connecting again would throw the other one out, and so on for ever.
            raise SetupError(
                "Another program has connected with this bot_id, and WeCom allows only one. Stop it, and"
                " restart Roost."
            )
        else:
            take(frame)


def _frame(command: str, body: Json | None = None, request_id: str = "") -> Json:
    frame: Json = {"cmd": command, "headers": {"req_id": request_id or f"{command}_{uuid4().hex}"}}
    return frame | ({"body": body} if body else {})
