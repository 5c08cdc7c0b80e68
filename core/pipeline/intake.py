"""Which messages are taken in. Each is committed before any plugin sees it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from core.base.logs import log
from core.base.text import fix_surrogates
from core.chat import BatchEvent, Media, Message, MessageChain, MessageEvent, Text
from core.chat.nesting import limit_depth
from core.config import Config
from core.pipeline.chat import Chat
from core.pipeline.chats import ActiveChats
from core.pipeline.membership import Membership
from core.pipeline.routing import Router
from core.pipeline.work_queue import Backlog
from core.platforms import Platform
from core.platforms.attachments import Attachments
from core.platforms.peers import Peers
from core.runtime.alerts import Cooldown
from core.runtime.claims import Claims
from core.runtime.metrics import Metrics
from core.store import CloseReason, InboxEntry, Store

TALK_SHARE = 0.8
"""Of `queue_total`. The rest is kept for messages that are addressed to the bot."""
REFUSAL_COOLDOWN = 10
"""Seconds between two notes of one chat's refusals, so that no flood can fill the disk or the log."""


@dataclass(eq=False, repr=False)
class Intake:
    _config: Callable[[], Config]
    _peers: Peers
    _cooldown: Cooldown
    _metrics: Metrics
    _store: Store
    _attachments: Attachments
    _backlog: Backlog
    _chats: ActiveChats
    _router: Router
    _claims: Claims
    _reload_config: Callable[[], Awaitable[None]]
    membership: Membership

    def receive(self, platform: Platform, message: Message) -> Committed:
        if message.occurrence and message.occurrence.kind in ("member_joined", "member_left"):
            self.membership.forget(platform, message)
        if platform.adapter.has_reply_window:
            platform.state.note_incoming(message)
            if chat := self._chats.get(message.session_on(platform.name).sid):
                chat.sender.release()
        if not message.group and self.membership.needs_check(platform, user_id := message.sender.user_id):
            return Committed(
                self.membership.hold(platform, user_id, partial(self._receive, platform, message))
            )
        return self._receive(platform, message, False)

    def _receive(self, platform: Platform, message: Message, is_member: bool) -> Committed:
        event = platform.event_of(message)
        if message.sender.user_id == message.self_id:
            self._metrics.messages["own"] += 1
        elif not message.occurrence and self._claims.is_claim(event):
            # Ahead of the allow list, and never stored.
            if not (message.sender.is_bot or message.sender.user_id in platform.settings.deny):
                self._chats.open(event.session).incoming.push(partial(self._claim, event))
        elif reason := self._refusal(platform, event, is_member):
            self._metrics.messages[reason] += 1
            asker = reason is not CloseReason.NOT_ALLOWED and self._asker(event)
            topic, is_awaited = f"{event.session.sid} {reason} {asker}", platform.adapter.has_waiting_callers
            if not message.occurrence and (is_awaited or self._cooldown.allows(topic, REFUSAL_COOLDOWN)):
                self._note_refusal(event, reason)
        else:
            return self.accept(event)
        return Committed(None)

    async def settled(self, sid: str) -> None:
        await self._chats.settled(sid)

    def accept(self, event: MessageEvent, *, internal: bool = False) -> Committed:
        """An `internal` message is one that a plugin made up, and is never a duplicate."""
        if internal:
            limit_depth(event.message.chain)
        chat, asker = self._chats.open(event.session), self._asker(event)
        entry = self._store.inbox.new_entry(chat.sid, event.message)
        committed: asyncio.Future[bool]
        if not self._peers.holds(event.session.adapter_name):
            return Committed(chat.tasks.spawn(self._pass_on(entry, internal)))
        if _fix_text_and_find_content(event.message):
            committed = chat.tasks.spawn(self._commit_with_content(entry, internal))
        else:
            committed = self._store.inbox.accept(entry, internal=internal)
        if asker:
            chat.addressed[asker] = chat.addressed.get(asker, 0) + 1
        chat.incoming.push(partial(self._route_if_new, chat, asker, entry, event, committed))
        return Committed(committed)

    async def accept_batch(self, event: BatchEvent) -> None:
        """Queue a turn that a plugin has put together. Its messages pass no `im_message` handler."""
        inbox = self._store.inbox
        entries = [inbox.new_entry(event.sid, message, "trigger", event) for message in event.messages]
        for entry in entries:
            entry.message.session = event.session
            await inbox.accept(entry, internal=True)
        for entry in entries:
            inbox.route(entry)
            self._chats.open(event.session).enqueue(entry)

    def _refusal(self, platform: Platform, event: MessageEvent, is_member: bool) -> CloseReason | None:
        message, config = event.message, self._config()
        group_id = message.group.group_id if message.group else None
        if not (is_member or platform.allows(message.sender.user_id, group_id)):
            return CloseReason.NOT_ALLOWED
        if (
            message.sender.is_bot
            and not message.occurrence
            and not config.for_chat(event.session.sid).answer_bots
        ):
            return CloseReason.FROM_A_BOT
        if len(message.chain.render()) > config.limits.message_chars:
            return CloseReason.TOO_LARGE
        return CloseReason.QUEUE_FULL if self._is_full(event) else None

    def _asker(self, event: MessageEvent) -> str:
        """The sender, if the message looks addressed to the bot. The handlers have the last word on that."""
        message, is_addressed = event.message, event.is_mentioned or not event.session.is_group
        if not (is_addressed or message.occurrence):
            settings, text = self._config().for_chat(event.session.sid), event.text.casefold()
            is_addressed = any(word.casefold() in text for word in settings.wake_words if word)
            is_addressed = is_addressed or bool(self._router.commands.find(event))
        return message.sender.user_id if is_addressed and not message.occurrence else ""

    def _is_full(self, event: MessageEvent) -> bool:
        limits, chat = self._config().limits, self._chats.get(event.session.sid)
        # Unsent answers count too: a platform may take them far more slowly than they are made.
        here = len(chat.incoming) + len(chat.queue.entries) + len(chat.sender) if chat else 0
        total = self._backlog["intake"] + self._backlog["turns"]
        if here < limits.queue_per_chat and total < limits.queue_total * TALK_SHARE:
            return False
        if not (asker := self._asker(event)):
            return True
        # A command waits for no turn, and /stop is the way to empty the queues.
        if self._router.commands.find(event):
            is_first = not (chat and asker in chat.addressed)
            return not (
                is_first and (here < 2 * limits.queue_per_chat or self._router.commands.is_from_admin(event))
            )
        if total >= limits.queue_total or not chat:
            return total >= limits.queue_total
        # Neither talk nor one member's flood shuts out another member.
        asked = sum(chat.addressed.values()) + len(chat.queue.asking()) + len(chat.sender)
        is_first = event.session.is_group and not (asker in chat.addressed or chat.queue.asking(asker))
        return asked >= limits.queue_per_chat * (2 if is_first else 1)

    def _note_refusal(self, event: MessageEvent, reason: CloseReason) -> None:
        message, session = event.message, event.session
        self._store.inbox.refuse(session.sid, message, reason)
        if reason is CloseReason.NOT_ALLOWED:
            who = message.group.group_id if message.group else message.sender.user_id
            advice = f'To admit it, add "{who}" to allow under [adapters.{session.adapter_name}].'
            log.info(f"a message from someone who is not allowed is ignored. {advice}", chat=session.sid)
        else:
            log.warning("a message is refused", chat=session.sid, reason=reason)
        if reason in (CloseReason.TOO_LARGE, CloseReason.QUEUE_FULL) and (asker := self._asker(event)):
            self._chats.open(session).tell(reason, asker, limit=self._config().limits.message_chars)

    async def _claim(self, event: MessageEvent) -> None:
        if reply := await self._claims.redeem(event):
            await self._reload_config()  # So that the new admin's next message is let in.
            self._chats.open(event.session).post(MessageChain.of(reply))

    async def _pass_on(self, entry: InboxEntry, internal: bool) -> bool:
        """The process that serves its chat takes it up as it would one that an admin has asked to retry."""
        entry.state = "retry"
        _fix_text_and_find_content(entry.message)
        is_new = await self._commit_with_content(entry, internal)
        self._peers.tell("work")
        return is_new

    async def _commit_with_content(self, entry: InboxEntry, internal: bool) -> bool:
        await self._attachments.store_incoming(entry.message.chain)
        entry.message.raw_message = None  # It holds the same content.
        return await self._store.inbox.accept(entry, internal=internal)

    async def _route_if_new(
        self, chat: Chat, asker: str, entry: InboxEntry, event: MessageEvent, committed: Awaitable[bool]
    ) -> None:
        if asker:
            chat.addressed[asker] -= 1
            if not chat.addressed[asker]:
                del chat.addressed[asker]
        # A message that makes a plugin kill the bot must have left a record.
        is_new = await committed
        self._metrics.messages["accepted" if is_new else "duplicate"] += 1
        if is_new:
            await self._router.route(entry, event)


class Committed:
    """What an adapter may await. If it stops waiting, the message is still handled."""

    __slots__ = ("future",)

    def __init__(self, future: asyncio.Future[bool] | None) -> None:
        self.future = future

    def __await__(self) -> Generator[Any, None, None]:
        if self.future:
            yield from asyncio.shield(self.future).__await__()


def _fix_text_and_find_content(message: Message) -> bool:
    found = False
    for element in message.chain.find_all((Text, Media)):
        if isinstance(element, Text):
            element.text = fix_surrogates(str(element.text))
        elif isinstance(element, Media) and element.file_type in ("base64", "data_url"):
            found = True
    return found
