from __future__ import annotations

from asyncio import AbstractEventLoop, Lock, to_thread
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractContextManager, asynccontextmanager, closing, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from core.base.clock import Clock
from core.base.logs import log
from core.chat import MessageChain, Session
from core.chat.codec import encode_message
from core.config import Config
from core.llm import EmbeddingModelClient
from core.plugin.records import Index
from core.store.database import LAST_ID, Ids, StoreError
from core.store.inbox import Inbox
from core.store.index import PluginIndex
from core.store.ledger import Ledger
from core.store.media import MediaFolder
from core.store.moving import move_chat
from core.store.outbox import Outbox
from core.store.records import Held, PastTurn, Restored, TurnRecord
from core.store.requests import Requests
from core.store.retention import expire
from core.store.sqlite.database import SqliteDatabase
from core.store.sqlite.file import DATABASE_FILE
from core.store.sqlite.lock import lock_home
from core.store.sqlite.space import shrink
from core.store.transaction import Transaction
from core.store.transcript import ADD, Transcript, row_of
from core.store.turns import Turns, rewrite
from core.store.values import Locks, PluginValues

if TYPE_CHECKING:
    from core.store.blocking import BlockingHistory
    from core.store.browse import Browser
    from core.store.postgres.cluster import Cluster
    from core.store.postgres.database import PostgresDatabase

UNUSED_FILE = (
    "data/roost.db is not in use, since [store] names PostgreSQL. To carry its content over, stop the bot and"
    " run `roost store copy postgresql`. If that is done, delete the file."
)


