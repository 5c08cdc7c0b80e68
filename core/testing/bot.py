"""A real bot, and chats with it."""

from __future__ import annotations

import asyncio
import itertools
import shutil
import textwrap
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random
from typing import Any, Literal

import tomlkit

from core.app import Bot
from core.base.logs import Logs, Record, as_text
from core.base.secrets import Secrets
from core.chat import Action, Group, Member, Message, MessageChain, Occurrence, Session, User
from core.chat.chain import Content
from core.config import CONFIG_FILE
from core.loader.fetching import LEFT_OUT
from core.loader.settings import merged
from core.plugin import PluginInfo
from core.testing.clock import ManualClock
from core.testing.model import ScriptedModel
from core.testing.platform import BOT_ID, FakePlatform, Sent

TIMEOUT = 30
"""Seconds after which a wait fails its test."""

NOT_COPIED = (*LEFT_OUT, "venv", "node_modules", ".*_cache", ".tox")

CONFIG = """
[bot]
admins = ["test:admin"]
[chat]
debounce = 0
user_rate_limit = 0
[models]
default = "scripted:model"
[providers.scripted]
type = "scripted"
retries = 0
[adapters.test]
type = "test"
allow = ["*"]
[web]
enabled = false
"""


class TestBot:
    """Its adapter is called "test", its admin "admin", and its model "scripted:model"."""

    __test__ = False

    def __init__(self, home: Path) -> None:
        self.home = home
        self.model = ScriptedModel()
        self.platform = FakePlatform()
        self.clock = ManualClock()
        self.random = Random(0)
        self.logs: list[Record] = []
        self._config: dict[str, Any] = tomllib.loads(CONFIG)
        self._app: Bot | None = None
        self._message_ids = itertools.count(1)
        (home / "data" / "plugins").mkdir(parents=True, exist_ok=True)
        self._write_config("")

    @property
    def app(self) -> Bot:
        """The bot's insides, which are not public API."""
        assert self._app, "the bot is not running"
        return self._app

    @property
    def is_running(self) -> bool:
        return self._app is not None

    @property
    def log(self) -> str:
        return "\n".join(map(as_text, self.logs))

    async def start(self) -> None:
        secrets = Secrets()
        logs = Logs(secrets, self.logs.append)
        app = Bot(
            self.home,
            secrets=secrets,
            clock=self.clock,
            random=self.random,
            adapter_types={"test": self.platform.adapter_type()},
            model_apis={"scripted": self.model.api},
        )
        logs.sinks.append(app.web.log.add)
        self._app = await app.__aenter__()
        await asyncio.sleep(0)  # The adapters' tasks connect on their first step.

    async def stop(self) -> None:
        if app := self._app:
            self._app = None
            await app.__aexit__()

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def configure(self, toml: str) -> None:
        """Lay these tables over config.toml, and wait until they are in force."""
        self._write_config(toml)
        await self.sync()

    async def install(self, name: str, code: str | Path | Mapping[str, str]) -> PluginInfo | None:
        """Write a plugin, from the text of its main.py, texts by file name or a folder, and wait for it."""
        folder = self.home / "data" / "plugins" / name
        if isinstance(code, Path):
            shutil.copytree(code, folder, ignore=shutil.ignore_patterns(*NOT_COPIED), dirs_exist_ok=True)
        else:
            for file, text in ({"main.py": code} if isinstance(code, str) else code).items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_text(textwrap.dedent(text), encoding="utf-8")
        await self.sync()
        return self.info(name) if self._app else None

    async def remove(self, name: str) -> None:
        shutil.rmtree(self.home / "data" / "plugins" / name)
        await self.sync()

    async def sync(self) -> None:
        """Apply changed files now, without waiting for the watcher."""
        if app := self._app:
            await app.host.settings.apply_files()
            await app.host.plugins.settled()

    def info(self, plugin_id: str) -> PluginInfo | None:
        return next((info for info in self.app.host.plugins.infos() if info.plugin_id == plugin_id), None)

    def plugin(self, plugin_id: str) -> Any:
        """The plugin's live instance."""
        instance = self.app.host.plugins.instance(plugin_id)
        assert instance, f"{plugin_id} is not running: {self.info(plugin_id)}"
        return instance

    def private(self, user: str = "alice") -> TestChat:
        return TestChat(self, Session("test", "dm", user, user), user)

    def group(self, group: str = "club") -> TestChat:
        return TestChat(self, Session("test", "gm", group, group), "alice")

    async def settle(self) -> None:
        """Wait until the bot has nothing left to do."""
        async with asyncio.timeout(TIMEOUT):
            await self.app.host.chats.settled()

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for something that gives no event of its own."""
        async with asyncio.timeout(TIMEOUT):
            while not holds():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    def _write_config(self, toml: str) -> None:
        self._config = merged(self._config, tomllib.loads(textwrap.dedent(toml)))
        (self.home / CONFIG_FILE).write_text(tomlkit.dumps(self._config), encoding="utf-8")


class TestChat:
    __test__ = False

    def __init__(self, bot: TestBot, session: Session, user: str) -> None:
        self._bot = bot
        self._user = user
        self.session = session
        self.sid = session.sid

    async def say(
        self, *content: Content, user: str | None = None, mention: bool = False, **fields: Any
    ) -> str:
        """Send a message, and return its id once the bot has taken it. `fields` are `Message`'s."""
        bot, session, user = self._bot, self.session, user or self._user
        usual: dict[str, Any] = {
            "message_id": str(next(bot._message_ids)),
            "self_id": BOT_ID,
            "chain": MessageChain.of(*content),
            "timestamp": int(bot.clock.now()),
            "sender": User(user, user),
            "group": Group(session.session_id, session.session_title) if session.is_group else None,
            "is_mentioned": mention or not session.is_group,
        }
        message = Message(**(usual | fields))
        await bot.app.host.platforms.running[session.adapter_name].receive(message)
        return message.message_id

    async def join(self, user: str, role: Literal["owner", "admin", "member"] = "member") -> None:
        self._bot.platform.members[self.sid][user] = Member(user, user, role=role)
        await self._report(Occurrence("member_joined"), "", user)

    async def leave(self, user: str) -> None:
        self._bot.platform.members[self.sid].pop(user, None)
        await self._report(Occurrence("member_left"), "", user)

    async def edit(self, message_id: str, *content: Content, user: str | None = None) -> None:
        await self._report(Occurrence("message_edited"), message_id, user, *content)

    async def delete(self, message_id: str, user: str | None = None) -> None:
        await self._report(Occurrence("message_deleted"), message_id, user)

    async def react(
        self, message_id: str, emoji: str, user: str | None = None, *, removed: bool = False
    ) -> None:
        await self._report(Occurrence("reaction", value=emoji, removed=removed), message_id, user)

    async def press(self, label: str, user: str | None = None) -> None:
        """Press the button with this label, on the bot's latest message here that has one."""
        having = [sent for sent in self._bot.platform.sent if sent.sid == self.sid and label in sent.buttons]
        assert having, f'no message in {self.sid} has a button "{label}"'
        await self._report(Occurrence("button", value=having[-1].buttons[label]), having[-1].message_id, user)

    async def actions(self) -> list[Action]:
        """Wait until the bot is done with this chat, and return all that it has done here beside sending."""
        async with asyncio.timeout(TIMEOUT):
            await self._bot.app.host.chats.settled(self.sid)
        return [action for sid, action in self._bot.platform.actions if sid == self.sid]

    async def _report(
        self, occurrence: Occurrence, message_id: str, user: str | None, *content: Content
    ) -> None:
        fields = {
            "message_id": message_id,
            "is_notice": True,
            "is_mentioned": False,
            "occurrence": occurrence,
        }
        await self.say(*content, user=user, mention=False, **fields)

    async def ask(self, *content: Content, user: str | None = None, **fields: Any) -> str:
        """Address the bot, and return all that it says here until it is done, a message a line."""
        await self.say(*content, user=user, mention=True, **fields)
        return "\n".join(sent.text for sent in await self.replies())

    async def replies(self) -> list[Sent]:
        """Wait until the bot is done with this chat, and return the messages that were not yet read."""
        async with asyncio.timeout(TIMEOUT):
            await self._bot.app.host.chats.settled(self.sid)
        unread = self._bot.platform.unread[self.sid]
        return [unread.get_nowait() for _ in range(unread.qsize())]

    async def next(self) -> Sent:
        """Wait for the bot's next message."""
        try:
            async with asyncio.timeout(TIMEOUT):
                return await self._bot.platform.unread[self.sid].get()
        except TimeoutError:
            raise TimeoutError(f"the bot sent nothing to {self.sid} in {TIMEOUT} s") from None
