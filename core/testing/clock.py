from __future__ import annotations

import asyncio
import time

from core.base.clock import Clock


class ManualClock(Clock):
    """Runs like the real clock, and can also jump."""

    def __init__(self) -> None:
        self._offset = 0.0
        self._jumped = asyncio.Event()

    def now(self) -> float:
        return time.time() + self._offset

    async def sleep(self, seconds: float) -> None:
        due = self.now() + seconds
        while (left := due - self.now()) > 0:
            try:
                async with asyncio.timeout(left):
                    await self._jumped.wait()
            except TimeoutError:
                return

    def advance(self, seconds: float) -> None:
        """Jump forward, waking whatever sleeps until then."""
        self._offset += seconds
        self._jumped.set()
        self._jumped = asyncio.Event()

    def set(self, timestamp: float) -> None:
        self.advance(timestamp - self.now())
