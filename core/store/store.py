from __future__ import annotations

from pathlib import Path

from core.base.clock import Clock
from core.base.logs import log
from core.config import Config
from core.store.database import Database
from core.store.erasure import erase
from core.store.file import DATABASE_FILE, StoreError
from core.store.inbox import Inbox
from core.store.ledger import Ledger
from core.store.lock import lock_home
from core.store.media import MediaFolder
from core.store.outbox import Outbox
from core.store.requests import Requests
from core.store.retention import expire
from core.store.turns import Turns
from core.store.values import PluginValues

_LAST_ID = """SELECT max(coalesce((SELECT max(id) FROM inbox), 0), coalesce((SELECT max(id) FROM turns), 0),
                         coalesce((SELECT max(id) FROM outbox), 0))"""


class Store:
    def __init__(self, home: Path, clock: Clock | None = None) -> None:
        self.home = home
        self._clock = clock or Clock()
        self._last_id = 0
        self.is_guest = False
        """Set it before entering, unless you hold the home's lock: a guest never migrates under a bot."""
        self.database = Database(home / DATABASE_FILE)
        self.inbox = Inbox(self.database)
        self.outbox = Outbox(self.database)
        self.turns = Turns(self.database, self.new_id)
        self.ledger = Ledger(self.database, self.new_id)
        self.requests = Requests(self.database)
        self.media = MediaFolder(home)

    async def __aenter__(self) -> Store:
        await self.database.open(before_migration=self._back_up)
        try:
            self._last_id = await self.database.read(lambda db: db.execute(_LAST_ID).fetchone()[0])
        except BaseException:
            await self.database.close()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        self.ledger.flush()
        self.requests.flush()
        await self.database.close()

    def new_id(self) -> int:
        """The time in microseconds, made unique and rising even when the clock steps back."""
        self._last_id = max(self._last_id + 1, int(self._clock.now() * 1e6))
        return self._last_id

    def values_of(self, plugin_id: str) -> PluginValues:
        return PluginValues(self.database, plugin_id)

    async def erase(self, user: str) -> set[str]:
        """Remove what a user has said. Returns the chats whose history that changed."""
        self.ledger.flush()
        self.requests.flush()
        sids, attachments = await erase(self.database, user)
        for sid in sids:
            self.turns.cache.forget(sid)
        await self.media.remove(attachments)
        return sids

    async def expire(self, config: Config) -> None:
        await expire(self.database, config.retention, self._clock.now())
        await self.media.sweep(config.media.folder_mb * 2**20, config.retention.media)
        if config.retention.history:
            self.turns.cache.clear()

    def _back_up(self, old_format: int) -> None:
        from core.store.backup import back_up, new_backup_path

        if self.is_guest:
            lock_home(self.home).close()
        path = new_backup_path(self.home, f"format-{old_format}")
        try:
            notes = back_up(self.home, path)
        except StoreError as error:
            raise StoreError(
                f"The database is not upgraded, because no backup could be made. {error}"
            ) from None
        for note in notes:
            log.warning(note)
        log.info("upgrading the database, after a backup", backup=path)
