"""`context.platform_manager`, and its adapters."""

from __future__ import annotations

import asyncio
from typing import Any, NoReturn

from core.formats.astrbot.api.events import AstrMessageEvent, send_to
from core.formats.astrbot.api.messages import PlatformMetadata
from core.formats.astrbot.api.onebot import OneBotClient
from core.formats.astrbot.events import ONEBOT, metadata_of, publish
from core.formats.astrbot.lacking import View, lacking
from core.host import Host

__all__ = ["AiocqhttpAdapter", "Platform", "PlatformManager", "register_platform_adapter"]


def register_platform_adapter(*_: Any, **__: Any) -> NoReturn:
    raise lacking("platforms of a plugin's own")


class EventQueue:
    def __init__(self, host: Host) -> None:
        self._host = host

    def put_nowait(self, event: AstrMessageEvent) -> None:
        asyncio.ensure_future(self.put(event))  # noqa: RUF006 - the plugin's scope holds it

    async def put(self, event: AstrMessageEvent) -> None:
        await publish(self._host, event)


class Platform(View):
    known_as = "platform"

    def __init__(self, host: Host, metadata: PlatformMetadata) -> None:
        self._host, self.metadata = host, metadata
        self.config = {"id": metadata.id, "type": metadata.name, "enable": True}

    def meta(self) -> PlatformMetadata:
        return self.metadata

    def get_client(self) -> OneBotClient | None:
        return None

    async def send_by_session(self, session: object, message_chain: Any) -> None:
        await send_to(self._host, session, message_chain)

    def commit_event(self, event: AstrMessageEvent) -> None:
        EventQueue(self._host).put_nowait(event)


class AiocqhttpAdapter(Platform):
    def get_client(self) -> OneBotClient:
        return OneBotClient(self._host, self.metadata.id)

    bot = property(get_client)


class PlatformManager(View):
    known_as = "context.platform_manager"

    def __init__(self, host: Host) -> None:
        self._host = host

    def get_insts(self) -> list[Platform]:
        found = [metadata_of(each.info) for each in self._host.platforms.running.values()]
        return [(AiocqhttpAdapter if each.name == ONEBOT else Platform)(self._host, each) for each in found]

    platform_insts = property(get_insts)
