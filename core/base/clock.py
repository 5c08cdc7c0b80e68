import asyncio
import time


class Clock:
    """The time that the bot goes by. Tests put one in its place that they can wind forward."""

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
