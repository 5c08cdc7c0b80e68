"""`event.bot` and `raw_message` on OneBot, in the shape that the library aiocqhttp gives them."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from core.base.awaiting import awaited
from core.base.errors import RoostError
from core.base.fastjson import Json
from core.formats.astrbot.api.attribute_dict import AttributeDict
from core.formats.astrbot.lacking import lacking
from core.host import Host

ACTION_TIMEOUT = 180


class RawEvent(AttributeDict):
    @property
    def type(self) -> Any:
        return self.get("post_type")

    @property
    def detail_type(self) -> Any:
        return self.get(f"{self.type}_type")

    @property
    def name(self) -> str:
        return ".".join(filter(None, (self.type, self.detail_type, self.get("sub_type"))))


class ActionFailed(RoostError):
    def __init__(self, result: Json) -> None:
        super().__init__(f"The OneBot side refused an action: {result!s:.300}")
        self.result, self.retcode = result, result.get("retcode")


class OneBotClient:
    """Any attribute is the action of that name."""

    def __init__(self, host: Host, adapter: str) -> None:
        self._host = host
        self._adapter = adapter

    @property
    def api(self) -> Self:
        return self

    async def call_action(self, action: str, **params: Any) -> Any:
        params.pop("self_id", None)  # It chooses among connections, and an adapter has one account.
        adapter: Any = self._host.platforms.running[self._adapter].adapter
        params = self._host.secrets.redact_all(params)
        response = await adapter.get_client().send_action(action, params, ACTION_TIMEOUT)
        if response.get("status") == "failed":
            # A plugin that catches the library's own error has imported it.
            raise getattr(sys.modules.get("aiocqhttp"), "ActionFailed", ActionFailed)(response)
        return response.get("data")

    async def send(self, event: Json, message: Any, **params: Any) -> Any:
        kind, key = ("group", "group_id") if event.get("group_id") else ("private", "user_id")
        return await self.call_action(f"send_{kind}_msg", message=message, **{key: event[key]}, **params)

    def on_websocket_connection(self, handler: Callable[[RawEvent], Any]) -> Any:
        """It is called once, as soon as there is a connection."""

        async def tell() -> None:
            await self._host.platforms.running[self._adapter].connection.until_connected()
            account = (await self.call_action("get_login_info"))["user_id"]
            event = RawEvent(post_type="meta_event", meta_event_type="lifecycle", sub_type="connect")
            await awaited(handler(RawEvent(event, self_id=account)))

        asyncio.ensure_future(tell())  # noqa: RUF006 - the plugin's scope holds it
        return handler

    def __getattr__(self, action: str) -> Any:
        if action.startswith("on_"):
            raise lacking(f"bot.{action}")
        if action.startswith("_"):
            raise AttributeError(action)
        return partial(self.call_action, action)
