"""The bound on a provider's requests in flight."""

import asyncio
from collections import deque


class Gate:
    """Lets `limit` callers in at once (0 is no limit). The chats that wait take turns."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.inside = 0
        self._waiting: dict[str | None, deque[asyncio.Future[None]]] = {}

    async def enter(self, chat: str | None) -> None:
        if not self._limit or self.inside < self._limit:
            self.inside += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(chat, deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It had been handed a place already.
                self.leave()
            raise

    def leave(self) -> None:
        while self._waiting:
            chat = next(iter(self._waiting))
            queue = self._waiting.pop(chat)
            turn = queue.popleft()
            if queue:
                self._waiting[chat] = queue
            if not turn.done():
                turn.set_result(None)
                return
        self.inside -= 1
