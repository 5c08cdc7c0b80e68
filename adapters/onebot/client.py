"""Actions and events on a WebSocket, whichever side opened it."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

from aiohttp import ClientWebSocketResponse, WSMsgType

from core.adapter import Deadlines, Json, RefusedError, SetupError, UnavailableError, fastjson, log

if TYPE_CHECKING:
    from aiohttp.web import WebSocketResponse

    Socket = ClientWebSocketResponse | WebSocketResponse

WRONG_TOKEN = "The OneBot side refused the access token. Set access_token to the one that it is set up with."
_LOST = "The connection to the OneBot side was lost."


class Client:
    """What `get_client()` gives a plugin. It outlives connections, so a plugin may keep it."""

    def __init__(self, on_event: Callable[[Json], None], frame_mb: int = 50) -> None:
        self._frame_mb = frame_mb
        self._on_event = on_event
        self._socket: Socket | None = None
        self._deadlines = Deadlines()
        self._echoes = itertools.count(1)
        self._calls: dict[str, asyncio.Future[Json | None]] = {}

    async def send_action(
        self, action: str, params: Json | None = None, timeout: float | None = 10.0
    ) -> Json:
        """Call any action, and return the whole response: `status`, `retcode`, `data` and `message`.

        Raises UnavailableError without a connection, RefusedError if it is too large, and TimeoutError.
        """
        if (socket := self._socket) is None:
            raise UnavailableError("The OneBot side is not connected.")
        echo = str(next(self._echoes))
        call = fastjson.dumps({"action": action, "params": params or {}, "echo": echo})
        if len(call) > self._frame_mb * 2**20:
            raise RefusedError(
                f"The message is larger than the {self._frame_mb} MiB that the OneBot side takes."
            )
        answer: asyncio.Future[Json | None] = asyncio.get_running_loop().create_future()
        self._calls[echo] = answer
        try:
            with self._deadlines.after(timeout):
                await socket.send_frame(call, WSMsgType.TEXT)
                response = await answer
        except ConnectionError:
            response = None
        except TimeoutError:
            raise TimeoutError(f"The OneBot side did not answer {action} within {timeout:g} s.") from None
        finally:
            del self._calls[echo]
        if response is None:
            raise UnavailableError(_LOST)
        return response

    async def look_up(self, action: str, params: Json | None = None, timeout: float = 5.0) -> Json:
        """The data of an action that the bot can do without. It is empty after any failure."""
        try:
            data = (await self.send_action(action, params, timeout)).get("data")
        except (UnavailableError, TimeoutError):
            return {}
        return data if isinstance(data, dict) else {}

    @property
    def socket(self) -> Socket | None:
        return self._socket

    def use(self, socket: Socket | None) -> None:
        """Send actions on this socket from now on, and fail those that wait on the last one."""
        self._socket = socket
        for answer in self._calls.values():
            if not answer.done():
                answer.set_result(None)

    async def read(self, socket: Socket) -> None:
        """Take events and responses from a socket until it closes."""
        async for frame in socket:
            if frame.type is WSMsgType.ERROR:
                return
            try:
                self._take(fastjson.loads(frame.data))
            except SetupError:
                raise
            except Exception as error:  # One bad frame must not close the connection.
                log.warning("a OneBot frame was not understood", error=repr(error))

    def _take(self, frame: Json) -> None:
        if "post_type" in frame:
            self._on_event(frame)
        elif answer := self._calls.get(str(frame.get("echo"))):
            if not answer.done():
                answer.set_result(frame)
        elif frame.get("retcode") in (1401, 1403) and not frame.get("echo"):
            raise SetupError(WRONG_TOKEN)  # NapCat completes the handshake, and then says this.


def number(id: str) -> int | str:
    """An id as an action's parameter. Those are numbers, while ids inside segments are strings."""
    return int(id) if id.removeprefix("-").isdecimal() else id
