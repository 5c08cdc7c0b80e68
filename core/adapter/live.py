"""The base of adapters whose platform shows typing and lets a message be edited."""

from __future__ import annotations

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

from core.adapter.contract import Activity, Adapter, AdapterHost, AdapterSettings, MenuCommand, Outgoing
from core.adapter.errors import RateLimitedError, RefusedError
from core.adapter.pacing import Pacer
from core.adapter.splitting import TextFormat, split_with, unpack, without_blocking
from core.adapter.tasks import Tasks
from core.base.errors import describe
from core.base.logs import log
from core.chat import Action, MessageChain, Session
from core.chat.elements import Piece

FIRST_DRAFT_AFTER = 0.5
"""An answer that is complete within this many seconds of its first word is sent whole."""
EDIT_INTERVAL = 1.2
TIMEOUT = 10.0
"""Seconds for a typing, menu or draft call. A slow draft delays the answer by up to this long."""
CLOSE_TIMEOUT = 2.0
UNSURE_PAUSE = 0.25


class LiveSettings(AdapterSettings):
    stream: bool = True


@dataclass(eq=False, repr=False)
class _Turn:
    session: Session
    text: str = ""
    """What the model has written so far, until a finished message takes its place."""
    drafted: str = ""
    """The `text` that was last looked at."""
    draft_id: str | None = None
    draft_markup: str = ""
    draft_due: float = 0
    typing_due: float = 0
    unfinished: int = 0
    """A chat's next turn can start while the last one's answer is still on its way."""
    is_over: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    calling: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while a draft or a message is on its way, so that they cannot arrive out of order."""


class LiveAdapter(Adapter):
    """Splits, paces each chat, shows typing, streams an answer into a draft, and keeps the menu fresh.

    A subclass gives the platform's calls. Each raises as `Adapter.send` does.
    """

    Settings: ClassVar[type[AdapterSettings]] = LiveSettings
    text_format: TextFormat
    typing_lasts: ClassVar[float] = 5
    """Seconds for which the platform shows typing after one call."""

    def __init__(self, name: str, settings: Any, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self.streams = settings.stream
        self._pacer = Pacer()
        self._turns: dict[str, _Turn] = {}
        self._tasks = Tasks()
        self._menu: list[MenuCommand] | None = None
        self._publishing = asyncio.Lock()
        self._has_connected = False

    @abstractmethod
    async def post(self, message: Outgoing) -> str | None:
        """Send a new message, which `unpack(message.chain)` takes apart, and return its id."""

    async def edit(self, session: Session, message_id: str, piece: Piece) -> None:
        """Replace the message's text, and its buttons with those of the piece."""
        raise RefusedError(f"{self.platform} cannot edit.")

    async def delete(self, session: Session, message_id: str) -> None:
        """A message that is already gone is no error."""
        raise RefusedError(f"{self.platform} cannot delete.")

    def render_draft(self, text: str) -> Piece | None:
        """What a draft shows of an unfinished answer. For a long text, this is called in a thread."""
        return next(self.text_format.pieces(text), None)

    async def write_draft(self, session: Session, draft_id: str | None, piece: Piece) -> str | None:
        """Start a draft or change it, and return its id. Override the three where streams have own calls."""
        if not draft_id:
            return await self.post(Outgoing(session, MessageChain([piece]), f"draft-{time.time_ns()}"))
        await self.edit(session, draft_id, piece)
        return draft_id

    async def finish_draft(self, session: Session, draft_id: str, piece: Piece, is_shown: bool) -> None:
        """Make it the answer. After a RefusedError, it is dropped and the answer is posted."""
        if not is_shown:
            await self.edit(session, draft_id, piece)

    async def drop_draft(self, session: Session, draft_id: str) -> None:
        await self.delete(session, draft_id)

    async def show_typing(self, session: Session) -> None:
        """Called when a turn starts, and again before `typing_lasts` has passed."""

    async def hide_typing(self, session: Session) -> None:
        """Called when a turn has ended."""

    async def publish_menu(self, commands: list[MenuCommand]) -> None:
        """Called after `connected`, and when the commands change."""

    def chat_interval(self, session: Session) -> float:
        """Seconds between messages to one chat, its threads included, that the platform keeps up with."""
        return 0

    def connected(self) -> None:
        """Call this in the place of `host.connected()`."""
        self._has_connected = True
        self.host.connected()
        self.commands_changed()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a task that `close` ends."""
        self._tasks.spawn(work)

    def split(self, chain: MessageChain) -> list[MessageChain]:
        return self.text_format.split(chain)

    async def send(self, message: Outgoing) -> str | None:
        chat, interval = _chat_of(message.session), self._interval(message.session)
        turn = self._turns.get(message.session.sid) or _Turn(message.session)
        async with turn.calling:
            while wait := self._pacer.wait(chat, interval):  # noqa: ASYNC110 - its threads share the pace
                await asyncio.sleep(wait)
            self._pacer.spend(chat, interval)
            with self._unless_rate_limited(chat):
                return await self._replace_draft(turn, message) or await self.post(message)

    async def act(self, session: Session, action: Action, key: str) -> None:
        """Edits and deletes. A subclass takes its other actions, and passes these on."""
        if action.kind == "delete":
            await self.delete(session, action.message_id)
            return
        if action.kind != "edit":
            raise RefusedError(f"{self.platform} cannot {action.kind}.")
        chain = action.chain or MessageChain()
        # Splitting the host's part again would lose its markup and its buttons.
        is_split = any(isinstance(element, Piece) for element in chain)
        match [unpack(part)[1] for part in ([chain] if is_split else await split_with(self.split, chain))]:
            case [Piece() as piece]:
                with self._unless_rate_limited(_chat_of(session)):
                    await self.edit(session, action.message_id, piece)
            case _:
                raise RefusedError(
                    f"An edit takes text that fits one message on {self.platform}, and no file."
                )

    def observe(self, session: Session, activity: Activity) -> None:
        turn = self._turns.get(session.sid)
        if turn is None and activity.kind in ("started", "text") and self._has_connected:
            turn = self._turns[session.sid] = _Turn(session)
            self.spawn(self._show_progress(turn))
        if turn is None:
            return
        match activity.kind:
            case "started":
                turn.unfinished += 1
            case "text":
                if not turn.text:
                    turn.draft_due = time.monotonic() + FIRST_DRAFT_AFTER
                turn.text = activity.text
            case "ended" if turn.unfinished > 1:
                turn.unfinished -= 1
                turn.typing_due = 0  # The earlier turn's answer has cleared the indicator.
            case "ended":
                del self._turns[session.sid]
                turn.is_over = True
        turn.changed.set()

    def commands_changed(self) -> None:
        if self._has_connected:
            self.spawn(self._refresh_menu())

    async def close(self) -> None:
        self._has_connected = False
        await self._tasks.close()
        # The next adapter will not know these drafts, and sends each answer as a new message.
        drafts = [
            self.drop_draft(turn.session, turn.draft_id) for turn in self._turns.values() if turn.draft_id
        ]
        self._turns.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*drafts, return_exceptions=True), CLOSE_TIMEOUT)

    async def _replace_draft(self, turn: _Turn, message: Outgoing) -> str | None:
        reply_to, content = unpack(message.chain)
        if not (message.is_answer and isinstance(content, Piece)):
            return None
        turn.text = turn.drafted = ""
        if not (draft := turn.draft_id):
            return None
        # An edit can neither quote a message nor ping anyone, and somebody may have deleted the draft.
        if not reply_to and not content.mentions:
            with suppress(RefusedError):
                is_shown = content.markup == turn.draft_markup and not content.buttons
                await self.finish_draft(turn.session, draft, content, is_shown)
                turn.draft_id = None
                return draft
        with suppress(RefusedError):
            await self.drop_draft(turn.session, draft)
        turn.draft_id = None
        return None

    async def _show_progress(self, turn: _Turn) -> None:
        chat, has_typed = _chat_of(turn.session), False
        while not turn.is_over:
            turn.changed.clear()
            typing_wait, draft_wait = turn.typing_due - time.monotonic(), self._draft_wait(turn)
            if (wait := max(min(typing_wait, draft_wait), self._pacer.held(chat))) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await turn.changed.wait()
            elif draft_wait <= 0:
                async with turn.calling:
                    await self._best_effort(turn, lambda: self._write_draft(turn))
            else:
                has_typed, turn.typing_due = True, time.monotonic() + self.typing_lasts * 0.9
                await self._best_effort(turn, lambda: self.show_typing(turn.session))
        if has_typed and turn.session.sid not in self._turns:
            await self._best_effort(turn, lambda: self.hide_typing(turn.session))
        async with turn.calling:
            if draft := turn.draft_id:
                await asyncio.sleep(self._pacer.held(chat))
                await self._best_effort(turn, lambda: self.drop_draft(turn.session, draft))

    def _draft_wait(self, turn: _Turn) -> float:
        if turn.text == turn.drafted:
            return float("inf")
        # A draft does not use the chat's burst allowance, so the finished answer need not wait.
        paced = self._pacer.wait(_chat_of(turn.session), self._interval(turn.session), burst=1)
        return max(turn.draft_due - time.monotonic(), paced)

    async def _write_draft(self, turn: _Turn) -> None:
        turn.drafted, turn.draft_due = turn.text, time.monotonic() + EDIT_INTERVAL
        # A draft is one message; what does not fit comes with the finished answer.
        text = turn.text[: 2 * self.text_format.limit]
        piece = await without_blocking(text, lambda: self.render_draft(text))
        if piece is None or (turn.draft_id and piece.markup == turn.draft_markup):
            return
        self._pacer.spend(_chat_of(turn.session), self._interval(turn.session))
        turn.draft_markup = ""  # After a failed call, the draft's content on the platform is unknown.
        turn.draft_id = await self.write_draft(turn.session, turn.draft_id, piece)
        turn.draft_markup = piece.markup

    async def _best_effort(self, turn: _Turn, call: Callable[[], Awaitable[None]]) -> None:
        """Make a call that the answer does not depend on."""
        try:
            async with asyncio.timeout(TIMEOUT):
                with self._unless_rate_limited(_chat_of(turn.session)):
                    await call()
        except Exception as error:
            log.debug("typing or a draft failed", adapter=self.name, error=describe(error))

    async def _refresh_menu(self) -> None:
        async with self._publishing:
            while (commands := self.host.commands()) != self._menu:
                try:
                    await self.publish_menu(commands)
                except RateLimitedError as error:
                    await asyncio.sleep(error.retry_after)
                except Exception as error:
                    log.warning("the menu was not updated", adapter=self.name, error=describe(error))
                    return
                else:
                    self._menu = commands

    @contextmanager
    def _unless_rate_limited(self, chat: str) -> Iterator[None]:
        if held := self._pacer.held(chat):
            raise RateLimitedError(held)
        if not self.host.may_send():
            raise RateLimitedError(UNSURE_PAUSE)
        try:
            yield
        except RateLimitedError as error:
            self._pacer.hold(chat, error.retry_after)
            raise

    def _interval(self, session: Session) -> float:
        return self.chat_interval(session) if self.settings.send_rate_limit else 0


def _chat_of(session: Session) -> str:
    return session.parent.session_id
