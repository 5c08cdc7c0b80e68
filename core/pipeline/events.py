"""What happens in a chat beside messages: members come and go, and messages are changed or reacted to."""

from __future__ import annotations

from dataclasses import dataclass

from core.bus import Bus
from core.chat import MessageChain, MessageEvent, PlatformEvent
from core.pipeline.chats import ActiveChats
from core.store import Store

QUESTION_BUTTON = "ask:"
"""The start of the value of each button that `event.ask` shows."""


@dataclass(eq=False, repr=False)
class Events:
    _store: Store
    _bus: Bus
    _chats: ActiveChats

    async def dispatch(self, event: MessageEvent) -> None:
        assert isinstance(event, PlatformEvent)
        sid, message = event.session.sid, event.message
        if event.kind in ("message_edited", "message_deleted"):
            chain = message.chain if event.kind == "message_edited" else None
            event.previous = before = await self._store.transcript.find(sid, message.message_id)
            if before and chain is not None and chain.render() == before.chain.render():
                return  # Platforms report a link's preview as an edit.
            if before and message.sender.user_id == "unknown":
                message.sender = before.sender
            await self._revise(sid, message.message_id, chain)
        if not (event.kind == "button" and event.value.startswith(QUESTION_BUTTON)):
            written = message.chain.render()
            await self._bus.emit(event.kind, event)
            if event.kind == "message_edited" and message.chain.render() != written:  # By a word filter.
                await self._revise(sid, message.message_id, message.chain)

    async def _revise(self, sid: str, message_id: str, chain: MessageChain | None) -> None:
        """Change a message wherever the model would read it. With no chain, it is withdrawn."""
        if chat := self._chats.get(sid):
            chat.revise(message_id, chain)
        await self._store.revise_message(sid, message_id, chain)
