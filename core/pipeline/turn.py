"""One turn: it drives the agent, commits each step, sends the answers, and always has an outcome."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Literal

from core.adapter import Activity
from core.agent import Agent, Conversation
from core.agent.prompts import Prompts
from core.agent.replies import Replies
from core.base.errors import describe
from core.base.fastjson import Json
from core.base.logs import log
from core.base.secrets import Secrets
from core.bus import Bus
from core.chat import (
    BatchEvent,
    ExceptionEvent,
    FinalResult,
    MessageChain,
    StepResult,
)
from core.config import Config
from core.llm import AgentStep, LLMResponse, ProviderAPIError
from core.llm.client import MonthlyBudgetError
from core.pipeline.output import TurnOutput
from core.pipeline.policy import awaits_answer
from core.pipeline.revisions import Revisions
from core.pipeline.sender import Sender
from core.platforms import Platform
from core.platforms.attachments import Attachments
from core.runtime.alerts import Alerts
from core.runtime.lifecycle import Lifecycle
from core.runtime.metrics import Metrics
from core.runtime.trace import Trace, record
from core.store import InboxEntry, Store, Transaction, TranscriptMessage

Ending = Literal["done", "deferred", "split"]
"""A deferred turn waits for its model. The messages of a split one must be answered one by one."""

MAX_POSTS = 10
RESUMED_SPANS = 100
_TAG_AHEAD = re.compile(r"<msg\b.*|<(ms?)?$", re.S)
_OUTCOMES = {"too_long": "too_long", "setup": "no_model", "budget": "over_budget"}
"""By the kind of a model's error."""


