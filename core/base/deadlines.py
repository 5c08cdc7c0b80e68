"""Time limits for what every turn waits for: the model, and the platform.

`asyncio.timeout` sets and cancels a timer for each use, and again for each piece of a streamed answer.
These share one timer, which is left running, so a limit that is not reached costs next to nothing.
docs/performance.md says what that saves. Anywhere else, use `asyncio.timeout`.
"""

from __future__ import annotations

import asyncio
from contextvars import Context
from math import inf
from time import monotonic

PRECISION = 0.02
"""Seconds by which a limit may be late. Limits that expire close together then share one check."""


class Deadlines:
    def __init__(self) -> None:
        self._open: set[Deadline] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._next_check = inf

    def after(self, seconds: float | None) -> Deadline:
        """`with deadlines.after(5):` ends its block with TimeoutError, as `asyncio.timeout` would."""
        return Deadline(self, inf if seconds is None else seconds)

    def _schedule_check(self, moment: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._next_check, delay = moment, max(moment - monotonic(), PRECISION)
        self._timer = asyncio.get_running_loop().call_later(delay, self._check, context=Context())

    def _check(self) -> None:
        now, self._next_check = monotonic(), inf
        for deadline in [each for each in self._open if each.due <= now]:
            self._open.remove(deadline)
            deadline.has_passed = True
            deadline.task.cancel()
        if (earliest := min((each.due for each in self._open), default=inf)) < inf:
            self._schedule_check(earliest)


class Deadline:
    __slots__ = ("_all", "_cancellations", "due", "has_passed", "task")

    def __init__(self, deadlines: Deadlines, seconds: float) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._all, self.task, self._cancellations, self.has_passed = deadlines, task, task.cancelling(), False
        self.reset(seconds)

    def reset(self, seconds: float) -> None:
        """Count from now."""
        self.due = monotonic() + seconds
        if self.due < self._all._next_check:
            self._all._schedule_check(self.due)

    def __enter__(self) -> Deadline:
        self._all._open.add(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, stack: object) -> None:
        self._all._open.discard(self)
        # If someone else has cancelled the task as well, their cancellation goes on.
        if self.has_passed and self.task.uncancel() <= self._cancellations and kind is asyncio.CancelledError:
            raise TimeoutError from error
