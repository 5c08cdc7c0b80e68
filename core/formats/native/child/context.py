"""`self.ctx` for an isolated plugin."""

from __future__ import annotations

import asyncio
import re
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any, Callable, NoReturn
from weakref import WeakSet, WeakValueDictionary

from zoneinfo import ZoneInfo

from core.base.awaiting import awaited
from core.base.clock import Clock
from core.chat import MessageChain, SendResult, Session

from .calls import HostCalls, Remote
from .mirror import refuse


class Store:
    def __init__(self, host: HostCalls) -> None:
        self._ask = host.ask
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(self, key: str, default: Any = None) -> Any:
        found = await self._ask("get", key)
        return found[0] if found else default

    async def set(self, key: str, value: Any) -> None:
        await self._ask("set", key, value)

    async def update(self, key: str, function: Callable[[Any], Any], default: Any = None) -> Any:
        """The function stays here. The host writes its result only if the value is still the same."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            while True:
                found = await self._ask("get", key)
                value = await awaited(function(deepcopy(found[0] if found else default)))
                if await self._ask("swap", key, found, value):
                    return value

    async def delete(self, key: str) -> None:
        await self._ask("delete", key)

    async def keys(self, prefix: str = "") -> Any:
        return await self._ask("keys", prefix)

    async def items(self, prefix: str = "") -> Any:
        return await self._ask("items", prefix)


class Context:
    def __init__(self, host: HostCalls, facts: dict[str, Any], check: Callable[[Any], Any]) -> None:
        """`check` turns settings into the plugin's model of them."""
        self._host = host
        self._facts = facts
        self._check = check
        self.plugin_id, self.language = facts["plugin_id"], facts["language"]
        self.folder, self.home = Path(facts["folder"]), Path(facts["home"])
        self.timezone = ZoneInfo(facts["timezone"]) if facts["timezone"] else None
        self.store, self.schedule = Store(host), Remote(host, "schedule")
        self.messages, self.members = Remote(host, "messages"), Remote(host, "members")
        self.history, self.chats = Remote(host, "history"), Remote(host, "chats")
        # The real time is the same in every process. Only a test's clock has to be asked.
        self.clock = Clock() if facts["has_real_clock"] else Remote(host, "clock")
        self.random = Random()
        self.admins_events: WeakSet[Any] = WeakSet()
        self.chats_settings: dict[str, Any] = {}
        """Those of the chats that have their own, as far as their events have come here."""

    def __getattr__(self, name: str) -> NoReturn:
        refuse(f"ctx.{name}")

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock.now()).astimezone(self.timezone)

    def text(self, key: str, /, **fields: object) -> str:
        return re.sub(
            r"\{(\w+)\}", lambda found: str(fields.get(found[1], found[0])), self._facts["texts"][key]
        )

    def is_admin(self, event: Any) -> bool:
        return event in self.admins_events

    def settings_for(self, session: str | Session | None) -> Any:
        return self._check(self.chats_settings.get(str(session)) or self._facts["settings"])

    def get_plugin_data_dir(self) -> Path:
        return Path(self._facts["data"])

    async def send(self, session: str | Session, *content: Any) -> SendResult:
        return await self._host.send(session, MessageChain.of(*content))

    async def send_message_chain(self, session: str | Session, chain: MessageChain) -> SendResult:
        return await self.send(session, chain)

    @property
    def message_processor(self) -> Context:
        """Where most of KiraAI's plugins find `send_message_chain`."""
        return self

    async def publish_notice(self, session: str | Session, chain: Any, is_mentioned: bool = True) -> None:
        await self._host.ask("publish_notice", str(session), MessageChain.of(chain), is_mentioned)

    async def download(self, url: str, *, trusted_hosts: Any = (), **limits: Any) -> Any:
        fields = await self._host.ask("download", url, trusted_hosts=list(trusted_hosts), **limits)
        return SimpleNamespace(**fields)  # The module of its own class needs aiohttp.

    async def emit_custom_event(self, event_name: str, payload: Any = None) -> None:
        await self._host.ask("emit_custom_event", event_name, payload)
