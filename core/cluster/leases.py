"""What this process holds, and what it knows of the others."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from core.base.broadcast import Broadcast
from core.base.fastjson import Json
from core.host.schedule import SMALL_JUMP
from core.platforms.peers import Peers
from core.store import Store, StoreError
from core.store.postgres.cluster import Cluster, Process

JOBS = ""
"""The lease for the jobs, and for the timers that have no chat. Every other has its adapter's name."""
CLAIMS = "\njobs"
"""The namespace of each job's latest time. No plugin's id has a line break."""
RETRY_SECONDS = 0.2


class Leases(Peers):
    def __init__(self, store: Store, cluster: Cluster, timeout: float) -> None:
        self.cluster = cluster
        cluster.set_timeout(timeout)
        self.held: set[str] = set()
        """Those that the database has granted, and whose unfinished work has been taken up since."""
        self.live: list[Process] = []
        """As of the latest poll."""
        self.changed = Broadcast()
        self.has_work = asyncio.Event()
        """Set when something may have been left in the store for this process's chats."""
        self._claims = store.values_of(CLAIMS)
        self._id = uuid4().hex
        self._tasks: dict[asyncio.Task[Any], str] = {}

    def holds(self, adapter: str) -> bool:
        return adapter in self.held

    def surely_holds(self, adapter: str) -> bool:
        return adapter in self.held and self.cluster.is_sure

    def other_holder(self, adapter: str) -> Process | None:
        return next((each for each in self.live if adapter in each.leases and not each.is_own), None)

    async def wait_to_hold(self, adapter: str) -> None:
        while not self.surely_holds(adapter):
            await (asyncio.sleep(RETRY_SECONDS) if self.holds(adapter) else self.changed.next.wait())

    @contextmanager
    def holding(self, adapter: str) -> Iterator[None]:
        task = asyncio.current_task()
        assert task
        self._tasks[task] = adapter
        try:
            yield
        finally:
            del self._tasks[task]

    def tasks_under(self, adapter: str) -> list[asyncio.Task[Any]]:
        return [task for task, name in self._tasks.items() if name == adapter]

    async def claim(self, job: str, due: float, every: float = 0) -> bool:
        """Only the holder of the jobs claims, so that runs do not overlap. It may be about to change."""
        try:
            async with asyncio.timeout(3 * self.cluster.timeout):
                await self.wait_to_hold(JOBS)
        except TimeoutError:
            return False
        own = [due, self._id]

        def take(last: list[Any]) -> list[Any]:
            if every:  # Each process counts its intervals from its own start.
                return last if last[1] != self._id and abs(due - last[0]) < every else own
            return last if 0 <= last[0] - due < SMALL_JUMP else own

        while True:
            try:
                return bool(await self._claims.update(job, take, [0, ""]) == own)
            except StoreError:  # If it was saved all the same, the next try finds this process's id.
                await asyncio.sleep(RETRY_SECONDS)

    def tell(self, topic: str, payload: object = None) -> None:
        told = self.cluster.notify(topic, payload)
        if topic == "work":  # It may be for this process too.
            told.add_done_callback(lambda _: self.has_work.set())

    def processes(self) -> list[Json]:
        own = next((each.fingerprint for each in self.live if each.is_own), "")
        return [
            {
                "name": each.name,
                "address": each.address,
                "is_this_one": each.is_own,
                "adapters": [name for name in each.leases if name != JOBS],
                "runs_jobs": JOBS in each.leases,
                "differs_in": differences(own, each.fingerprint),
            }
            for each in self.live
        ]


def differences(one: str, other: str) -> list[str]:
    """Between two fingerprints, which are words of the form PART=HASH."""
    return [word.partition("=")[0] for word in one.split() if word not in other.split()]
