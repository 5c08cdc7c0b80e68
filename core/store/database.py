"""What the store's operations need of a database."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from core.base.clock import Clock
from core.base.errors import RoostError

Result = TypeVar("Result")
Operation = Callable[[Any], Result]
"""Runs on a database thread. It gets a connection with `execute` and `executemany`, and `?` parameters."""
Statement = tuple[str, Sequence[Sequence[object]]]
"""SQL, and the parameters of each time that it is run."""

LAST_ID = "SELECT coalesce(max(id), 0) FROM ({}) AS ids".format(
    " UNION ALL ".join(
        f"SELECT max(id) AS id FROM {table}" for table in ("inbox", "turns", "outbox", "transcript")
    )
)


class StoreError(RoostError):
    pass


class Ids:
    """Ids for new rows, which order them. Starting from the clock keeps them unique after rows are gone."""

    step = 1
    """No other process makes an id that differs from one of these by a multiple of this."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.last = 0

    def next(self) -> tuple[int, float]:
        """An id, and the time."""
        now = self._clock.now()
        self.last = max(self.last + 1, int(now * 1e6))
        return self.last, now


class WordIndex(Protocol):
    """Queries of the table `passage_words`, which each database indexes in its own way."""

    def count(self, db: Any, scope: str, word: str, most: int) -> int:
        """How many passages hold the word, up to `most`."""

    def rank(self, db: Any, scope: str, words: list[str], most: int) -> list[int]:
        """The ids of the passages that hold any of the words, in the order of BM25."""

    def purge(self, db: Any) -> None:
        """Drop what the index still keeps of deleted passages."""


class Database(ABC):
    words: WordIndex
    is_shared = False
    """Whether other processes may be running the same bot on it."""

    @abstractmethod
    def write(
        self, operation: Operation[Result], then: Callable[[Result], None] | None = None
    ) -> asyncio.Future[Result]:
        """Commit an operation, all or nothing, in the order of calls, whether or not its caller still waits.

        `then` runs after the commit, in that same order.
        """

    @abstractmethod
    def write_soon(self, operation: Operation[Any]) -> None:
        """Queue an operation whose loss in a crash would only repeat some work. It keeps its order."""

    @abstractmethod
    async def read(self, operation: Operation[Result]) -> Result:
        """Run a short query. No write waits for it. Raises StoreError."""

    @abstractmethod
    def read_blocking(self, operation: Operation[Result]) -> Result:
        """Run a query on the caller's thread, on a connection of its own. Raises StoreError."""

    def notification(self, topic: str, payload: object) -> Statement:
        """What tells the other processes, if there can be any, once its transaction is committed."""
        return "", ()

    async def rows(self, sql: str, *values: object) -> list[Any]:
        return await self.read(lambda db: [*db.execute(sql, values)])

    async def read_long(self, operation: Operation[Result]) -> Result:
        """Like `read`, for a query that may take long: no other read waits for it either."""
        return await asyncio.to_thread(self.read_blocking, operation)

    async def scan(self, sql: str, *values: object, decode: Callable[[Any], Any] = tuple) -> list[Any]:
        """Like `rows`, through `read_long`."""
        return await self.read_long(lambda db: [*map(decode, db.execute(sql, values))])

    def change(self, *statements: Statement, then: Callable[[], None] | None = None) -> asyncio.Future[None]:
        """With no statement, it waits until all earlier writes are committed."""
        return self.write(partial(_execute, statements), then and (lambda _: then()))

    def change_soon(self, *statements: Statement) -> None:
        self.write_soon(partial(_execute, statements))


def _execute(statements: Sequence[Statement], db: Any) -> None:
    for sql, rows in statements:
        if rows:
            db.executemany(sql, rows)
