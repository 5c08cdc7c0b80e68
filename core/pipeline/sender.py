"""What one chat has yet to send. It goes out in order, at least once."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from core.adapter import Activity, WindowClosedError
from core.chat import ChatEvent, MessageChain, SendResult, Session
from core.pipeline.delivery import EXPIRED, Delivery
from core.pipeline.work_queue import Backlog, Spawn, WorkQueue
from core.runtime.trace import current_trace
from core.store import OutboxEntry, Transaction

RESULT_SECONDS = 20.0
"""How long a caller waits to hear how its message went. The message itself waits far longer."""

Results = list[asyncio.Future[SendResult]]
"""One for each part of a message."""


@dataclass(eq=False, repr=False, slots=True)
class _Unsent:
    result: asyncio.Future[SendResult]
    committed: Awaitable[None] | None
    cause: ChatEvent | None
    """The event that it answers."""


class Sender:
    """Actions have a queue of their own, so that moderation does not wait behind a paced answer."""

    def __init__(self, session: Session, delivery: Delivery, spawn: Spawn, backlog: Backlog) -> None:
        self._session, self._sid = session, session.sid
        self._delivery = delivery
        self._spawn = spawn
        self._messages = WorkQueue(spawn, backlog, "outbox")
        self._actions = WorkQueue(spawn, backlog, "outbox")
        self._unsent: dict[OutboxEntry, _Unsent] = {}
        self._sending: OutboxEntry | None = None
        self.held: list[OutboxEntry] = []
        """Messages whose reply window has closed, and those behind them. No task waits for them."""

    def __len__(self) -> int:
        return len(self._messages)

    def unsent(self) -> list[OutboxEntry]:
        """With the latest that was taken up, which may still wait for its platform."""
        return [*self._unsent, *self.held, *filter(None, [self._sending])]

    def tasks(self) -> set[asyncio.Task[None] | None]:
        return {self._messages.task, self._actions.task}

    def prepare(self, chain: MessageChain, turn_id: int | None = None) -> Awaitable[list[OutboxEntry]]:
        return self._delivery.prepare(self._session, chain, turn_id)

    def post(self, chain: MessageChain) -> None:
        async def send() -> None:
            if entries := await self.prepare(chain):
                await self.commit(entries, self._delivery.transaction())

        self._spawn(send())

    def tell(self, key: str, user_id: str, fields: dict[str, object]) -> None:
        if text := self._delivery.notice(self._session, key, user_id, fields):
            self.post(MessageChain.of(text))

    async def commit(self, entries: list[OutboxEntry], transaction: Transaction) -> Results:
        """Add the entries to the transaction and commit it. They are sent even if the caller is cancelled."""
        results = self.enqueue(entries, committed := self._delivery.commit(entries, transaction))
        await asyncio.shield(committed)
        return results

    def enqueue(self, entries: list[OutboxEntry], committed: Awaitable[None] | None = None) -> Results:
        """Send entries that are in the outbox, or will be once `committed` is done."""
        trace, loop = current_trace.get(), asyncio.get_running_loop()
        cause = trace.event if trace and trace.event.session.sid == self._sid else None
        if committed and entries and entries[0].is_passed_on:
            (queued := loop.create_future()).set_result(SendResult(queued=True))
            self._messages.push(partial(asyncio.sleep, 0))  # A chat is let go when its work ends.
            return [queued]
        results = []
        for entry in entries:
            results.append(result := loop.create_future())
            self._unsent[entry] = _Unsent(result, committed, cause)
            (self._actions if entry.action else self._messages).push(partial(self._deliver, entry))
        return results

    async def withdraw(self, user_id: str | None) -> bool:
        """Take back the unsent answers, or those that are for this user alone. False if there were none.

        What nobody here asked for, such as a reminder, stays.
        """

        def is_meant(entry: OutboxEntry, cause: ChatEvent | None) -> bool:
            if user_id is None:
                return bool(cause or entry.turn_id)
            return cause is not None and {message.sender.user_id for message in cause.askers} == {user_id}

        entries = [e for e, unsent in self._unsent.items() if not e.action and is_meant(e, unsent.cause)]
        for entry in entries:
            self._unsent.pop(entry).result.set_result(SendResult(ok=False, err="A user has stopped it."))
        if entries:
            await self._delivery.withdraw(entries)
        return bool(entries)

    def release(self) -> None:
        """Someone has written, so the held messages may go now."""
        if self.held:
            self._messages.push(self._send_held)

    def drop(self) -> None:
        """Forget it all. It is still in the outbox."""
        self._messages.clear()
        self._actions.clear()
        self.held.clear()

    def expire(self) -> None:
        """Forget the held messages that the store gives up."""
        self.held[:] = [e for e in self.held if (left := self._delivery.seconds_left(e)) is None or left > 0]

    def show(self, activity: Activity) -> None:
        """Show it once all before it has been sent."""
        self._messages.push(partial(self._delivery.show, self._session, activity))

    async def result(self, results: Results, pause: float = 0) -> SendResult:
        """How one message went, as far as that is known soon."""
        if not results:
            return SendResult(ok=False, err="The message is empty.")
        if self._delivery.is_up(self._session) and not results[-1].done():
            await asyncio.wait(results[-1:], timeout=RESULT_SECONDS + pause)
        known = [result.result() if result.done() else SendResult(queued=True) for result in results]
        return next((result for result in known if not result.ok or result.queued), known[0])

    async def send_unsaved(self, chain: MessageChain) -> None:
        await self._delivery.send_unsaved(self._session, chain)

    async def _deliver(self, entry: OutboxEntry) -> None:
        if (unsent := self._unsent.pop(entry, None)) is None:
            return
        self._sending = self._sending if entry.action else entry
        if unsent.committed:
            await unsent.committed
        result = None
        if entry.action or not self.held:
            try:
                result = await self._delivery.deliver(self._session, entry)
            except WindowClosedError as error:
                self._delivery.alert_held(self._session, str(error))
        unsent.result.set_result(result or SendResult(queued=True))
        if result is None:
            self.held.append(entry)
        elif not result.ok:
            self._report_refusal(entry, result, unsent.cause)

    async def _send_held(self) -> None:
        with suppress(WindowClosedError):
            while self.held:
                entry = self.held[0]
                result = await self._delivery.deliver(self._session, entry)
                self.held[:] = [each for each in self.held if each is not entry]
                if not result.ok:
                    self._report_refusal(entry, result, None)

    def _report_refusal(self, entry: OutboxEntry, result: SendResult, cause: ChatEvent | None) -> None:
        if not (entry.action or result.err == EXPIRED) and (cause or entry.turn_id or entry.is_post):
            self._delivery.alert_refused(self._session, result.err)
            self.tell("send_refused", "", {"reason": result.err})
