"""What the store takes and gives. Ids order records, and times are seconds since the epoch."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from core.adapter.contract import Answered
from core.chat import Action, BatchEvent, Message, MessageChain
from core.llm.message import Messages

LAST_ATTEMPT = 4
"""What `attempts` is set to for an attempt after which there is no other, however many came before."""
LARGEST_ID = 2**63 - 1
PAGE = 50


class CloseReason(StrEnum):
    """Why a message got no turn. The values are stored, and the dashboard's API gives them out."""

    NOT_ALLOWED = "not_allowed"
    FROM_A_BOT = "from_a_bot"
    TOO_LARGE = "message_too_large"
    QUEUE_FULL = "queue_full"
    COMMAND = "a command"
    EMPTY = "empty"
    TOO_OLD = "too old to answer"
    NOT_ADDRESSED = "not addressed to the bot"
    NO_TURN_ASKED = "no plugin asked for a turn"
    STOPPED_BY_PLUGIN = "stopped by a plugin"
    TAKEN_BY_PLUGIN = "taken by a plugin"
    BROKEN_BY_PLUGIN = "a plugin left it in a state that cannot be handled"
    STOPPED_BY_USER = "stopped by a user"
    FORGOTTEN = "forgotten"
    EVENT = "an event"
    ANSWER = "it answered a plugin's question"
    WITHDRAWN = "it was deleted"
    MUTED = "the bot may not speak in this chat"
    BOT_LOOP = "it looks like two bots answering each other"
    CRASH_CONTEXT = "it was context for a turn during which the bot kept going down"


@dataclass(eq=False, slots=True)
class InboxEntry:
    id: int
    received: float
    sid: str
    message: Message
    state: str = "new"
    attempts: int = 1
    turn_id: int | None = None
    trace: list[dict[str, Any]] = field(default_factory=list)
    was_reset: bool = False
    """Its chat was reset before it was answered."""
    reason: CloseReason | None = None
    """Why it was closed without a turn, as read from the store."""
    is_retry: bool = False
    batch: BatchEvent | None = None
    """The event that a plugin made for its turn. It is not stored."""

    @property
    def is_context(self) -> bool:
        """Talk that was not addressed to the bot."""
        return self.state == "buffer" and not self.message.is_mentioned


@dataclass(eq=False, slots=True)
class OutboxEntry:
    id: int
    created: float
    sid: str
    chain: MessageChain
    turn_id: int | None = None
    is_post: bool = False
    """A plugin has sent it, so the chat's next turn is told of it."""
    action: Action | None = None
    """What to do in the place of sending. Its chain is the entry's."""
    answers: Answered | None = None
    is_passed_on: bool = False
    """The process that wrote it does not serve its chat. The one that does finds it in the store."""


EarlyResult = tuple[int, str, bool]
"""Of a parallel call, before any hook: the index of its message to come, its text, and whether it failed."""


@dataclass(eq=False, slots=True)
class SavedSoFar:
    """Of a running turn: shallow copies of the messages that the store has, and counts of the rest."""

    messages: Messages
    spans: int
    early_results: int


@dataclass(eq=False, slots=True)
class TurnRecord:
    id: int
    started: float
    sid: str
    entry_ids: list[int] = field(default_factory=list)
    messages: Messages = field(default_factory=list)
    said: int = 0
    outcome: str | None = None
    """None while the turn runs."""
    keep: bool = True
    """Whether it enters the history when it ends."""
    ms: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    trace: list[dict[str, Any]] = field(default_factory=list)
    early_results: list[EarlyResult] = field(default_factory=list)
    """Only the journal keeps them."""
    saved: SavedSoFar | None = field(default=None, repr=False)
    """The store's own note, by which it writes each message once."""


Held = InboxEntry | TurnRecord | OutboxEntry
"""What a running bot has in memory, and will write."""


@dataclass(eq=False)
class TranscriptMessage(Message):
    """A message as its chat saw it. `message_id` is the platform's, and empty if that gave none."""

    id: int = 0
    time: float = 0
    """When it was received or sent, by the bot's clock."""
    turn_id: int | None = None
    """The turn that read it or sent it."""
    is_own: bool = False
    """Whether the bot sent it."""


@dataclass
class ChatSummary:
    sid: str
    count: int
    """Of its turns or its messages, whichever are being listed."""
    last_id: int
    last_time: float
    title: str | None


@dataclass
class Day:
    day: str
    turns: int
    failed: int
    mean_ms: float | None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    cached_tokens: int = 0


@dataclass
class Restored:
    made: float
    replaced: Path | None
    """The folder that holds what was in the way, if anything was."""
    skipped: list[str]
    """Names that are Roost's own in this home."""


@dataclass
class PastTurn:
    """A turn that another host took."""

    time: float
    messages: Messages
    """What joins the history; nothing, for a conversation that was over."""
    transcript: list[Message] = field(default_factory=list)
    """The bot's own messages are those whose sender `is_bot`."""
