"""The members of `self.ctx`. A plugin gets exactly these methods of the host's objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Protocol

from core.chat import (
    Member,
    Message,
    MessageChain,
    MessageEvent,
    SendResult,
    Session,
    User,
)
from core.chat.chain import Content
from core.chat.events import ChatEvent
from core.llm import (
    BaseTool,
    EmbeddingModelClient,
    ImageModelClient,
    LLMModelClient,
    STTModelClient,
    ToolResult,
    TTSModelClient,
    VideoModelClient,
)
from core.llm.message import Messages
from core.plugin.timers import Timer

Moment = timedelta | datetime | float | None
PluginState = Literal["loading", "running", "failed", "disabled"]


@dataclass
class CommandInfo:
    name: str
    aliases: tuple[str, ...]
    arguments: str
    """As help shows them: `<needed> [optional]`."""
    help: str
    admin: bool
    plugin_id: str

    def describe(self, prefix: str) -> str:
        """Its line in /help."""
        names = ", ".join(prefix + name for name in (self.name, *self.aliases))
        return " - ".join(filter(None, (f"{names} {self.arguments}".strip(), self.help)))


@dataclass
class PluginInfo:
    plugin_id: str
    state: PluginState
    error: str | None = None
    """Why the newest version did not load. An older one may still be running."""
    format: str = ""
    bundled: bool = False
    display_name: str = ""
    version: str = ""
    description: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    """What it publishes about itself, such as its model."""
    progress: str = ""
    """What is being done to load it, while that takes long."""
    hooks: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    seconds: float = 0
    """Time spent in its handlers since it was loaded."""


class KeyValueStore(Protocol):
    """One plugin's own JSON values. A write has been committed when it returns."""

    async def get(self, key: str, default: Any = None) -> Any: ...
    async def set(self, key: str, value: Any) -> None: ...

    async def update(self, key: str, function: Callable[[Any], Any], default: Any = None) -> Any:
        """Replace the value by `function(value)` atomically, and return that. It may be called again."""

    async def delete(self, key: str) -> None: ...
    async def keys(self, prefix: str = "") -> list[str]: ...
    async def items(self, prefix: str = "") -> dict[str, Any]: ...


class History(Protocol):
    async def messages(
        self, sid: str | Session, since: Moment = None, until: Moment = None, limit: int = 10_000
    ) -> list[Message]:
        """The latest of what people saw in the chat, oldest first. A `timedelta` means that long ago.

        The bot's own have its `self_id` as their sender.
        """

    async def talk(self, sid: str | Session, since: Moment = None, limit: int = 10_000) -> list[Message]:
        """Like `messages`, without commands, what plugins sent, and all before the chat's last reset."""

    async def search(self, sid: str | Session, query: str, limit: int = 10) -> list[Message]:
        """This chat's messages since its last reset that hold the query's words, the best first."""

    async def message(self, sid: str | Session, message_id: str) -> Message | None:
        """By the platform's id, in this chat alone."""

    async def read(self, sid: str | Session, turns: int) -> list[Messages]:
        """The chat's latest turns, oldest first."""

    async def older(
        self, sid: str | Session, skip: int, after: int = 0, limit: int = 50
    ) -> dict[int, Messages]:
        """The turns before the latest `skip`, by rising id, from past the id `after`. Of many, the newest."""

    async def append(self, sid: str | Session, messages: Messages) -> None:
        """Add one turn."""

    async def replace(self, sid: str | Session, turns: list[Messages]) -> None: ...


class Chats(Protocol):
    async def send(self, session: Session, chain: MessageChain) -> SendResult: ...

    def has_adapter(self, sid: str) -> bool:
        """Whether the chat's adapter is configured, connected or not. Without one, `send` fails."""

    async def publish(self, event: MessageEvent) -> None:
        """Take in a message as if a platform had delivered it, past the allow list."""

    async def notice(self, session: Session, chain: MessageChain, is_mentioned: bool = True) -> None:
        """Publish a notice from "system"."""

    async def prompt(self, session: Session, author: User, text: str, key: str) -> bool:
        """Ask the model as that user would, with their permissions and budget. A chat takes each `key` once.

        False when the adapter is gone, or no longer allows them.
        """

    def progress(self, session: Session, text: str, brief: str = "") -> None:
        """Show what a long turn is doing, on platforms that have a place for it. Others get `brief`."""

    def alert(self, text: str) -> None:
        """Tell the admins. The same text is not repeated within ten minutes."""

    def buffered(self, sid: str) -> list[Message]:
        """The talk that the chat keeps as context for its next turn. It is not in the history yet."""

    def flush(self, sid: str) -> None:
        """Start a turn now, with what the chat has buffered."""

    async def sessions(self) -> list[Session]:
        """The chats in which the bot has seen or sent a message, the latest first."""

    async def stop(self, sid: str, user_id: str | None = None) -> bool:
        """End the chat's turns, commands, questions and unsent answers, or those of one user alone.

        False when there were none.
        """

    async def reset(self, sid: str) -> None:
        """Forget the chat so far."""

    async def erase(self, user: str) -> None:
        """Remove what the user "ADAPTER:ID" has said, then tell the `user_erased` handlers."""


