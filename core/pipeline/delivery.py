"""Making outbox entries of a message, and getting one entry to its platform."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from uuid import uuid4

from core.adapter import Activity, Answered, Outgoing, RefusedError, UnavailableError, WindowClosedError
from core.adapter.splitting import split_with
from core.base.clock import Clock
from core.base.logs import log
from core.base.secrets import Secrets
from core.base.text import fix_surrogates
from core.bus import Bus
from core.chat import ActionError, Buttons, MessageChain, SendResult, Session, Text, UnsupportedError
from core.chat.elements import Verbatim
from core.chat.nesting import map_text
from core.config import Config
from core.platforms import Platforms
from core.platforms.attachments import Attachments
from core.runtime.alerts import Alerts, Cooldown
from core.runtime.metrics import Metrics
from core.runtime.trace import current_trace
from core.store import OutboxEntry, Store, Transaction

NOTICE_COOLDOWN = 60
EXPIRED = "The platform was away for longer than outbox under [retention]."


@dataclass(eq=False, repr=False)
class Delivery:
    _config: Callable[[], Config]
    _clock: Clock
    _secrets: Secrets
    _alerts: Alerts
    _metrics: Metrics
    _store: Store
    _bus: Bus
    _platforms: Platforms
    _attachments: Attachments

    def __post_init__(self) -> None:
        self._cooldown = Cooldown(self._clock)

    def transaction(self) -> Transaction:
        return self._store.transaction()

    def commit(
        self, entries: list[OutboxEntry], transaction: Transaction, pass_on: bool = False
    ) -> asyncio.Future[None]:
        """Add them to the transaction, and commit it. Those for another process's chats are marked."""
        peers, is_any_passed_on = self._platforms.peers, False
        for entry in entries:
            if pass_on or not peers.holds(entry.sid.partition(":")[0]):
                entry.is_passed_on = is_any_passed_on = True
        transaction.send(entries)
        committed = transaction.commit()
        if is_any_passed_on:
            peers.tell("work")
        return committed

    def is_up(self, session: Session) -> bool:
        return self._platforms.is_up(session.adapter_name)

    def notice(self, session: Session, key: str, user_id: str, fields: dict[str, object]) -> str | None:
        """One of the host's texts. A user gets it once a minute at most, unless a caller waits for it."""
        is_awaited = self._platforms.has_waiting_callers(session.adapter_name)
        is_due = is_awaited or self._cooldown.allows(f"{session.sid} {key} {user_id}", NOTICE_COOLDOWN)
        return self._config().text(key, **fields) if is_due else None

    async def prepare(
        self, session: Session, chain: MessageChain, turn_id: int | None = None
    ) -> list[OutboxEntry]:
        """The outbox entries of one message, not yet committed. Raises as `parts_of` does."""
        parts, sid = await self.parts_of(session, chain), session.sid
        entries = [self._store.outbox.new_entry(sid, part, turn_id) for part in parts]
        if (platform := self._platforms.get(session.adapter_name)) and platform.adapter.has_reply_window:
            trace = current_trace.get()
            if trace and trace.event.session.sid == sid and (askers := trace.event.askers):
                for entry in entries:
                    entry.answers = Answered.of(askers[-1])
        return entries

    async def prepare_post(self, session: Session, chain: MessageChain) -> list[OutboxEntry]:
        """The same for a plugin's message. Raises ActionError too."""
        entries, limit = await self.prepare(session, chain), self._config().limits.reply_messages
        if len(entries) > limit:
            raise ActionError(f"That would take {len(entries)} messages, and reply_messages allows {limit}.")
        for entry in entries:
            entry.is_post = True
        return entries

    async def parts_of(self, session: Session, chain: MessageChain) -> list[MessageChain]:
        """A message as the hooks leave it, cut to fit its platform. Raises MediaError, ActionError."""
        is_verbatim = any(isinstance(element, Verbatim) for element in chain)
        if self._bus.has("message_sending"):
            chain = await self._reviewed(session, chain)
        clean, platform = map_text(chain, self._sendable), self._platforms.get(session.adapter_name)
        if is_verbatim:  # Also where a hook has replaced the text.
            clean[:] = [Verbatim(e.repr) if isinstance(e, Text) else e for e in clean]
        if others := [element for element in clean.message_list if not isinstance(element, Text)]:
            await self._attachments.store_content(clean, copy_files=True)
            if platform and not platform.info.can("button") and any(isinstance(e, Buttons) for e in others):
                raise UnsupportedError(f'{platform.info.platform} does not support "button".')
        elif not clean.plain_text.strip():
            return []
        parts = await split_with(platform.adapter.split, clean) if platform else [clean]
        if parts and chain.pause:
            parts[0].pause = float(chain.pause)
        return parts

    async def deliver(self, session: Session, entry: OutboxEntry) -> SendResult:
        """It is recorded before this returns, so that a crash repeats one message at most.

        Raises WindowClosedError, and the message stays in the outbox.
        """
        if entry.chain.pause:
            await self._clock.sleep(entry.chain.pause)
        left = self.seconds_left(entry)
        try:
            if left is not None and left <= 0:
                raise TimeoutError
            if self.is_up(session):
                message_id, self_id = await self._send(session, entry)
            else:
                async with asyncio.timeout(left):
                    message_id, self_id = await self._send(session, entry)
        except TimeoutError:
            return await self._give_up(entry, EXPIRED)
        except RefusedError as error:
            if isinstance(error, WindowClosedError) and not entry.action:
                raise
            return await self._give_up(entry, self._secrets.redact(str(error)))
        self._metrics.sends["sent"] += 1
        if action := entry.action:
            if action.kind in ("edit", "delete"):
                await self._store.revise_message(session.sid, action.message_id, action.chain)
            await self._store.outbox.remove([entry])
        else:
            await self._store.outbox.mark_sent(entry, message_id, self_id)
        return SendResult(message_id)

    def seconds_left(self, entry: OutboxEntry) -> float | None:
        days = self._config().retention.outbox
        return entry.created + days * 86400 - self._clock.now() if days else None

    def alert_held(self, session: Session, reason: str) -> None:
        log.warning("messages wait until someone writes in this chat", reason=reason)
        # If the held chat is an admin's own, the alert would be held too, and arrive out of date.
        name, sid = session.adapter_name, session.sid
        not_on = name if f"{name}:{session.session_id}" in self._config().admins else ""
        self._alerts.say("alert_held", topic=f"held {sid}", not_on=not_on, chat=sid, error=reason)

    async def withdraw(self, entries: list[OutboxEntry]) -> None:
        await self._store.outbox.remove(entries)

    def alert_refused(self, session: Session, reason: str) -> None:
        self._alerts.say("alert_refused", topic=f"refused {session.sid}", chat=session.sid, error=reason)

    async def show(self, session: Session, activity: Activity) -> None:
        if activity.kind == "progress":
            activity.text = (await self._reviewed(session, MessageChain.of(activity.text))).plain_text
        if platform := self._platforms.get(session.adapter_name):
            platform.show(session, activity)

    async def send_unsaved(self, session: Session, chain: MessageChain) -> None:
        await self._platforms[session.adapter_name].connection.send(Outgoing(session, chain, uuid4().hex))

    def _sendable(self, text: str) -> str:
        return fix_surrogates(self._secrets.redact(text))

    async def _reviewed(self, session: Session, chain: MessageChain) -> MessageChain:
        """As the `message_sending` handlers leave it. They get a copy: the sender may use its chain again."""
        draft = MessageChain(map(copy, chain))
        draft.pause = chain.pause
        await self._bus.emit("message_sending", session.sid, draft)
        return draft

    async def _send(self, session: Session, entry: OutboxEntry) -> tuple[str | None, str]:
        """Returns the platform's ids of the message and of the bot."""
        message = Outgoing(session, entry.chain, str(entry.id), entry.turn_id is not None, entry.answers)
        while True:
            platform = await self._platforms.wait_for(session.adapter_name)
            changed = self._platforms.changed.next
            try:
                if entry.action:
                    await platform.connection.act(session, entry.action, message.key)
                    return None, ""
                return await platform.connection.send(message), platform.adapter.self_id
            except WindowClosedError:
                newest = None if entry.action else await platform.state.newest_incoming(session)
                if newest in (None, message.answers):
                    raise
                message = replace(message, answers=newest)
            except UnavailableError:
                if self._platforms.get(session.adapter_name) is platform:
                    await changed.wait()

    async def _give_up(self, entry: OutboxEntry, reason: str) -> SendResult:
        log.error(
            "an action is not carried out" if entry.action else "a message is not delivered", error=reason
        )
        self._metrics.sends["refused"] += 1
        await self._store.outbox.mark_refused(entry, reason)
        return SendResult(ok=False, err=reason)
