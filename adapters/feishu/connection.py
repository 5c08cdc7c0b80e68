"""The long connection, on which Feishu sends events and expects each to be acknowledged."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import NoReturn
from urllib.parse import parse_qs, urlsplit

from adapters.feishu.api import Api
from adapters.feishu.wire import CONTROL, DATA, LOG, METHOD, SEQUENCE, SERVICE, Frame
from core.adapter import AdapterHost, Json, UnavailableError, fastjson, frames, skip_malformed
from core.adapter.incoming import acknowledge
from core.chat import Message

PING_INTERVAL = 120
UNFINISHED = 20
"""Large events whose parts are still arriving."""


async def listen(
    api: Api,
    host: AdapterHost,
    read: Callable[[Json], Awaitable[list[Message]]],
    connected: Callable[[], None],
    spawn: Callable[[Coroutine[None, None, None]], None],
) -> NoReturn:
    endpoint = await api.endpoint()
    service = int(parse_qs(urlsplit(endpoint["URL"]).query)["service_id"][0])
    ping = bytes(Frame({SEQUENCE: 0, LOG: 0, SERVICE: service, METHOD: CONTROL}, {"type": "ping"}))
    interval = (endpoint.get("ClientConfig") or {}).get("PingInterval") or PING_INTERVAL
    parts: dict[str, dict[int, bytes]] = {}
    async with api.socket(endpoint["URL"]) as socket:
        await socket.send_bytes(ping)
        connected()
        async for data in frames(socket, lambda: socket.send_bytes(ping), interval):
            frame = Frame.read(data)
            is_event = frame.fields.get(METHOD) == DATA and frame.headers.get("type") == "event"
            if not is_event or (payload := _whole(frame, parts)) is None:
                continue
            messages = []
            with skip_malformed(api.platform):
                messages = await read(fastjson.loads(payload))
            receipt = bytes(Frame(frame.fields, frame.headers | {"biz_rt": "0"}, b'{"code":200}'))
            spawn(acknowledge([*map(host.receive, messages)], partial(socket.send_bytes, receipt)))
    raise UnavailableError(f"Feishu has closed the connection (code {socket.close_code}).")


def _whole(frame: Frame, parts: dict[str, dict[int, bytes]]) -> bytes | None:
    if (count := int(frame.headers.get("sum", 1))) == 1:
        return frame.payload
    arrived = parts.pop(key := frame.headers["message_id"], {}) | {int(frame.headers["seq"]): frame.payload}
    if len(arrived) == count:
        return b"".join(part for _, part in sorted(arrived.items()))
    parts[key] = arrived
    if len(parts) > UNFINISHED:
        del parts[next(iter(parts))]
    return None
