"""`ctx.session_mgr`: the turns that the model is sent. Its calls do not await, and work on any thread."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from core.chat import Session
from core.formats.kira.lacking import View
from core.llm import OpenAIMessage
from core.store.blocking import BlockingHistory
from core.store.turns import Messages

if TYPE_CHECKING:
    from core.app import Bot

__all__ = ["SessionManager"]

Turn = Iterable[OpenAIMessage | dict[str, Any]]


class SessionManager(View):
    known_as = "ctx.session_mgr"

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._history = BlockingHistory(bot.store, bot.loop, bot.tasks.spawn)

    @property
    def max_memory_length(self) -> int:
        return self._bot.config.chat.history_turns

    def read_memory(self, session: str | Session) -> list[Messages]:
        return self._history.read(str(session), self._window(session))

    def get_existing_memory_snapshot(self, session: str | Session) -> list[Messages] | None:
        return self.read_memory(session) or None

    def fetch_memory(self, session: str | Session) -> Messages:
        return [message for turn in self.read_memory(session) for message in turn]

    def get_memory_count(self, session: str | Session) -> int:
        return len(self.read_memory(session))

    def write_memory(self, session: str | Session, memory: Iterable[Turn]) -> None:
        self._history.replace(Session.parse(session).sid, [as_stored(turn) for turn in memory])

    def update_memory(self, session: str | Session, new_chunk: Turn) -> None:
        self._history.append(Session.parse(session).sid, as_stored(new_chunk), self._window(session))

    def delete_session(self, session: str | Session) -> None:
        """Other plugins hear of it, as they do of /reset, so that no summary outlives the history."""
        bot, sid = self._bot, str(session)
        self.write_memory(sid, [])
        bot.loop.call_soon_threadsafe(lambda: bot.tasks.spawn(bot.bus.emit("chat_reset", sid)))

    def get_session_info(self, session: str | Session | None = None) -> Session | list[Session]:
        if session is None:
            return self._history.sessions()
        return next(iter(self._history.sessions(str(session))), Session.parse(session))

    def _window(self, session: str | Session) -> int:
        return self._bot.config.for_chat(str(session)).history_turns


def as_stored(turn: Turn) -> Messages:
    """Raises ValueError for what is no message: in the history, it would fail every turn of the chat."""
    return [OpenAIMessage.model_validate(message).to_dict() for message in turn]
