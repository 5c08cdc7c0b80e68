"""The adapters that are running, and the host as each of them sees it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from aiohttp.typedefs import Handler

from core.adapter import Activity, Adapter, MenuCommand, RecentChat
from core.adapter.contract import AdapterPlan
from core.base.broadcast import Broadcast
from core.base.errors import RoostError, describe
from core.base.logs import log
from core.base.net import download
from core.base.secrets import Secrets
from core.chat import AdapterInfo, Message, MessageEvent, PlatformEvent, Session
from core.chat.nesting import limit_depth
from core.config import Config
from core.platforms.connection import Connection
from core.platforms.memory import AdapterMemory
from core.platforms.peers import Peers
from core.runtime.access import Access
from core.runtime.alerts import Alerts
from core.runtime.lifecycle import Lifecycle
from core.runtime.registry import Registry
from core.runtime.routes import Routes
from core.runtime.tasks import cancel
from core.store import Store

CHECK_SECONDS = 20


class Receiver(Protocol):
    """Where a platform's messages go."""

    def receive(self, platform: Platform, message: Message) -> Awaitable[None]: ...
    async def settled(self, sid: str) -> None: ...


@dataclass(eq=False, repr=False)
class Platform:
    """One [adapters.NAME]. It is the adapter's `AdapterHost`."""

    home: Path
    _config: Callable[[], Config]
    _secrets: Secrets
    _access: Access
    _alerts: Alerts
    _registry: Registry
    _store: Store
    _receiver: Receiver
    _move_chat: Callable[[Platform, Session, Session], Awaitable[None]]
    peers: Peers
    _lifecycle: Lifecycle
    _routes: Routes
    name: str
    plan: AdapterPlan

    def __post_init__(self) -> None:
        kind, self.settings = self.plan
        self.task: asyncio.Task[None] | None = None
        self.state = AdapterMemory(self._store, self.name, self.settings.type)
        self.adapter = kind(self.name, self.settings, self)
        self.observes = kind.observe is not Adapter.observe
        self.connection = Connection(self.adapter, self._alert, self.may_send)
        masked = self._secrets.mask(dict(self.settings))
        self.info = AdapterInfo(True, self.name, self.name, kind.platform, config=masked)
        self.info.supports = tuple(self.adapter.supports)

    def event_of(self, message: Message) -> MessageEvent:
        kind = PlatformEvent if message.occurrence else MessageEvent
        return kind(self.adapter.message_types, message.timestamp, message, self.info)

    def adopt(self, plan: AdapterPlan) -> bool:
        """Take settings that differ only in who is allowed. A reconnection could miss messages."""
        lists = {"allow": plan[1].allow, "deny": plan[1].deny}
        if self.settings.model_copy(update=lists) != plan[1]:
            return False
        self.plan, self.settings = plan, plan[1]
        self.info.config.update(lists)
        return True

    def show(self, session: Session, activity: Activity) -> None:
        activity.text = self._secrets.redact(activity.text)
        try:
            if self.may_send():
                self.adapter.observe(session, activity)
        except Exception as error:
            log.warning("an adapter failed to show what is happening", exc_info=error)

    def update_menu(self) -> None:
        try:
            self.adapter.commands_changed()
        except Exception as error:
            log.warning("an adapter failed to update its menu of commands", exc_info=error)

    async def check(self) -> str:
        """Try its settings without taking any message, and say what was found. Raises RoostError."""
        self.state.leave_store()
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                return await self.adapter.check()
        except RoostError:
            raise
        except Exception as error:
            raise RoostError(f"{describe(error)}. Check the network, and [adapters.{self.name}].") from None

    async def stop(self) -> None:
        if self.task:
            await cancel(self.task, timeout=8)
        self._routes.unmount(self)
        self.connection.retire()

    def receive(self, message: Message) -> Awaitable[None]:
        limit_depth(message.chain)
        return self._receiver.receive(self, message)

    async def recent_chats(self) -> list[RecentChat]:
        return await self.state.recent_chats()

    def answers_from(self, session: Session) -> float:
        max_age = self._config().for_chat(session.sid).max_age
        return time.time() - max_age if max_age else 0

    def add_secret(self, value: str, *, replaces: str = "") -> None:
        self._secrets.replace(replaces, value)

    def allows(self, user_id: str, group_id: str | None = None) -> bool:
        ids, settings = {str(user_id), str(group_id or user_id)}, self.settings
        if self._access.is_admin_user(self.name, user_id):
            return group_id not in settings.deny
        return ids.isdisjoint(settings.deny) and ("*" in settings.allow or not ids.isdisjoint(settings.allow))

    def may_claim(self, user_id: str) -> bool:
        return not self._config().has_admin_on(self.name) and user_id not in self.settings.deny

    def may_send(self) -> bool:
        return self.peers.surely_holds(self.name)

    def is_stopping(self) -> bool:
        return self._lifecycle.is_closing

    async def chat_moved(self, old: Session, new: Session) -> None:
        await self._move_chat(self, old, new)

    def connected(self) -> None:
        self.connection.connected()

    def disconnected(self, reason: str, *, alert: bool = False) -> None:
        self.connection.disconnected(reason, alert=alert)

    def undelivered(self, session: Session, reason: str) -> None:
        log.error("a message is not delivered", chat=session.sid, error=reason)
        self._alerts.say("alert_refused", topic=f"refused {session.sid}", chat=session.sid, error=reason)

    async def settled(self, session: Session) -> None:
        await self._receiver.settled(session.sid)

    def commands(self) -> list[MenuCommand]:
        config = self._config()
        if config.chat.command_prefix != "/":
            return []  # What a platform's menu sends starts with a slash, so it would be no command.
        infos = (h.item.info("", config.bot.language) for h in self._registry.live.distinct_commands)
        # A menu takes names of one word, so a group is one entry that lists its subcommands.
        helps: dict[str, list[str]] = {}
        for info in infos:
            if not info.admin:
                name, _, subcommand = info.name.partition(" ")
                helps.setdefault(name, []).append(subcommand or info.help)
        return [MenuCommand(name, " | ".join(filter(None, parts))) for name, parts in helps.items()]

    def route(self, method: str, path: str, handler: Handler, *, public: bool = False) -> None:
        self._routes.mount(self, method, path, handler, public=public)

    async def download(
        self, url: str, *, trusted_hosts: Collection[str] = (), headers: dict[str, str] | None = None
    ) -> bytes:
        media = self._config().media
        fetched = await download(
            url,
            max_bytes=media.attachment_bytes,
            trusted_hosts=[*trusted_hosts, *media.trusted_hosts],
            proxy=self.settings.proxy,
            headers=headers,
        )
        return fetched.data

    def _alert(self, reason: str) -> None:
        self._alerts.say("alert_adapter", not_on=self.name, adapter=self.name, error=reason)


class Platforms(dict[str, Platform]):
    """By name."""

    def __init__(self, peers: Peers) -> None:
        self.peers = peers
        self.changed = Broadcast()

    async def wait_for(self, name: str) -> Platform:
        """The adapter of this name, once the configuration has one."""
        while (platform := self.get(name)) is None:
            await self.changed.next.wait()
        return platform

    def held(self) -> set[str]:
        """The names of those that this process serves."""
        return set(filter(self.peers.holds, self))

    def is_up(self, name: str) -> bool:
        return name in self and self[name].connection.state == "up"

    def has_waiting_callers(self, name: str) -> bool:
        return name in self and self[name].adapter.has_waiting_callers
