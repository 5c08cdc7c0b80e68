"""What every adapter needs around it: reconnecting, pacing, and trying a send again."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

from core.adapter.contract import Adapter, Outgoing
from core.adapter.errors import RateLimitedError, RefusedError, SetupError, UnavailableError
from core.adapter.files import upload_seconds
from core.adapter.splitting import UnsplitError, split_with
from core.base.backoff import backoff
from core.base.deadlines import Deadlines
from core.base.errors import RoostError, describe
from core.base.logs import log
from core.chat import Action, Media, Session
from core.platforms.attempts import Attempts

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 10.0
STABLE_AFTER = 10.0
"""A connection that lasted this many seconds was a success, so the pauses start again from the first."""
SEND_TIMEOUT = 120.0
"""Seconds for one attempt, beside the time that its files take."""
UNKNOWN_FILE_SIZE = 50 * 2**20
SETTLED_AFTER = 1.0
"""If the connection breaks during a call, its retry waits until the new one is this many seconds old."""

Result = TypeVar("Result")
ConnectionState = Literal["connecting", "up", "down", "failed", "ended"]


class Connection:
    def __init__(
        self, adapter: Adapter, alert: Callable[[str], None], is_ours: Callable[[], bool] = lambda: True
    ) -> None:
        self.adapter = adapter
        self.state: ConnectionState = "connecting"
        self.error = ""
        self._alert = alert
        self._is_ours = is_ours
        self._sendable = asyncio.Event()
        self._connections = 0
        self._connected_at = 0.0
        self._successes = 0
        self._one_at_a_time = asyncio.Lock()
        self._next_send = 0.0
        self._deadlines = Deadlines()

    async def run(self) -> None:
        """Keep the adapter connected, until it returns or raises SetupError."""
        try:
            await self._reconnect()
        finally:
            await self.adapter.close()

    async def _reconnect(self) -> None:
        failures = 0
        while True:
            began = time.monotonic()
            try:
                await self.adapter.run()
            except SetupError as error:
                self.disconnected(str(error), alert=True)
                self.state = "failed"
                return
            except RateLimitedError as error:
                self.disconnected(str(error))
                await asyncio.sleep(error.retry_after)
            except Exception as error:
                if not isinstance(error, RoostError | OSError):
                    log.debug("adapter raised", adapter=self.adapter.name, exc_info=error)
                self.disconnected(describe(error))
            else:
                self.state = "ended"
                self._sendable.clear()
                return
            failures = 0 if time.monotonic() - began > STABLE_AFTER else failures + 1
            await asyncio.sleep(backoff(failures, FIRST_PAUSE, LONGEST_PAUSE, jitter=0.3))

    def connected(self) -> None:
        if self.state != "up":
            log.info("adapter connected", adapter=self.adapter.name)
        self.state, self.error = "up", ""
        self._connections += 1
        self._connected_at = time.monotonic()
        self._sendable.set()

    async def until_connected(self) -> None:
        """Or until it has been retired."""
        await self._sendable.wait()

    def disconnected(self, reason: str, *, alert: bool = False) -> None:
        has_changed = reason != self.error
        self.state, self.error = "down", reason
        self._sendable.clear()
        if has_changed:
            log.warning("adapter is down", adapter=self.adapter.name, reason=reason)
            if alert:
                self._alert(reason)

    def retire(self) -> None:
        """Let the sends that wait here fail with UnavailableError: another connection takes over."""
        self.state = "ended"
        self._sendable.set()

    async def send(self, message: Outgoing, *, is_part: bool = False) -> str | None:
        """Wait for the platform for as long as that takes. Raises RefusedError."""
        size = 0
        for media in message.chain.find_all(Media):
            size += media.size or UNKNOWN_FILE_SIZE
        try:
            return await self._retry(partial(self.adapter.send, message), paced=True, size=size)
        except UnsplitError as error:
            if is_part:
                raise RefusedError("The adapter's split() does not make what its send() takes.") from error
            return await self._send_in_parts(message)

    async def act(self, session: Session, action: Action, key: str) -> None:
        """Like `send`, but not paced, so that moderation waits for no answer."""
        await self._retry(partial(self.adapter.act, session, action, key), paced=False)

    async def _retry(self, call: Callable[[], Awaitable[Result]], *, paced: bool, size: int = 0) -> Result:
        attempts, successes = Attempts(is_upload=size > 0), self._successes
        while True:
            # A call that was running when the connection broke may be the cause. Retry those one by one.
            if is_alone := attempts.breaks > 0:
                await self._one_at_a_time.acquire()
            try:
                await self._wait_to_send(paced, settled=is_alone)
                connection = self._connections
                try:
                    # Twice the adapter's own allowance, so that its reason is the one that is given.
                    with self._deadlines.after(SEND_TIMEOUT + 2 * upload_seconds(size)):
                        result = await call()
                except RateLimitedError as limit:
                    pause = limit.retry_after
                except (RefusedError, UnsplitError):
                    raise
                except Exception as error:
                    log.warning("send failed", adapter=self.adapter.name, error=describe(error))
                    await asyncio.sleep(FIRST_PAUSE)  # A broken connection takes a moment to be noticed.
                    is_broken = self.state != "up" or connection != self._connections
                    attempts.failed(error, is_broken=is_broken, others_succeeded=successes != self._successes)
                    successes = self._successes
                    pause = backoff(attempts.count - 1, FIRST_PAUSE, LONGEST_PAUSE, jitter=0.3)
                else:
                    self._successes += 1
                    return result
            finally:
                if is_alone:
                    self._one_at_a_time.release()
            await asyncio.sleep(pause)

    async def _send_in_parts(self, message: Outgoing) -> str | None:
        """A message that entered the outbox while its adapter was being replaced has not been split."""
        ids = [
            await self.send(replace(message, chain=part, key=f"{message.key}.{index}"), is_part=True)
            for index, part in enumerate(await split_with(self.adapter.split, message.chain))
        ]
        return ids[0] if ids else None

    async def _wait_to_send(self, paced: bool, *, settled: bool) -> None:
        """Wait for the connection and the rate limit. With `settled`, until it is `SETTLED_AFTER` old."""
        while True:
            if self.state != "up":
                await self._sendable.wait()
                if self.state == "ended":
                    raise UnavailableError("The adapter was replaced.")
            if not settled or (wait := self._connected_at + SETTLED_AFTER - time.monotonic()) <= 0:
                break
            await asyncio.sleep(wait)
        if paced and (rate := self.adapter.settings.send_rate_limit):
            now = time.monotonic()
            due = max(now, self._next_send)
            self._next_send = due + 1 / rate
            await asyncio.sleep(due - now)
        # Check the lease last: if this process froze, another may have taken over and sent the message.
        while not self._is_ours():  # noqa: ASYNC110 - a lease expires without an event
            await asyncio.sleep(FIRST_PAUSE)
