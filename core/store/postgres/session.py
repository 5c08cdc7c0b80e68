"""A process's session: the connection that does all of its writes and holds all of its locks.

So a process that has lost its session has lost its leases, and no write that it made under them can commit.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg

from core.store.database import LAST_ID, Operation, Result, StoreError
from core.store.postgres.address import Address
from core.store.postgres.connection import Connection
from core.store.postgres.schema import SLOT_LOCKS, check_format

SLOTS = 64
"""The most processes that may share a database, commands included."""
SESSION_SECONDS = 10.0
"""The server ends a session that has been silent for so long, unless the configuration says otherwise."""
CHANNEL = "roost"

_TIME_OUTS = """SELECT set_config('idle_session_timeout', ?1, false),
                       set_config('idle_in_transaction_session_timeout', ?1, false),
                       set_config('tcp_user_timeout', ?1, false),
                       set_config('client_connection_check_interval', '500', false)"""
_BEGAN = "extract(epoch FROM backend_start)::text"
_ABOUT = f"SELECT ({LAST_ID}), pid, {_BEGAN} FROM pg_stat_activity WHERE pid = pg_backend_pid()"
_END_BACKEND = f"SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity WHERE pid = ? AND {_BEGAN} = ?"

Backend = tuple[int, str]
"""A session as the server knows it: its process id, which may be used again, and when it began."""


class Session:
    """Making it blocks, and raises StoreError."""

    def __init__(self, address: Address, wanted_slot: int, seconds: float, last: Backend | None) -> None:
        self.is_over = False
        with ExitStack() as stack:
            self.connection = db = stack.enter_context(closing(Connection(address)))
            self._listener = stack.enter_context(closing(Connection(address)))
            try:
                self._listener.execute("SET idle_session_timeout = 0")
                self._listener.execute(f"LISTEN {CHANNEL}").fetchall()
                db.execute(_TIME_OUTS, (str(int(seconds * 1000)),))
                if last:  # If the server has not noticed its end, it would pass for another process.
                    db.execute(_END_BACKEND, last).fetchall()
                self.slot = _take_slot(db, address, wanted_slot)
                check_format(db, address)
                self.last_id, self.pid, began = db.execute(_ABOUT).fetchone()
                self.backend: Backend = (self.pid, began)
            except psycopg.Error as error:
                raise StoreError(address.explain(error)) from None
            stack.pop_all()
        self._thread = ThreadPoolExecutor(1, "roost-store")

    async def run(self, operation: Operation[Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, operation, self.connection)

    def listen(self, on_notification: Callable[[str], None], on_end: Callable[[Exception], None]) -> None:
        """Both are called on the loop. The session's own notifications are left out."""
        loop = asyncio.get_running_loop()

        def follow() -> None:
            with closing(self._listener), suppress(RuntimeError):  # The loop may have closed.
                try:
                    for each in self._listener.driver.notifies():
                        if each.pid != self.pid:
                            loop.call_soon_threadsafe(on_notification, each.payload)
                except psycopg.Error as error:
                    if not self.is_over:
                        loop.call_soon_threadsafe(on_end, error)

        threading.Thread(target=follow, name="roost-listener", daemon=True).start()

    def end(self) -> None:
        if not self.is_over:
            self.is_over = True
            self._listener.abort()
            self.connection.abort()
            self._thread.submit(self.connection.close)
            self._thread.shutdown(wait=False)


def _take_slot(db: Connection, address: Address, wanted: int) -> int:
    for slot in (wanted, *range(SLOTS)):
        if db.execute("SELECT pg_try_advisory_lock(?, ?)", (SLOT_LOCKS, slot)).fetchone()[0]:
            return slot
    raise StoreError(f"{address} is being copied, or has {SLOTS} processes, which is the most. Try later.")
