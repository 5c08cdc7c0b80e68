"""Letting go of what is old: waiting messages each minute, and stored data each hour."""

from core.base.logs import log
from core.pipeline.parts import Parts
from core.pipeline.scheduling import Scheduler
from core.store import StoreError

TIDY_SECONDS = 60
EXPIRE_SECONDS = 3600


async def keep_tidy(parts: Parts, turns: Scheduler) -> None:
    expired = 0.0
    while True:
        await parts.clock.sleep(TIDY_SECONDS if expired else 1)
        turns.forget_old()
        if parts.clock.now() - expired > EXPIRE_SECONDS:
            expired = parts.clock.now()
            try:
                await parts.store.expire(parts.config())
            except StoreError as error:
                log.error("old data cannot be removed", error=str(error))
