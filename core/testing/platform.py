"""A chat platform that lives in the test."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from core.adapter import Activity, Adapter, Outgoing, UnavailableError
from core.chat import MessageChain, Session

BOT_ID = "bot"


@dataclass
class Sent:
    sid: str
    chain: MessageChain
    key: str

    @property
    def text(self) -> str:
        return self.chain.render()


class FakePlatform:
    """It outlasts the bot's restarts, as a real one does."""

    def __init__(self) -> None:
        self.sent: list[Sent] = []
        self.activities: list[tuple[str, Activity]] = []
        self.files: dict[str, bytes] = {}
        """What `Image.on_platform(adapter, ref)` and the like download, by ref."""
        self.muted: set[str] = set()
        self.before_send: Callable[[Outgoing], None] = lambda message: None
        """Raise one of the adapter errors from it to fail a send."""
        self.unread: dict[str, asyncio.Queue[Sent]] = defaultdict(asyncio.Queue)
        self.adapters: dict[str, Adapter] = {}
        self.is_online = True

    def set_online(self, online: bool) -> None:
        self.is_online = online
        for adapter in self.adapters.values():
            if online:
                adapter.host.connected()
            else:
                adapter.host.disconnected("the test took it offline")

    def adapter_type(self) -> type[Adapter]:
        return type("FakeAdapter", (_FakeAdapter,), {"fake": self})


class _FakeAdapter(Adapter):
    fake: FakePlatform
    platform = "test"
    message_types = [
        "text",
        "at",
        "reply",
        "emoji",
        "sticker",
        "poke",
        "img",
        "record",
        "video",
        "file",
        "forward",
    ]
    streams = True
    self_id = BOT_ID

    async def run(self) -> None:
        self.fake.adapters[self.name] = self
        if self.fake.is_online:
            self.host.connected()
        await asyncio.Event().wait()

    async def send(self, message: Outgoing) -> str:
        if not self.fake.is_online:
            raise UnavailableError("offline")
        self.fake.before_send(message)
        self.fake.sent.append(sent := Sent(message.session.sid, message.chain, message.key))
        self.fake.unread[sent.sid].put_nowait(sent)
        return f"sent-{len(self.fake.sent)}"

    async def download(self, ref: str) -> bytes:
        return self.fake.files[ref] if ref in self.fake.files else await super().download(ref)

    def can_speak(self, session: Session) -> bool:
        return session.sid not in self.fake.muted

    def observe(self, session: Session, activity: Activity) -> None:
        self.fake.activities.append((session.sid, activity))
