"""What the models have read, by the MD5 of the content, which is how KiraAI's plugins know a picture."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from core.plugin import PluginContext

KEPT_SECONDS = 30 * 86400
SWEEP_SECONDS = 86400


async def digest_of(data: bytes) -> str:
    return await asyncio.to_thread(lambda: hashlib.md5(data, usedforsecurity=False).hexdigest())


class Cache:
    def __init__(self, ctx: PluginContext, kind: str) -> None:
        self._store, self._clock = ctx.store, ctx.clock
        self._prefix = f"{kind}:"
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._swept = 0.0
        self._erasures = 0

    async def get(self, md5: str) -> str | None:
        entry = await self._store.get(self._prefix + md5)
        return entry["text"] if entry else None

    async def set(self, md5: str, text: str) -> None:
        now = self._clock.now()
        if now - self._swept > SWEEP_SECONDS:
            self._swept = now
            await self.clear(older_than=now - KEPT_SECONDS)
        await self._store.set(self._prefix + md5, {"text": text, "at": now})

    async def clear(self, older_than: float = float("inf")) -> None:
        entries = await self._store.items(self._prefix)
        await asyncio.gather(*(self._store.delete(key) for key, e in entries.items() if e["at"] < older_than))

    async def erase(self) -> None:
        """Clear it, and keep out what is being read."""
        self._erasures += 1
        await self.clear()

    async def get_or_read(self, data: bytes, read: Callable[[], Awaitable[str]]) -> str:
        """The same content in several chats at once is read once."""
        erasures, md5 = self._erasures, await digest_of(data)
        async with self._locks.setdefault(md5, asyncio.Lock()):
            if (text := await self.get(md5)) is None:
                text = await read()
                if self._erasures == erasures:
                    await self.set(md5, text)
        return text
