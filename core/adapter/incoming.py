"""Steps that several adapters take to turn a platform's event into a message."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from core.adapter.errors import RefusedError
from core.adapter.recent import Recent
from core.base.errors import describe
from core.base.fastjson import Json
from core.base.logs import log
from core.chat import At, Message, MessageChain, Occurrence, Text

LOOK_UP_TIMEOUT = 1.0
"""Slack and Feishu send an event again if it is not acknowledged within three seconds."""


def as_event(message: Message, occurrence: Occurrence, message_id: str | None = None) -> Message:
    """A copy of the message that reports an event. `message_id` names the message that it concerns."""
    concerned = message.message_id if message_id is None else message_id
    return replace(message, message_id=concerned, occurrence=occurrence, is_notice=True, is_mentioned=False)


def take_mention(chain: MessageChain, self_id: str, *, keep: bool = False) -> bool:
    """Whether the bot is mentioned. The space after its name is removed, so that a command can follow.

    The mention is removed too, unless `keep` is set or the message holds nothing else.
    """
    found = [index for index, each in enumerate(chain) if isinstance(each, At) and each.pid == self_id]
    keep = keep or len(found) == len(chain)
    for index in reversed(found):
        for following in chain[index + 1 : index + 2]:
            if isinstance(following, Text):
                following.text = following.text.lstrip(" \xa0")
        if not keep:
            del chain[index]
    return bool(found)


async def look_up(call: Awaitable[Json], seconds: float = LOOK_UP_TIMEOUT) -> Json | None:
    """Ask for a detail that a message can do without, such as a name or the text that it quotes.

    Gives {} if the platform refuses, and None after a failure that may pass.
    """
    try:
        async with asyncio.timeout(seconds):
            return await call
    except Exception as error:
        log.debug("a look-up failed", error=describe(error))
        return {} if isinstance(error, RefusedError) else None


class LookUps(Recent[str, Json]):
    """The results of `look_up`. Each key is asked for until the platform has answered or refused."""

    async def fetch(self, key: str, ask: Callable[[], Awaitable[Json]]) -> Json:
        if key not in self and (found := await look_up(ask())) is not None:
            self[key] = found
        return self.get(key, {})


async def acknowledge(commits: Iterable[Awaitable[None]], send: Callable[[], Awaitable[None]]) -> None:
    """Tell the platform that an event has arrived, once its messages are committed."""
    try:
        for commit in commits:
            await commit
        await send()
    except Exception as error:
        log.debug("an event is not acknowledged, so it will come again", error=describe(error))
