"""The chats that have work."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from core.base.logs import log
from core.chat import MessageChain, Session
from core.config import Config
from core.pipeline.batching import TurnQueue
from core.pipeline.chat import Chat
from core.platforms import Platforms
from core.runtime.alerts import Alerts
from core.runtime.lifecycle import Lifecycle
from core.runtime.tasks import Tasks, cancel


@dataclass(eq=False, repr=False)
class ActiveChats:
    _config: Callable[[], Config]
    _tasks: Tasks
    _lifecycle: Lifecycle
    _alerts: Alerts
    _platforms: Platforms
    _new_queue: Callable[[str], TurnQueue]
    _new_chat: Callable[[Session, TurnQueue, Callable[[str], None]], Chat]
    _chats: dict[str, Chat] = field(default_factory=dict)

    def get(self, sid: str) -> Chat | None:
        return self._chats.get(sid)

    def open(self, session: Session) -> Chat:
        """Give it work at once, and do not keep it: it is let go when it has none. Raises ValueError."""
        if (chat := self._chats.get(sid := session.sid)) is None:
            # A copy, because plugins change an event's session to move its message.
            own = Session.parse(sid)
            own.session_title = session.session_title
            chat = self._chats[sid] = self._new_chat(own, self._new_queue(sid), self._release_if_idle)
        return chat

    def all(self, sid: str | None = None) -> list[Chat]:
        """All of them, or the one with this id."""
        return list(self._chats.values()) if sid is None else list(filter(None, [self._chats.get(sid)]))

    def of(self, adapter: str) -> list[Chat]:
        return [chat for chat in self._chats.values() if chat.session.adapter_name == adapter]

    def drop(self, adapter: str) -> list[asyncio.Task[None]]:
        """Let go of an adapter's chats at once. Returns their tasks, which are cancelled."""
        for chat in (chats := self.of(adapter)):
            del self._chats[chat.sid]
            chat.drop()
        return [task for chat in chats for task in chat.tasks]

    def post_alerts(self) -> None:
        while self._alerts.pending:
            alert = self._alerts.pending.popleft()
            for admin in self._config().admins:
                name, _, user_id = admin.partition(":")
                if name in self._platforms and user_id and name != alert.not_on:
                    chat, chain = self.open(Session(name, "dm", user_id)), MessageChain.of(alert.text)
                    if not alert.unsaved:
                        chat.post(chain)
                    elif self._platforms.peers.holds(name):
                        self._tasks.spawn(chat.sender.send_unsaved(chain))

    async def settled(self, sid: str | None = None) -> None:
        """Wait until nothing is left to do, but for a platform that is away."""
        while busy := self._busy(sid):
            await asyncio.wait(busy, timeout=0.1)  # A task that starts to wait does not end.

    async def drain(self) -> None:
        """Finish what has begun, within the time limit. The rest is in the store for the next start."""
        self._lifecycle.is_closing = True
        for chat in self.all():
            chat.queue.wake()
            chat.waiters.end()
        if self._lifecycle.ready.is_set():
            settling = self._tasks.spawn(self.settled())
            await asyncio.wait([settling], timeout=self._config().limits.shutdown_timeout)
            await cancel(settling)
        if unfinished := [task for chat in self.all() for task in chat.working()]:
            log.warning("stopping with unfinished turns; the next start resumes them", count=len(unfinished))
        await cancel(*unfinished, *filter(None, (chat.incoming.task for chat in self.all())))

    async def close(self) -> None:
        """Give a moment to what plugins have sent as they stopped."""
        if busy := self._busy(None):
            await asyncio.wait(busy, timeout=1)
        await cancel(*(task for chat in self.all() for task in chat.tasks))

    def _busy(self, sid: str | None) -> list[asyncio.Task[None]]:
        self.post_alerts()
        return [task for chat in self.all(sid) for task in chat.busy()]

    def _release_if_idle(self, sid: str) -> None:
        if (chat := self._chats.get(sid)) and chat.is_idle():
            del self._chats[sid]
