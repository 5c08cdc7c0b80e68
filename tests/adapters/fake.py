"""A platform as its users see it. The contract suite runs on each `Fake` in fakes/*.py."""

import asyncio
import base64
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

import pytest

TIMEOUT = 30.0

Feature = Literal[
    "groups",  # `say` takes chat="group" and `mention`
    "threads",  # `say` takes chat="thread": one thread or topic of the group
    "replies",  # `say` takes `reply_to`
    "images_in",  # `say` takes an `attachment` that is a picture
    "files_in",  # `say` takes any other `attachment`
    "images_out",  # a picture arrives in `Sent.attachments`
    "files_out",  # any other file does
    "typing",  # `typing` becomes true
    "streaming",  # `Sent.text` follows the bot's edits
    "menu",  # `menu` holds the commands' names
    "redelivery",  # `redeliver` works
    "outages",  # `cut` works
    "history",  # `say_while_away` works
    "credentials",  # `wrong_settings` is set
    "pushes",  # the bot can speak unasked, and twice to one question
    "rights",  # the bot may moderate the group only after `promote`
    "member_list",  # the platform lists all of a group's members
]
Chat = Literal["private", "group", "thread"]


@dataclass
class Attachment:
    name: str
    data: bytes
    mime: str = "application/octet-stream"


_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PICTURE = Attachment("dot.png", _PIXEL, "image/png")


@dataclass
class Sent:
    """One message of the bot's, as it now stands."""

    chat: Chat
    text: str
    """What a reader sees, so with the platform's escapes undone. Marks of formatting may stay."""
    id: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    pings_everyone: bool = False
    buttons: list[str] = field(default_factory=list)
    """Their labels."""


class Fake(ABC):
    """One user, who shares a private chat and a group with the bot. Each test gets a new fake.

    Like the platform, a fake refuses or cuts a message that is over the platform's limit.
    """

    features: frozenset[Feature] = frozenset()
    long_text = 10_000
    """A number of Chinese characters that takes a few messages."""

    settings: dict
    """The adapter's table in config.toml, set by `start`. The suite adds `allow` and `send_rate_limit`."""
    wrong_settings: dict
    """What to change in `settings` so that the platform refuses the login."""
    config: dict = {}
    """Other tables that the adapter needs, such as {"web": {...}}."""
    user_id: str
    """The user, as plugins see them in `sender.user_id`."""
    user_name = "Alice"
    """What their `sender.nickname` holds, in any case."""
    stranger_id = "404"
    """A well-formed id of someone who is not in the group."""
    room: Chat = "group"
    """Where events, actions and buttons are tried, for a platform whose groups lack them."""
    captions_files = True
    """Whether one message can hold a text and a file that is no picture."""
    hears_all = True
    """False where the bot gets only those of a group's messages that mention it."""
    deletes_others = True
    """False where a bot that `supports` deleting can only ever delete its own messages."""
    opt_in: dict = {}
    """What to add to `settings` so that the adapter `supports` all that it can."""

    def __init__(self) -> None:
        self.sent: list[Sent] = []
        self.typing = False
        self.menu: list[str] = []
        self.reactions: list[tuple[str, str]] = []
        """The bot's, each as the id of a message and the emoji itself."""
        self.deleted: list[str] = []
        """The ids of the user's messages that the bot has deleted. Its own just leave `sent`."""
        self.is_muted = self.is_banned = False
        self.is_in_group = True
        self.unacknowledged_presses = 0
        self._change = asyncio.Event()

    @abstractmethod
    async def start(self, stack: AsyncExitStack, request: pytest.FixtureRequest) -> None:
        """Bring up the platform, before the bot starts. `stack` is closed after the bot has stopped."""

    @abstractmethod
    async def say(
        self,
        text: str,
        *,
        chat: Chat = "private",
        mention: bool = False,
        reply_to: Sent | None = None,
        attachment: Attachment | None = None,
    ) -> None:
        """The user speaks, once the bot can hear it. A mention comes before the text.

        This does not wait for an answer.
        """

    async def find_webhook(self, routes: dict) -> None:
        """Under a harness there is no web server. A platform that calls the bot serves these itself."""

    async def redeliver(self) -> None:
        """Give the bot the user's last message again, under the same id."""
        raise NotImplementedError

    async def say_while_away(self, text: str, *, chat: Chat = "private") -> None:
        """The user addresses the bot, which has stopped, in a chat where they have spoken before."""
        raise NotImplementedError

    async def cut(self) -> None:
        """Break the bot's connection, and let it make a new one."""
        raise NotImplementedError

    # Each of these happens in the group, and is needed only if the adapter `supports` what it tries.

    async def promote(self) -> None:
        """Give the bot every right to moderate the user."""

    async def leave(self) -> None:
        raise NotImplementedError

    async def join(self) -> None:
        """The user comes back after `leave`."""
        raise NotImplementedError

    async def edit(self, message_id: str, text: str) -> None:
        """The user changes a message of their own."""
        raise NotImplementedError

    async def withdraw(self, message_id: str) -> None:
        """The user deletes a message of their own."""
        raise NotImplementedError

    async def react(self, message: Sent, emoji: str, *, removed: bool = False) -> None:
        raise NotImplementedError

    async def press(self, message: Sent, label: str) -> None:
        """This counts in `unacknowledged_presses` until the bot has told the platform that it arrived."""
        raise NotImplementedError

    def record(self, message: Sent) -> None:
        self.sent.append(message)
        self.changed()

    def changed(self) -> None:
        """Call this after changing anything that `until` may be waiting for."""
        self._change.set()
        self._change = asyncio.Event()

    async def until(self, condition: Callable[[], object]):
        """Wait until the condition gives something true, and return that."""
        try:
            async with asyncio.timeout(TIMEOUT):
                while not (found := condition()):
                    await self._change.wait()
        except TimeoutError:
            raise AssertionError(f"Waited in vain. The bot has sent: {self.sent!r:.2000}") from None
        return found

    async def ask(self, text: str, **how) -> Sent:
        """Say this, and wait for the scripted model's answer, which is "re: " and the question."""
        await self.say(text, **how)
        return await self.hear(text)

    async def hear(self, text: str) -> Sent:
        """The first message of the bot's that holds this text."""
        return await self.until(lambda: next((sent for sent in self.sent if text in sent.text), None))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fake_class(name: str) -> type[Fake]:
    """The fake in fakes/NAME.py."""
    module = import_module(f"tests.adapters.fakes.{name}")
    own = [kind for kind in vars(module).values() if getattr(kind, "__module__", "") == module.__name__]
    [found] = [kind for kind in own if isinstance(kind, type) and issubclass(kind, Fake)]
    return found
