"""All that is under way in one chat."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from core.base.logs import log
from core.chat import MessageChain, Session
from core.pipeline.batching import TurnQueue
from core.pipeline.delivery import Delivery
from core.pipeline.outage import Outage
from core.pipeline.policy import TurnPolicy, awaits_answer
from core.pipeline.sender import Sender
from core.pipeline.turn import Turn
from core.pipeline.waiters import Waiters
from core.pipeline.work_queue import Backlog, WorkQueue
from core.platforms import Platform, Platforms
from core.runtime.lifecycle import Lifecycle
from core.runtime.tasks import ChatTasks, Tasks, cancel
from core.runtime.trace import Trace
from core.store import CloseReason, InboxEntry
from core.store.records import Held


@dataclass(eq=False, repr=False)
class Chat:
    """Messages pass `incoming`, wait in `queue` for a turn, and the answers leave through `sender`.

    Each of these keeps its order, and has a task only while it has work. Work that waits for a person
    leaves the order, so that the rest goes on.
    """

    _tasks: Tasks
    _lifecycle: Lifecycle
    _platforms: Platforms
    _policy: TurnPolicy
    _delivery: Delivery
    _backlog: Backlog
    _new_turn: Callable[[Platform, Sender, list[InboxEntry]], Turn]
    session: Session
    queue: TurnQueue
    _release_if_idle: Callable[[str], None]

    def __post_init__(self) -> None:
        self.sid = self.session.sid
        # Its parts do not refer back to it, so a chat that is let go needs no garbage collection.
        self.tasks = ChatTasks(self._tasks, self.sid, self._release_if_idle)
        self.incoming = WorkQueue(self.tasks.spawn, self._backlog, "intake")
        self.addressed: dict[str, int] = {}
        """How many messages in `incoming` are addressed to the bot, by sender."""
        self.waiters = Waiters()
        self.turns: list[Turn] = []
        self.sender = Sender(self.session, self._delivery, self.tasks.spawn, self._backlog)
        self._commands: dict[asyncio.Task[None], str] = {}
        self._taking_turns: asyncio.Task[None] | None = None
        self._outage: Outage | None = None

    def enqueue(self, entry: InboxEntry, *, is_resumed: bool = False) -> None:
        if not self._platforms.peers.holds(self.session.adapter_name):
            self.queue.pass_on(entry)
            return self.release_if_idle()
        if entry.state == "deferred":
            self._outage = self._outage or self._policy.new_outage(self.sid)
        if self._outage and self._outage.is_anyone_untold([entry]) and not is_resumed:
            self._tell_askers([entry], "model_away", entry.message.sender.user_id)
        self.queue.add(entry)
        if entry.state != "buffer":
            return self._start_turns()
        return self.release_if_idle()

    def flush(self) -> None:
        self.queue.flush()
        self._start_turns()

    def run_command(self, command: Coroutine[Any, Any, None], user_id: str) -> asyncio.Task[None]:
        self._commands[task := self.tasks.spawn(command)] = user_id
        task.add_done_callback(self._commands.pop)
        return task

    @contextmanager
    def as_command(self, user_id: str) -> Iterator[None]:
        """For the length of the block, the running task counts as a command of this user's."""
        task = asyncio.current_task()
        assert task
        self._commands[task] = user_id
        try:
            yield
        finally:
            self._commands.pop(task, None)

    def post(self, chain: MessageChain) -> None:
        """Send one of the host's own messages without waiting for it."""
        self.sender.post(chain)

    def tell(self, key: str, user_id: str = "", **fields: object) -> None:
        """Send one of the host's own texts, unless the chat has just had it on account of this user."""
        self.sender.tell(key, user_id, fields)

    def working(self) -> list[asyncio.Task[None]]:
        """The tasks of its turns and its commands."""
        return list({*self._commands, *filter(None, [self._taking_turns, *(t.task for t in self.turns)])})

    def busy(self) -> list[asyncio.Task[None]]:
        """Its tasks, but for those that wait for a person, or for a platform or a model that is away."""
        idle = self.waiters.idle_tasks()
        if not self._platforms.is_up(self.session.adapter_name):
            idle |= self.sender.tasks()
        if self._outage and self._outage.is_waiting and not self.queue.is_woken():
            idle.add(self._taking_turns)
        return list(self.tasks - idle)

    async def stop(self, user_id: str | None = None) -> bool:
        """End all that is under way, or only what is for this user alone. False when there was nothing."""
        commands = [task for task, owner in self._commands.items() if user_id in (None, owner)]
        commands = [task for task in commands if task is not asyncio.current_task()]
        turns = [turn for turn in self.turns if user_id is None or turn.askers() == {user_id}]
        self.queue.drop(waiting := self.queue.asking(user_id), CloseReason.STOPPED_BY_USER)
        self.queue.wake()
        await cancel(*commands)
        aborted = [await turn.abort() for turn in turns]
        return any(
            [self.waiters.end(user_id), await self.sender.withdraw(user_id), waiting, commands, *aborted]
        )

    def drop(self) -> None:
        """End its work as a crash would, leaving the store as it is, for whichever process serves it next."""
        for turn in self.turns:
            turn.task = None  # Else it would take the cancellation for a /stop.
        self.queue.take(self.queue.entries)
        self.incoming.clear()
        self.sender.drop()
        for task in self.tasks:
            task.cancel()
        self.waiters.end()

    def reset(self) -> None:
        """What has been asked is still answered, but stays out of the history."""
        self.queue.drop(self.queue.context(), CloseReason.FORGOTTEN)
        self.queue.note_reset(self.queue.entries)
        for turn in self.turns:
            turn.forget()
        self.release_if_idle()

    async def forget_user(self, user_id: str) -> None:
        """Drop what waits of theirs. A turn that others wait for goes on, and leaves no record."""
        theirs = [entry for entry in self.queue.entries if entry.message.sender.user_id == user_id]
        self.queue.drop(theirs, CloseReason.FORGOTTEN)
        for turn in list(self.turns):
            if turn.askers() == {user_id}:
                await turn.abort()
            elif any(each.sender.user_id == user_id for each in turn.event.messages):
                turn.forget(erase=True)

    def revise(self, message_id: str, chain: MessageChain | None) -> None:
        """Change a message that waits, or that a turn is reading. With no chain, it is withdrawn."""
        self.queue.revise(message_id, chain)
        for turn in self.turns:
            turn.revise(message_id, chain)

    def held(self) -> list[Held]:
        entries = [entry for turn in self.turns for entry in turn.entries]
        return [*self.queue.entries, *entries, *(turn.record for turn in self.turns), *self.sender.unsent()]

    def expire(self) -> None:
        is_too_old = self._policy.is_too_old
        self.queue.drop(list(filter(is_too_old, self.queue.context())), CloseReason.NOT_ADDRESSED)
        # A plugin that holds messages back may never flush them, and they would fill the queue for good.
        self.queue.drop(list(filter(is_too_old, self.queue.buffered())), CloseReason.TOO_OLD)
        if any(map(is_too_old, self.queue.asking())):
            self.queue.wake()
        self.sender.expire()
        self.release_if_idle()

    def is_idle(self) -> bool:
        return not (self.tasks or self.queue.entries or self.waiters or self.sender.held)

    def release_if_idle(self) -> None:
        self._release_if_idle(self.sid)

    def _start_turns(self) -> None:
        self.queue.wake()
        self._taking_turns = self._taking_turns or self.tasks.spawn(self._take_turns())

    async def _take_turns(self) -> None:
        task = self._taking_turns
        try:
            while self._taking_turns is task and self.queue.entries and (batch := self.queue.next_batch()):
                if stale := list(filter(self._policy.is_too_old, batch)):
                    self._give_up(stale)
                elif self._lifecycle.is_closing and (self._outage or self._wait_before(batch) > 0):
                    return
                elif self._outage and self.queue.is_deferred():
                    await self._retry(self._outage)
                elif (wait := self._wait_before(batch)) > 0:
                    await self.queue.sleep(wait)
                elif reason := self._policy.admit(self.session, batch):
                    self._refuse(batch, reason)
                else:
                    await self._take_turn(batch)
        finally:
            if self._taking_turns is task:
                self._taking_turns = None
                self._end_outage()

    def _wait_before(self, batch: list[InboxEntry]) -> float:
        if self._policy.never_waits(self.session, batch):
            return 0
        debounces = batch[0].state != "trigger" and not self._lifecycle.is_closing
        if debounces and (wait := self.queue.debounce_left()) > 0:
            return wait
        if (wait := self._policy.rate_limit_wait(self.session, batch)) > 0:
            self.queue.note_rate_limit(batch, wait)
            self._tell_askers(batch, "rate_limited", seconds=math.ceil(wait))
        return wait

    async def _retry(self, outage: Outage) -> None:
        if await outage.wait(self.queue):
            try:
                batch = self.queue.next_batch()
                if not awaits_answer(self.session, (entry.message for entry in batch)):
                    self.queue.drop(batch, CloseReason.NOT_ADDRESSED)  # Its question is gone.
                elif batch and not (self._lifecycle.is_closing or any(map(self._policy.is_too_old, batch))):
                    await self._take_turn(batch)
            finally:
                outage.limit.release(succeeded=self._outage is None)

    async def _take_turn(self, batch: list[InboxEntry]) -> None:
        platform = self._platforms.get(self.session.adapter_name)
        if platform is None:
            await self.queue.wait_for(self._platforms.wait_for(self.session.adapter_name))
            return
        self.queue.take(batch)
        self.turns.append(turn := self._new_turn(platform, self.sender, batch))
        try:
            with Trace(turn.event, partial(self._let_turns_pass, self._taking_turns, batch)) as trace:
                ending = await turn.run(trace)
        finally:
            self.turns.remove(turn)
            self._policy.throttle.answered(self.sid)
        if ending == "deferred":
            self._outage = self._outage or self._policy.new_outage(self.sid)
            self._outage.count_failure()
            self.queue.put_back(batch)
            if self._outage.is_anyone_untold(self.queue.entries):
                self._tell_askers(batch, "model_away", str(batch[-1].id))
        else:
            self._end_outage()
            if ending == "split":
                self.queue.put_back_singly(batch)
        if ending != "done" and self._taking_turns is None:
            self._start_turns()

    def _end_outage(self) -> None:
        if self._outage and not self.queue.is_deferred():
            self._outage = None

    def _let_turns_pass(self, task: asyncio.Task[Any] | None, batch: list[InboxEntry]) -> None:
        # A plugin's task may outlive the turn that started it, and must not let others pass a later one.
        if self._taking_turns is task and any(turn.entries is batch for turn in self.turns):
            self._taking_turns = None
            self._start_turns()

    def _give_up(self, stale: list[InboxEntry]) -> None:
        if not self._outage:
            self._policy.warn_too_old()
        elif asking := [entry for entry in stale if not entry.is_context]:
            self._tell_askers(asking, "model_gave_up", asking[-1].message.sender.user_id)
        self.queue.drop(stale, CloseReason.TOO_OLD)

    def _refuse(self, batch: list[InboxEntry], reason: CloseReason) -> None:
        log.info("no turn", reason=reason)
        if reason is CloseReason.BOT_LOOP:
            self._tell_askers(batch, "exchange_paused")
        self.queue.drop(batch, reason)

    def _tell_askers(self, batch: list[InboxEntry], key: str, user_id: str = "", **fields: object) -> None:
        if awaits_answer(self.session, (entry.message for entry in batch)):
            self.tell(key, user_id, **fields)
