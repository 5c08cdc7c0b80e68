"""What the `im_message` handlers and the commands make of a committed message."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from core.base.logs import log
from core.bus import Bus
from core.chat import MessageChain, MessageEvent, Session
from core.pipeline.chats import ActiveChats
from core.pipeline.commands import Commands
from core.pipeline.events import Events
from core.pipeline.membership import Membership
from core.pipeline.policy import TurnPolicy
from core.platforms.peers import Peers
from core.runtime.lifecycle import Lifecycle
from core.runtime.trace import Trace
from core.store import CloseReason, InboxEntry, Store
from core.tools.command_line import CommandLine

COMMAND_HEAD_START = 1.0
"""Seconds for which a command keeps its place in the order. After that, /stop must be able to pass it."""


@dataclass(eq=False, repr=False)
class Router:
    _lifecycle: Lifecycle
    _store: Store
    _bus: Bus
    _policy: TurnPolicy
    _chats: ActiveChats
    _events: Events
    commands: Commands
    _membership: Membership
    _peers: Peers

    async def route(self, entry: InboxEntry, event: MessageEvent) -> None:
        """Run the handlers and any command, then queue the message for a turn or close it."""
        if self._lifecycle.is_closing:
            return None
        await self._lifecycle.ready.wait()
        if not event.message.occurrence and self._policy.is_too_old(entry):
            self._policy.warn_too_old()
            return self._close(entry, CloseReason.TOO_OLD)
        chat = self._chats.open(event.session)
        if chat.waiters and chat.waiters.offer(event):
            return self._close(entry, CloseReason.ANSWER)
        if self._membership.has_roles and (event.is_mentioned or self.commands.find(event)):
            await self._membership.add_role(event)
        with Trace(event, chat.incoming.skipper()) as trace:
            entry.trace = trace.spans
            return await self._handle(entry, event, trace)

    async def _handle(self, entry: InboxEntry, event: MessageEvent, trace: Trace) -> None:
        is_event = event.message.occurrence is not None
        try:
            await (self._events.dispatch(event) if is_event else self._bus.emit("im_message", event))
        except asyncio.CancelledError:
            if self._is_left(entry) or not (task := asyncio.current_task()):
                raise
            task.uncancel()  # A plugin cancelled the task that its hook ran in. The chat goes on.
        if is_event:
            return self._close(entry, CloseReason.EVENT)
        try:
            return await self._act_on(entry, event, trace)
        except Exception as error:
            log.error("the message failed", plugins_with_hooks=self._bus.suspects(), exc_info=error)
            if event.process_strategy in ("flush", "trigger"):
                self._chats.open(Session.parse(entry.sid)).tell("turn_failed")
            return self._close(entry, CloseReason.BROKEN_BY_PLUGIN)

    async def _act_on(self, entry: InboxEntry, event: MessageEvent, trace: Trace) -> None:
        if isinstance(chain := cast(object, event.message.chain), (list, str)):
            event.message.chain = MessageChain.of(chain)
        if event.is_stopped or (event.is_forced and event.process_strategy == "discard"):
            self._close(entry, CloseReason.STOPPED_BY_PLUGIN)
        elif line := self.commands.find(event):
            chat = self._chats.open(Session.parse(entry.sid))
            task = chat.run_command(
                self._run_command(entry, event, line, trace), event.message.sender.user_id
            )
            await _give_head_start(task, trace)
        else:
            await self._enqueue(entry, event)

    async def _run_command(
        self, entry: InboxEntry, event: MessageEvent, line: CommandLine, trace: Trace
    ) -> None:
        with trace:
            event.process_strategy, event.is_forced = "discard", False
            try:
                answer = await self.commands.answer(event, line)
            except asyncio.CancelledError:
                if not self._is_left(entry):
                    self._close(entry, CloseReason.STOPPED_BY_USER)
                raise
            transaction = self._store.transaction()
            if event.process_strategy == "discard":
                transaction.close([entry], CloseReason.COMMAND)
            else:
                event.message.is_mentioned = True
                await self._enqueue(entry, event)
            await self._chats.open(event.session).sender.commit(answer, transaction)

    async def _enqueue(self, entry: InboxEntry, event: MessageEvent) -> None:
        if event.process_strategy == "discard":
            return self._close(entry, CloseReason.NO_TURN_ASKED)
        if not event.message.chain:
            return self._close(entry, CloseReason.EMPTY)
        if event.is_mentioned and self._membership.has_roles:  # A handler may have found a wake word.
            await self._membership.add_role(event)
        # These two raise if a handler has left a value that would jam the chat, or its recovery.
        event.message.timestamp = int(event.message.timestamp or 0)
        if (sid := event.session.sid) != entry.sid:  # A plugin moved it to another chat.
            entry.sid, event.message.session = Session.parse(sid).sid, event.session
        entry.state, entry.message = event.process_strategy, event.message
        self._store.inbox.route(entry)
        self._chats.open(event.session).enqueue(entry)
        if entry.state == "buffer":
            await self._bus.emit("message_buffered", entry.sid)
        return None

    def _is_left(self, entry: InboxEntry) -> bool:
        """Whether it stays open, for the next start or for another process."""
        return self._lifecycle.is_closing or not self._peers.holds(entry.sid.partition(":")[0])

    def _close(self, entry: InboxEntry, reason: CloseReason) -> None:
        self._store.inbox.close([entry], reason)


async def _give_head_start(command: asyncio.Task[None], trace: Trace) -> None:
    """Wait until the command has ended, waits for a person, or has had its time."""
    may_pass = asyncio.Event()
    trace.let_others_pass = may_pass.set
    command.add_done_callback(lambda _: may_pass.set())
    with suppress(TimeoutError):
        async with asyncio.timeout(COMMAND_HEAD_START):
            await may_pass.wait()