class MessageActions(Protocol):
    """Each raises ActionError if the platform refuses, and UnsupportedError if it has no such action."""

    async def edit(self, session: str | Session, message_id: str, *content: Content) -> None:
        """Replace the content of a message that the bot has sent."""

    async def delete(self, session: str | Session, message_id: str) -> None: ...
    async def react(self, session: str | Session, message_id: str, emoji: str) -> None: ...


class Members(Protocol):
    """A group's members. Each raises as those of `MessageActions` do."""

    async def mute(self, session: str | Session, user: str | User, duration: timedelta | float) -> None: ...
    async def unmute(self, session: str | Session, user: str | User) -> None: ...
    async def kick(self, session: str | Session, user: str | User, reason: str = "") -> None: ...
    async def ban(self, session: str | Session, user: str | User, reason: str = "") -> None: ...
    async def unban(self, session: str | Session, user: str | User) -> None: ...
    async def get(self, session: str | Session, user: str | User) -> Member | None: ...
    async def list(self, session: str | Session) -> list[Member]: ...


class Models(Protocol):
    def client(self, ref: str) -> LLMModelClient | None:
        """The model "PROVIDER:MODEL"; None when there is no such provider."""

    def role(self, role: str = "default") -> LLMModelClient | None:
        """The models of a role under [models], as one client that fails over; None when it has none."""

    def refs(self) -> list[str]:
        """The chat models that the configuration names, apart from those for single chats."""

    def embedding(self, ref: str | None = None) -> EmbeddingModelClient | None:
        """The model "PROVIDER:MODEL", or else the role of this name. The next four work alike."""

    def transcription(self, ref: str | None = None) -> STTModelClient | None: ...
    def speech(self, ref: str | None = None) -> TTSModelClient | None: ...
    def image(self, ref: str | None = None) -> ImageModelClient | None: ...
    def video(self, ref: str | None = None) -> VideoModelClient | None: ...


class Tools(Protocol):
    def offered(self, event: ChatEvent) -> list[BaseTool]:
        """The tools that the event's senders may use."""

    async def call(self, event: ChatEvent, name: str, arguments: dict[str, Any] | str) -> ToolResult:
        """Run a tool as the model would. A failure comes back as text that starts with "Error"."""

    async def as_text(self, result: ToolResult) -> str:
        """The result as a model may read it: bounded, and free of secrets."""

    def decide(self, event: ChatEvent, approved: bool, number: int | None = None) -> bool:
        """An admin's answer to the call that waits under this number, or else in this chat. False if none."""


class Plugins(Protocol):
    def infos(self) -> list[PluginInfo]: ...
    def instance(self, plugin_id: str) -> Any | None: ...

    def command_in(self, event: MessageEvent) -> str | None:
        """The name of the command, or of the group of subcommands, that the message calls."""

    def commands(self, event: ChatEvent | None = None) -> list[CommandInfo]:
        """All of them, or those that the event's senders may use."""

    def offers(self, service: str) -> bool:
        """Whether a running plugin has a `@register.service` of this name."""

    async def call(self, service: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call it, after any reload of its plugin. Raises RoostError if it fails or there is none."""


class Personas(Protocol):
    async def files(self) -> dict[str, Path]:
        """The files in data/personas, by name: the file's in lower case, without its suffix."""

    async def read(self, name: str) -> str:
        """Raises RoostError."""


class Schedule(Protocol):
    """The plugin's timers. They outlast restarts, and each is given to its `@on.timer` handler when due."""

    async def add(self, timer: Timer) -> None:
        """It replaces any that has its key."""

    async def remove(self, key: str) -> None: ...

    def timers(self, sid: str | Session | None = None) -> list[Timer]:
        """All of them, or those of one chat."""
