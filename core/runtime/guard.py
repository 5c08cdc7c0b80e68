"""The one way into a plugin's code: named in the log, under a deadline, and unable to raise past it."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic, perf_counter
from types import TracebackType
from typing import Any

from core.base.errors import RoostError, describe, is_for_user
from core.base.logs import log
from core.base.owner import current_owner
from core.base.secrets import Secrets
from core.chat import ExceptionEvent
from core.config import Config
from core.plugin.marks import CommandMark, HookMark
from core.runtime.alerts import Alerts
from core.runtime.registry import Registry
from core.runtime.scope import Handler, Scope, current_scope
from core.runtime.trace import record

STRIKE_LIMIT = 10
"""A handler is paused at this many strikes: three time-outs, two interruptions or ten short blocks."""
HEAVY_STRIKE = 4
PAUSE_SECONDS = 600
"""How long a strike counts, and how long a pause lasts."""


class PluginError(RoostError):
    """A guarded call failed. That is already in the log and the trace."""

    def __init__(self, handler: Handler, reason: str, where: str, cause: BaseException | None) -> None:
        super().__init__(f"{where}: {reason}" if where else reason)
        self.handler = handler
        self.reason = reason
        self.cause = cause
        self.log_fields: dict[str, Any] = {}
        """The traceback, where one would help."""

    def as_event(self, stage: str, source: str = "plugin") -> ExceptionEvent:
        cause = self.cause or self
        text = "".join(traceback.format_exception(cause))
        plugin_id = self.handler.scope.plugin_id
        return ExceptionEvent(type(cause).__name__, self.reason, text, stage, source, plugin_id, cause)


class Call:
    """A stretch of one task in which handlers run, one after another.

    It holds no timer: the watchdog's tick finds the late ones, which keeps a call well under a microsecond.
    """

    __slots__ = ("_guard", "_owner", "_task", "began", "ending", "handler", "interruptions", "outer", "waits")

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.handler: Handler | None = None
        self.began = 0.0
        self.ending = ""
        """Why the running handler is being cancelled, if it is."""
        self.interruptions = 0
        self.waits = 0
        """How many of its tasks are waiting for a person."""

    def __enter__(self) -> Call:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._owner = current_owner.get()
        self.outer = _current_call.get()
        _current_call.set(self)
        self._guard.calls[self] = task
        if self._guard.on_next_call:
            self._guard.on_next_call()
        return self

    def __exit__(self, kind: object, error: object, stack: TracebackType | None) -> None:
        del self._guard.calls[self]
        current_owner.set(self._owner)
        _current_call.set(self.outer)
        self.handler = self.outer = None

    def interrupt(self, reason: str) -> None:
        self.ending = reason
        self.interruptions += 1
        self._task.cancel()

    def recover(self) -> str:
        """Take back our own cancellations, so that the task goes on, and say what they were for."""
        for _ in range(self.interruptions):
            self._task.uncancel()
        reason, self.ending, self.interruptions = self.ending, "", 0
        return reason

    def failure(self, error: BaseException) -> PluginError:
        """Report what the running handler raised. The task's own cancellation is raised again."""
        handler, reason = self.handler, self.recover()
        assert handler is not None
        if isinstance(error, GeneratorExit) or (
            isinstance(error, asyncio.CancelledError) and self._task.cancelling()
        ):
            raise error
        text = self._guard.secrets.redact(reason or describe(error))
        failure = PluginError(handler, text, handler.scope.locate(error), error)
        stack = handler.scope.traceback_of(error)
        if not (reason or isinstance(error, RoostError) or (isinstance(error, SyntaxError) and not stack)):
            failure.log_fields = {"exc_info": (type(error), error, stack or error.__traceback__)}
        if isinstance(handler.mark, CommandMark) and is_for_user(error):
            log.info(f"{handler.name} refused", reason=text)
        elif not handler.caller_logs:
            log.error(f"{handler.name} failed", error=str(failure), **failure.log_fields)
        record("error", handler.name, self.began, plugin=handler.scope.plugin_id, error=str(failure))
        self.handler = None
        return failure


_current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


def current_handler() -> Handler | Scope | None:
    """The handler whose code is running, or else the plugin."""
    call, scope = _current_call.get(), current_scope()
    return call.handler if call and call.handler and call.handler.scope is scope else scope


