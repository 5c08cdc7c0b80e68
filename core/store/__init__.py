"""All that the bot keeps. No other package holds SQL: this one offers operations, not tables."""

from core.store.file import StoreError
from core.store.inbox import InboxEntry
from core.store.outbox import OutboxEntry
from core.store.store import Store
from core.store.turns import TurnRecord

__all__ = ["InboxEntry", "OutboxEntry", "Store", "StoreError", "TurnRecord"]
