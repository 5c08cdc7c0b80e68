"""A home's plugins, run for the length of one command. It takes no message, so a bot may run beside it."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from core.app import Bot
from core.base.logs import Logs, Record, as_text
from core.base.secrets import Secrets
from core.chat import (
    AdapterInfo,
    KiraIMMessage,
    KiraIMSentResult,
    KiraMessageBatchEvent,
    Media,
    MediaError,
    MessageChain,
    Session,
    User,
)
from core.chat.events import reply_sender
from core.cli.run import end_despite_threads
from core.config import Config
from core.llm import BaseTool, ToolSet

ADAPTER = "roost-cli"

Caller = Literal["owner", "admin", "user"]
"""The owner types each call, which is the yes that some tools need. Others are not offered those."""


@dataclass
class Outcome:
    """What a tool returned, and what it sent to its chat."""

    text: str = ""
    is_error: bool = False
    sent: list[str] = field(default_factory=list)
    files: list[Media] = field(default_factory=list)
    """Each has a `path`."""


@dataclass
class _Chat:
    outcome: Outcome
    approve: Callable[[], object] | None
    """For a tool that needs a yes, whose first message is the question."""

    async def send(self, session: Session, chain: MessageChain) -> KiraIMSentResult:
        if approve := self.approve:
            self.approve = None
            approve()
        else:
            self.outcome.sent += filter(None, [chain.plain_text.strip()])
            self.outcome.files += [element for element in chain.walk() if isinstance(element, Media)]
        return KiraIMSentResult()


class Bench:
    """Tools see one private chat."""

    def __init__(self, bot: Bot, caller: Caller) -> None:
        self.bot = bot
        self._caller = caller
        if caller != "user":
            bot.access.trusted_adapters = {ADAPTER}

    def tools(self) -> list[BaseTool]:
        offered = self.bot.toolbox.offered(self._event())
        return [tool for tool in offered if self._caller == "owner" or not self._needs_a_yes(tool.name)]

    async def call(self, name: str, arguments: str | dict[str, Any]) -> Outcome:
        return await self.bot.tasks.spawn(self._call(name, arguments))

    async def _call(self, name: str, arguments: str | dict[str, Any]) -> Outcome:
        outcome, event, redact = Outcome(), self._event(), self.bot.secrets.redact
        approve = partial(self.bot.toolbox.decide, event, True) if self._needs_a_yes(name) else None
        reply_sender.set(_Chat(outcome, approve))
        result = await self.bot.toolbox.call(event, name, arguments, ToolSet(self.tools()))
        await self.bot.bus.emit("tool_result", event, result)
        outcome.text, outcome.is_error = redact(str(result.text)), result.is_error
        outcome.sent = [redact(text) for text in outcome.sent]
        files = [*outcome.files, *(each for each in result.attachments if isinstance(each, Media))]
        outcome.files = []
        for media in files:
            try:
                await media.to_path()
                outcome.files.append(media)
            except MediaError as error:
                outcome.text += f"\n({media.name or 'a file'} could not be saved: {error})"
        return outcome

    def _needs_a_yes(self, name: str) -> bool:
        handler = self.bot.registry.live.tools.get(name)
        return handler is not None and self.bot.access.needs_a_yes(handler)

    def _event(self) -> KiraMessageBatchEvent:
        now, session = int(self.bot.clock.now()), Session(ADAPTER, "dm", "owner")
        user = User("owner", "owner")
        message = KiraIMMessage("0", "roost", MessageChain(), now, user, session, is_mentioned=True)
        return KiraMessageBatchEvent([], now, AdapterInfo(True, ADAPTER, ADAPTER, "cli"), session, [message])


@asynccontextmanager
async def open_bench(
    home: Path,
    config: Config | None = None,
    *,
    caller: Caller = "owner",
    level: str = "warning",
    tool: str = "",
) -> AsyncIterator[Bench]:
    """It waits for every plugin to run or fail, unless `tool` is there sooner. Their prints go to stderr."""

    def write(record: Record) -> None:
        print(as_text(record), file=sys.stderr)

    click.get_current_context().find_root().with_resource(_ending_despite_threads())
    secrets = Secrets()
    Logs(secrets, write, level=level)
    with redirect_stdout(sys.stderr):
        async with Bot(home, config=config, secrets=secrets).plugins_only() as bot:
            await _settle(bot, tool)
            yield Bench(bot, caller)


async def _settle(bot: Bot, tool: str) -> None:
    """Wait for the slow plugins, and say what is taking the time."""
    settled, told = bot.tasks.spawn(bot.loader.settled()), set[str]()
    while tool not in bot.registry.live.tools and not (await asyncio.wait([settled], timeout=0.2))[0]:
        doing = {f"{info.plugin_id}: {info.progress}" for info in bot.loader.infos() if info.progress}
        for line in sorted(doing - told):
            print(bot.secrets.redact(line), file=sys.stderr)
        told |= doing


@contextmanager
def _ending_despite_threads() -> Iterator[None]:
    before, status = set(threading.enumerate()), 1
    try:
        yield
        status = 0
    except click.exceptions.Exit as ending:
        status = ending.exit_code
        raise
    finally:
        if any(not thread.daemon for thread in set(threading.enumerate()) - before):
            end_despite_threads(status)