@contextmanager
def without_deadline() -> Iterator[None]:
    """The time in this block does not count towards the time-out of any handler that it runs in."""
    calls, call, began = [], _current_call.get(), perf_counter()
    while call:
        calls.append((call, call.handler))
        call.waits += 1
        call = call.outer
    try:
        yield
    finally:
        for call, handler in calls:
            call.waits -= 1
            if call.handler is handler:
                call.began = min(call.began + perf_counter() - began, perf_counter())


@contextmanager
def outside_the_call() -> Iterator[None]:
    """For a handler that runs other plugins' handlers: its deadline and its reload leave the block alone."""
    call = _current_call.get()
    assert call
    handler, call.handler = call.handler, None
    owner = current_owner.set(None)
    try:
        yield
    finally:
        current_owner.reset(owner)
        call.handler, call.began = handler, perf_counter()


class Guard:
    def __init__(
        self, config: Callable[[], Config], registry: Registry, secrets: Secrets, alerts: Alerts
    ) -> None:
        self.config = config
        self.secrets = secrets
        self.calls: dict[Call, asyncio.Task[Any]] = {}
        self.on_next_call: Callable[[], None] | None = None
        self._registry = registry
        self._alerts = alerts
        self._struck_out: list[Handler] = []
        self._paused: dict[Handler, float] = {}

    async def run(self, handler: Handler, /, *args: Any, **kwargs: Any) -> Any:
        """Call one handler, in the caller's task. Raises PluginError."""
        if handler.paused:
            raise PluginError(handler, "it is paused, because it kept blocking the bot", "", None)
        with Call(self) as call:
            call.handler, call.began = handler, perf_counter()
            current_owner.set(handler.scope)
            try:
                result = await handler.function(*args, **kwargs)
            except BaseException as error:
                raise call.failure(error) from None
            finally:
                handler.seconds += perf_counter() - call.began
            call.recover()
            return result

    async def drain(self, scope: Scope) -> None:
        """Wait for the calls into a scope that takes no new ones, and cancel those that take too long."""
        deadline = monotonic() + self.config().limits.drain_timeout
        while running := [call for call in self.calls if call.handler and call.handler.scope is scope]:
            if monotonic() > deadline + 1:
                return
            for call in running:
                if monotonic() > deadline and not call.ending:
                    call.interrupt("it was still running when its plugin was reloaded or stopped")
            await asyncio.sleep(0.01)

    def is_idle(self) -> bool:
        """No call is under way, and no dropped-in plugin has a task or a timer that could start to block."""
        return not self.calls and not any(
            scope.has_work_ahead() for scope in self._registry.scopes() if not scope.bundled
        )

    def sweep(self) -> None:
        """Cancel the handlers that are past their deadline, and begin and end pauses."""
        now, limits = perf_counter(), self.config().limits
        for call in list(self.calls):
            if (handler := call.handler) and not call.waits:
                is_hook = isinstance(handler.mark, HookMark)
                timeout = handler.timeout or (limits.hook_timeout if is_hook else limits.tool_timeout)
                # A handler that swallows its cancellation gets another each second.
                if now - call.began > timeout + call.interruptions:
                    if is_hook and not call.ending:
                        self.strike_once(handler, now - call.began)
                    call.interrupt(f"it timed out after {timeout:g} s")
        while self._struck_out:
            self._pause(self._struck_out.pop())
        for handler in [handler for handler, until in self._paused.items() if until < monotonic()]:
            del self._paused[handler]
            handler.paused = False
            self._registry.changed()

    def strike_once(self, handler: Handler, seconds: float) -> None:
        """For a call that has been stuck for so long. Calls that were stuck side by side count as one."""
        if not handler.strikes or handler.strikes[-1] < monotonic() - seconds:
            self.strike(handler, HEAVY_STRIKE)

    def strike(self, handler: Handler, weight: int) -> None:
        """The watchdog calls this from inside blocking code, or from its thread."""
        now = monotonic()
        handler.strikes = [*(at for at in handler.strikes if now - at < PAUSE_SECONDS), *[now] * weight]
        if len(handler.strikes) >= STRIKE_LIMIT and handler.mark and not handler.paused:
            handler.paused, handler.strikes = True, []  # At once: other chats may be about to call it.
            self._struck_out.append(handler)

    def _pause(self, handler: Handler) -> None:
        self._paused[handler] = monotonic() + PAUSE_SECONDS
        self._registry.changed()
        plugin_id, minutes = handler.scope.plugin_id, PAUSE_SECONDS // 60
        log.warning(f"{handler.name} is paused", plugin=plugin_id, minutes=minutes)
        self._alerts.say("alert_handler_paused", handler=handler.name, plugin=plugin_id, minutes=minutes)
