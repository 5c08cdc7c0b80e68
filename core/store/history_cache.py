"""The latest turns of the chats that were active last."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass

from core.base.fastjson import EncodedArray, Json
from core.llm.plain import are_plain

CACHED_CHATS = 1000
CACHED_BYTES = 8 * 2**20
MISSES = 2
"""A window that has moved misses the provider's cache once. After more, holding it saves nothing."""


@dataclass(slots=True)
class StoredTurn:
    items: bytes
    """Its messages, as a JSON array without the brackets. That is compact, and ready to be joined."""
    is_plain: bool
    started: float

    @classmethod
    def of(cls, json: str, messages: list[Json], started: float) -> StoredTurn:
        return cls(json[1:-1].encode(), bool(messages) and are_plain(messages), started)

    def messages(self) -> list[Json]:
        return list(EncodedArray([self.items]))


@dataclass(eq=False, repr=False, slots=True)
class _Chat:
    limit: int
    turns: list[StoredTurn]
    last_id: int = 0
    held: int = 0
    """How many turns there are from the one that the latest request began with. 0 if it may move on."""
    misses: int = 0


class HistoryCache:
    def __init__(self) -> None:
        self._chats: OrderedDict[str, _Chat] = OrderedDict()
        self._bytes = 0

    def get(self, sid: str, count: int) -> list[StoredTurn] | None:
        if (chat := self._chats.get(sid)) is None or chat.limit < count:
            return None
        self._chats.move_to_end(sid)
        return chat.turns[-count:]

    def window(self, sid: str, latest: list[StoredTurn], max_bytes: int) -> list[StoredTurn]:
        """`latest`, with the older turns that make this request begin as the last one did.

        It moves on when it has doubled. With cached input at a tenth of the price, that is near the cheapest.
        """
        if (chat := self._chats.get(sid)) is None:
            return latest
        held = chat.turns[-chat.held :]
        if len(latest) < chat.held < 2 * len(latest) and _size(held) <= max_bytes:
            return held
        if chat.held != len(latest):
            chat.held, chat.misses = len(latest), 0
        return latest

    def move_on(self, sid: str, count: int) -> list[StoredTurn]:
        """Let the window begin `count` turns back from now on. Returns the turns that leave it."""
        if (chat := self._chats.get(sid)) is None or chat.held <= count:
            return []
        left, chat.held = chat.turns[-chat.held : -count], count
        return left

    def note_use(self, sid: str, was_cached: bool) -> None:
        """Whether the provider had most of a turn's first request in its cache."""
        if (chat := self._chats.get(sid)) and chat.held:
            chat.misses = 0 if was_cached else chat.misses + 1
            if chat.misses >= MISSES:
                chat.held = 0

    def put(self, sid: str, count: int, turns: list[StoredTurn]) -> None:
        """`turns` is what the store gave when it was asked for `count`."""
        self.forget(sid)
        self._chats[sid] = _Chat(count, list(turns))
        self._grow(_size(turns))

    def extend(self, sid: str, turn_id: int, turn: StoredTurn) -> None:
        chat = self._chats.get(sid)
        if chat is None or turn_id <= chat.last_id:
            return self.forget(sid)
        chat.turns.append(turn)
        chat.last_id = turn_id
        if chat.held:
            chat.held = chat.held + 1 if chat.held < 2 * chat.limit else 0
        size = len(turn.items)
        while len(chat.turns) > max(chat.limit, chat.held):
            size -= len(chat.turns.pop(0).items)
        return self._grow(size)

    def forget(self, sid: str) -> None:
        if chat := self._chats.pop(sid, None):
            self._bytes -= _size(chat.turns)

    def clear(self) -> None:
        self._chats.clear()
        self._bytes = 0

    def _grow(self, size: int) -> None:
        self._bytes += size
        while len(self._chats) > CACHED_CHATS or self._bytes > CACHED_BYTES:
            self.forget(next(iter(self._chats)))


def _size(turns: list[StoredTurn]) -> int:
    return sum([len(turn.items) for turn in turns])
