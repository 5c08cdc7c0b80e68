"""What the rest of the bot asks about other processes. `core.cluster` has the answers where there are any."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from core.base.fastjson import Json


class Peers:
    """A single process, which serves every adapter. In place of an adapter's name, "" means the jobs."""

    def holds(self, adapter: str) -> bool:
        """Whether this process is the one that serves the adapter's chats."""
        return True

    def surely_holds(self, adapter: str) -> bool:
        """Like `holds`, and the lease is recent enough that no other process can have taken over."""
        return True

    async def wait_to_hold(self, adapter: str) -> None:
        """Until `surely_holds`."""

    def holding(self, adapter: str) -> AbstractContextManager[object]:
        """The running task is cancelled if the adapter is lost within this block."""
        return nullcontext()

    async def claim(self, job: str, due: float, every: float = 0) -> bool:
        """True in one of the processes that ask for this job at this time, or within `every` seconds."""
        return True

    def tell(self, topic: str, payload: object = None) -> None:
        """Tell the other processes, after all that was written so far. One that is cut off misses it."""

    def processes(self) -> list[Json]:
        """Each process that is up, with what it holds. Empty for one that needs no others."""
        return []
