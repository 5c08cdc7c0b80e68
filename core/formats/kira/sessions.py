"""`ctx.session_mgr`: the turns that the model is sent. Its calls do not await, and work on any thread."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from core.chat import Session
from core.formats.kira.events import HOOK, MEMORY_UPDATED, MEMORY_WRITTEN, session_event
from core.formats.kira.lacking import View
from core.host import Host
from core.llm import OpenAIMessage
from core.llm.message import Messages, as_stored

__all__ = ["SessionManager"]

Turn = Iterable[OpenAIMessage | dict[str, Any]]


class SessionManager(View):
    known_as = "ctx.session_mgr"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._history = host.store.blocking_history(host.tasks.loop, host.tasks.spawn)

    @property
    def max_memory_length(self) -> int:
        return self._host.config.chat.history_turns

    def read_memory(self, session: str | Session) -> list[Messages]:
        return self._history.read(str(session), self._window(session))

    def get_existing_memory_snapshot(self, session: str | Session) -> list[Messages] | None:
        return self.read_memory(session) or None

    def fetch_memory(self, session: str | Session) -> Messages:
        return [message for turn in self.read_memory(session) for message in turn]

    def get_memory_count(self, session: str | Session) -> int:
        return len(self.read_memory(session))

    def write_memory(self, session: str | Session, memory: Iterable[Turn]) -> None:
        sid, turns = Session.parse(session).sid, [as_stored(turn) for turn in memory]
        before = self.read_memory(sid) if self._host.plugins.bus.has(HOOK) else []
        self._history.replace(sid, turns)
        self._emit(HOOK, session_event(MEMORY_WRITTEN, sid, old_memory=before, new_memory=turns))

    def update_memory(self, session: str | Session, new_chunk: Turn) -> None:
        sid, turn = Session.parse(session).sid, as_stored(new_chunk)
        self._history.append(sid, turn, self._window(sid))
        self._emit(HOOK, session_event(MEMORY_UPDATED, sid, new_chunk=turn))

    def delete_session(self, session: str | Session) -> None:
        """Other plugins hear of it, as they do of /reset, so that no summary outlives the history."""
        sid = Session.parse(session).sid
        self._history.replace(sid, [])
        self._emit("chat_reset", sid)

    def get_session_info(self, session: str | Session | None = None) -> Session | list[Session]:
        if session is None:
            return self._history.sessions()
        return next(iter(self._history.sessions(str(session))), Session.parse(session))

    def _emit(self, hook: str, argument: object) -> None:
        self._host.tasks.spawn_threadsafe(self._host.plugins.bus.emit(hook, argument))

    def _window(self, session: str | Session) -> int:
        return self._host.config.for_chat(str(session)).history_turns