class Store:
    def __init__(
        self,
        home: Path,
        clock: Clock | None = None,
        on_problem: Callable[[str], None] = lambda text: None,
        url: str | None = None,
    ) -> None:
        """`on_problem` is told when nothing can be saved, and why. `url` names a PostgreSQL database."""
        self._home, self._url = home, url
        self._clock = clock or Clock()
        self._database: SqliteDatabase | PostgresDatabase
        self.cluster: Cluster | None = None
        """The other processes that share the database. There are none on SQLite."""
        if url:
            from core.store.postgres import cluster, media
            from core.store.postgres import database as postgres

            self._database = shared = postgres.PostgresDatabase(url, self._clock, on_problem)
            self._ids: Ids = shared.ids
            self.cluster = cluster.Cluster(shared)
            self.media: MediaFolder = media.SharedMedia(home, shared, self.cluster)
        else:
            self._database = SqliteDatabase(home / DATABASE_FILE, on_problem)
            self._ids = Ids(self._clock)
            self.media = MediaFolder(home)
        database = self._database
        self.inbox = Inbox(database, self._ids)
        self.transcript = Transcript(database)
        self.outbox = Outbox(database, self._ids, self.transcript, self.media)
        self.turns = Turns(database, self._ids)
        self.ledger = Ledger(database, self._ids)
        self.requests = Requests(database, self._clock)
        self._value_locks: Locks = WeakValueDictionary()
        self._expiring = Lock()

    @cached_property
    def browser(self) -> Browser:
        from core.store.browse import Browser

        return Browser(self._database)

    @property
    def problem(self) -> str | None:
        """Why writes are waiting, while they are."""
        return self._database.problem

    @property
    def is_damaged(self) -> bool:
        return self._database.is_damaged

    @property
    def exists(self) -> bool:
        return self._database.is_shared or (self._home / DATABASE_FILE).exists()

    @property
    def has_unused_file(self) -> bool:
        return self._database.is_shared and (self._home / DATABASE_FILE).exists()

    def lock(self) -> AbstractContextManager[object]:
        """Claim the home for this process until the context ends. Raises RoostError if another has it."""
        return closing(lock_home(self._home))

    @asynccontextmanager
    async def open(self, guest: bool = False, *, read_only: bool = False) -> AsyncIterator[Store]:
        """A `guest` does not hold the home's lock, so it upgrades a file only when no bot runs.

        With `read_only`, which needs no lock either, the database is neither made nor upgraded.
        """
        async with self._database.open(None if read_only else partial(self._before_migration, guest)):
            [(self._ids.last,)] = await self._database.rows(LAST_ID)
            if self.has_unused_file and not guest:
                log.warning(UNUSED_FILE)
            try:
                async with nullcontext() if guest or read_only else self.media.following():
                    yield self
            finally:
                self.ledger.flush()
                self.requests.flush()

    async def check(self) -> str:
        """Try a server's database without changing it, and say what is there. Raises StoreError."""
        from core.store.postgres.address import Address
        from core.store.postgres.schema import describe

        return await to_thread(describe, Address(self._url or ""))

    def transaction(self) -> Transaction:
        return Transaction(self._database, self.turns)

    async def flush(self) -> None:
        """Wait until all that was written so far, awaited or not, is committed."""
        self.ledger.flush()
        self.requests.flush()
        await self._database.change()

    def values_of(self, plugin_id: str) -> PluginValues:
        return PluginValues(self._database, plugin_id, self._value_locks)

    def index_of(self, plugin_id: str, embedder: Callable[[], EmbeddingModelClient | None]) -> Index:
        return PluginIndex(self._database, plugin_id, embedder)

    def blocking_history(self, loop: AbstractEventLoop, spawn: Callable[[Any], object]) -> BlockingHistory:
        from core.store.blocking import BlockingHistory

        return BlockingHistory(self._database, self.turns, loop, spawn)

    async def add_past(self, sid: str, turns: list[PastTurn]) -> None:
        """Give a new chat its history and its transcript, together or not at all."""
        statements, rows = [], []
        for past in turns:
            turn = TurnRecord(self._ids.next()[0], past.time, sid, messages=past.messages, outcome="added")
            if turn_id := turn.id if past.messages else None:
                statements += self.turns.prepare_save(turn)[0]
            rows += [
                row_of(self._ids.next()[0], past.time, sid, encode_message(each), turn_id, each.sender.is_bot)
                for each in past.transcript
            ]
        await self._database.change(*statements, (ADD, rows), then=lambda: self.turns.cache.forget(sid))

    async def revise_message(self, sid: str, message_id: str, chain: MessageChain | None) -> None:
        """Change a message in the transcript and the history. With no chain, it is withdrawn."""
        from core.store.redaction import unquote

        for number, messages in (await self.turns.older(sid, 0)).items() if chain is None else ():
            if unquote(messages, message_id) and (quoting := await self.turns.get(number)):
                quoting.messages = messages
                await self.turns.amend(quoting)
        if (before := await self.transcript.find(sid, message_id)) is None:
            return
        if before.turn_id and (turn := await self.turns.get(before.turn_id)) and turn.outcome:
            rewrite(turn.messages, before, chain)
            await self.turns.amend(turn)
        await (
            self.transcript.delete(sid, message_id)
            if chain is None
            else self.transcript.edit(sid, message_id, chain)
        )

    async def erase(self, user: str, held: Callable[[], Iterable[Held]] = tuple) -> set[str]:
        """Remove what a user has said, also from what is `held`. Returns the chats that had any of it."""
        from core.store.erasure import Erasure

        await self.flush()
        sids, attachments = await Erasure(self._database, user).run(held)
        for sid in sids:
            self.turns.cache.forget(sid)
        await self.requests.erase(self._ids.last)  # Any of them may quote a turn or a passage.
        await self.media.remove(attachments)
        return sids

    async def move_chat(self, old: Session, new: Session) -> None:
        await self.flush()
        await move_chat(self._database, old, new)
        self.transcript.expect_posts(new.sid)
        for session in (old, new):
            self.turns.cache.forget(session.sid)

    async def expire(self, config: Config) -> None:
        async with self._expiring:
            await self.media.remove(await expire(self._database, config.retention, self._clock.now()))
            await self.media.sweep(config.media.folder_mb * 2**20, config.retention.media)
            if config.retention.history:
                self.turns.cache.clear()
            if not self._database.is_shared:
                await shrink(self._database)

    def new_backup_path(self, label: str = "roost", folder: Path | None = None) -> Path:
        from core.store.sqlite.backup import new_backup_path

        return new_backup_path(self._home, label, folder=folder)

    def back_up(self, target: Path) -> list[str]:
        """Save the home, with the store not open in this process. Returns notes on what was left out."""
        from core.store.sqlite.backup import back_up

        if self._url:
            from core.store.postgres.copying import snapshot

            return back_up(self._home, target, partial(snapshot, self._url, self._home))
        return back_up(self._home, target)

    def restore(self, backup: Path) -> Restored:
        """Bring back what `back_up` wrote, while no bot runs."""
        from core.store.sqlite.restore import restore

        return restore(backup, self._home)

    def _before_migration(self, guest: bool, old_format: int) -> None:
        if self._url:  # No backup: the server has its own.
            if guest:  # An upgrade would stop the processes that are running.
                raise StoreError("The database has an older format. Start this version's bot first.")
            return
        if guest:
            lock_home(self._home).close()
        path = self.new_backup_path(f"format-{old_format}")
        try:
            notes = self.back_up(path)
        except StoreError as error:
            raise StoreError(
                f"The database is not upgraded, because no backup could be made. {error}"
            ) from None
        for note in notes:
            log.warning(note)
        log.info("upgrading the database, after a backup", backup=path)