@dataclass(eq=False, repr=False)
class Turn:
    _config: Callable[[], Config]
    _secrets: Secrets
    _lifecycle: Lifecycle
    _alerts: Alerts
    _metrics: Metrics
    _store: Store
    _bus: Bus
    _attachments: Attachments
    _prompts: Prompts
    _agent: Agent
    _replies: Replies
    _platform: Platform
    _sender: Sender
    entries: list[InboxEntry]

    def __post_init__(self) -> None:
        entries, platform = self.entries, self._platform
        self._session = session = entries[-1].message.session_on(platform.name)
        self.record = self._store.turns.new_record(session.sid, [entry.id for entry in entries])
        self.record.keep = not entries[-1].was_reset
        messages, now = [entry.message for entry in entries], int(self.record.started)
        self.event = entries[0].batch or BatchEvent(
            platform.adapter.message_types, now, platform.info, session, messages
        )
        self.task: asyncio.Task[None] | None = None
        self._aborted: asyncio.Event | None = None
        self._is_closed = self._is_erased = self._is_cut_off = False
        self._posts: list[TranscriptMessage] = []
        self._steps: list[StepResult] = []
        self._revisions: Revisions | None = None
        self._output = TurnOutput(
            self._config, self._store, self._bus, self._replies, self._sender, self.event
        )

    def askers(self) -> set[str]:
        return {message.sender.user_id for message in self.event.askers}

    async def run(self, trace: Trace) -> Ending:
        self._trace, self.task = trace, trace.task
        # A crash while the call is being retried is no fault of these messages.
        self._trace.on_model_away = partial(self._store.inbox.forgive_attempts, self.entries)
        try:
            await self._answer()
        except asyncio.CancelledError:
            # It is /stop, or a plugin that cancels the task which its hook ran in, to the same end.
            if self.task is None or (self._lifecycle.is_closing and not self._aborted):
                raise  # The bot is going down, and the next start resumes the turn.
            self.task.uncancel()
        except ProviderAPIError as error:
            self.task = None  # /stop must not cut the commit short.
            if (ending := await self._model_failed(error)) != "done":
                self._show_end()
                return ending
        except Exception as error:
            log.error("the turn failed", plugins_with_hooks=self._bus.suspects(), exc_info=error)
            record("error", "turn", perf_counter(), error=self._secrets.redact(describe(error)))
            if not self._is_closed:
                self.record.messages = []
                await self._explain("turn_failed")
        finally:
            self.task = None
            if self._aborted:
                self._aborted.set()
        if not self._is_closed:
            await self._resume()  # It may have been stopped before it had done so.
            self.record.outcome = "stopped"
            await self._transaction().commit()
        self._report()
        return "done"

    async def abort(self) -> bool:
        if self.task is None or self._aborted:
            return False
        if self.task is asyncio.current_task():  # One of the turn's own hooks or tools asks.
            self.event.stop()
            return True
        self._aborted, self._output.is_aborted = asyncio.Event(), True
        self.task.cancel()
        await self._aborted.wait()
        return True

    def forget(self, *, erase: bool = False) -> None:
        """It goes on, but stays out of the history. With `erase`, its trace keeps no text either."""
        self.record.keep, self._is_erased = False, self._is_erased or erase
        self._store.inbox.note_reset(self.entries)

    def revise(self, message_id: str, chain: MessageChain | None) -> None:
        self._revisions = self._revisions or Revisions()
        self._revisions.add(self.event.messages, message_id, chain)
        self._revisions.apply(self.record.messages)

    async def _answer(self) -> None:
        event = self.event
        if self.entries[0].state == "deferred":
            await self._store.inbox.count_attempt(self.entries, self.entries[0].attempts + 1)
        if self.entries[0].turn_id:
            await self._resume()
        await self._store.transcript.complete_quotations(self.record.sid, event.messages)
        await self._attachments.fetch_for_turn(event.messages)
        for message in event.messages:
            message.message_str = message.chain.render()
        await self._bus.emit("im_batch_message", event)
        if error := event.given_error:
            event.given_error, event.is_stopped = None, False
            raise error
        if event.given_answer is not None:
            await self._say_given(event.given_answer)
        elif not event.is_stopped:
            await self._converse()
        if self._steps:
            await self._bus.emit("final_result", event, FinalResult(self._steps))

    async def _resume(self) -> None:
        """Go on with the record of an earlier attempt, unless that is the one in use."""
        begun = self.entries[0].turn_id
        if begun and begun != self.record.id and (saved := await self._store.turns.get(begun)):
            saved.entry_ids, saved.keep, self.record = self.record.entry_ids, self.record.keep, saved
            self._trace.spans += saved.trace[-RESUMED_SPANS:]
            record("resumed", "after an outage or a restart", perf_counter())

    async def _converse(self) -> None:
        turn = self.record
        self._posts = await self._store.transcript.unread_posts(turn.sid, MAX_POSTS)
        if (conversation := await self._prompts.build(self.event, turn.messages, self._posts)) is None:
            return
        # After a crash, the text of the model's latest message may not have been sent yet.
        conversation.is_mid_step = conversation.steps > turn.said
        conversation.early_results = turn.early_results
        conversation.on_request = partial(self._store.requests.keep, turn.id)
        if conversation.may_stream and self._platform.adapter.streams:
            conversation.on_text = lambda text: self._show("text", _TAG_AHEAD.sub("", text))
        self._show("started")
        async with aclosing(self._agent.run(self.event, conversation)) as steps:
            async for step in steps:
                await self._record(step, conversation)
        if conversation.is_ended_by_tool and not self.event.is_stopped:
            turn.outcome = "answered"
            await self._transaction().commit()

    async def _record(self, step: AgentStep, conversation: Conversation) -> None:
        message = step.message
        match step.kind:
            case "response" if response := step.response:
                self.record.input_tokens += response.input_tokens or 0
                self.record.output_tokens += response.output_tokens or 0
                if response.agent_step_index == 1:
                    was_cached = 2 * (response.cached_tokens or 0) > (response.input_tokens or 0)
                    self._store.turns.cache.note_use(self.record.sid, was_cached)
                self._is_cut_off = response.finish_reason in ("length", "content_filter")
                if "tool_calls" in message:
                    await self._transaction().commit()
                elif not (message or self.event.is_stopped):
                    await self._end_unanswered(response, conversation.max_steps)
            case "tool_call":
                self._show("tool_call", str(message["function"]["arguments"]), message["function"]["name"])
            case "tool_result":
                await self._transaction().commit()
                self._show("tool_result", message["content"], message["name"])
            case "done":
                await self._say(message, conversation)
            case "early_result":
                await self._transaction().commit()

    async def _end_unanswered(self, response: LLMResponse, max_steps: int) -> None:
        if (response.agent_step_index or 0) > max_steps:
            await self._explain("step_limit", steps=max_steps)
        elif self._is_cut_off:
            await self._explain("no_answer")
        else:
            self.record.outcome = "silent"
            await self._transaction().commit()

    async def _say_given(self, text: str) -> None:
        """A plugin's answer meets the same hooks on its way out as a model's."""
        turn, spans = self.record, self._trace.spans
        self.event.is_stopped = False
        conversation = self._prompts.build_without_model(self.event)
        turn.messages = conversation.messages
        turn.input_tokens = sum(span.get("input_tokens", 0) for span in spans)
        turn.output_tokens = sum(span.get("output_tokens", 0) for span in spans)
        await self._say(conversation.add(LLMResponse(text)), conversation)

    async def _say(self, message: Json, conversation: Conversation) -> None:
        event, turn, text = self.event, self.record, message.get("content") or ""
        parts = await self._replies.read(text, event, conversation.tags, explained=conversation.explains_tags)
        if text:
            await self._bus.emit("after_xml_parse", event, parts)
        if event.is_stopped:
            return
        turn.said += 1
        if "tool_calls" not in message:
            turn.outcome = "answered" if parts else "silent"
            if parts and self._is_cut_off:
                parts.append(MessageChain.of(self._config().text("answer_cut_off")))
        results = await self._output.send(turn.id, parts, conversation.tags, self._transaction)
        self._steps.append(step := StepResult(results, text))
        await self._bus.emit("step_result", event, step)
        if step.raw_output != text:
            message["content"] = str(step.raw_output or "") or None
            await (self._store.turns.amend(turn) if turn.outcome else self._transaction().commit())

    async def _explain(self, outcome: str, **fields: object) -> None:
        """End the turn with the host's text of that name."""
        self.record.outcome = outcome
        entries, text = [], MessageChain.of(self._config().text(outcome, **fields))
        if awaits_answer(self._session, self.event.messages):
            entries = await self._sender.prepare(text, self.record.id)
        await self._sender.commit(entries, self._transaction())

    async def _model_failed(self, error: ProviderAPIError) -> Ending:
        reason, turn = self._secrets.redact(str(error)), self.record
        log.error("no model could answer", error=reason)
        is_about_content = error.kind in ("too_long", "refused")
        ending: Ending = "done"
        if error.kind == "unavailable" and self._may_wait():
            ending = "deferred"
            await self._defer()
        elif is_about_content and len(self.askers()) > 1 and self._is_unsaved():
            return "split"
        else:
            turn.keep &= not is_about_content  # In the history, it would fail the chat's next turns as well.
            outcome = _OUTCOMES.get(error.kind, "model_failed")
            is_monthly = isinstance(error, MonthlyBudgetError)
            await self._explain("over_monthly_budget" if is_monthly else outcome, reason=reason)
        if error.kind not in _OUTCOMES:
            self._alerts.say("alert_model_failed", topic=f"model {error.kind} {error.status}", error=reason)
        failure = ExceptionEvent(type(error).__name__, reason, None, "agent_loop", "provider", None, error)
        await self._bus.report(self.event, failure)
        return ending

    def _may_wait(self) -> bool:
        is_awaited = self._platform.adapter.has_waiting_callers
        return not (is_awaited or self._is_erased) and awaits_answer(self._session, self.event.messages)

    def _is_unsaved(self) -> bool:
        return len(self.record.messages) < 2 and not (self.entries[0].turn_id or self.entries[0].batch)

    async def _defer(self) -> None:
        if len(self.record.messages) == 1:
            # It is made again, without what is edited or deleted meanwhile.
            self.record.messages = []
        for entry in self.entries:
            entry.state, entry.turn_id, entry.attempts = "deferred", self.record.id, 0
        transaction = self._transaction()
        transaction.defer(self.entries)
        await transaction.commit()

    def _transaction(self) -> Transaction:
        """One that saves the turn as it stands."""
        turn, transaction = self.record, self._store.transaction()
        turn.trace, turn.ms = self._trace.spans, int((perf_counter() - self._trace.began) * 1e5) / 100
        self._is_closed = turn.outcome is not None
        if self._revisions:
            self._revisions.apply(turn.messages)
        transaction.save_turn(
            replace(turn, messages=[], said=0, early_results=[]) if self._is_erased else turn
        )
        if self._posts and self._is_closed and turn.keep and turn.messages:
            transaction.mark_posts_read(turn.sid, self._posts[-1].id)
        return transaction

    def _show(self, kind: str, text: str = "", name: str = "") -> None:
        if self._platform.observes:
            self._platform.show(self._session, Activity(kind, text, name))  # type: ignore[arg-type]

    def _show_end(self) -> None:
        if self._platform.observes:
            self._sender.show(Activity("ended", "", "", self.record.input_tokens, self.record.output_tokens))

    def _report(self) -> None:
        turn = self.record
        self._show_end()
        self._metrics.count_turn(turn.outcome or "", turn.ms / 1000)
        log.info("turn", outcome=turn.outcome, ms=turn.ms, tokens=turn.input_tokens + turn.output_tokens)
