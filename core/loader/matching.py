"""An `@on.match` method as a handler of `im_message`."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from core.base.errors import RoostError, is_for_user
from core.chat import MessageChain, MessageEvent
from core.host import Host
from core.plugin.marks import MatchMark
from core.tools.command import as_content

SEARCHED_CHARS = 5000
"""A pattern as plain as `\\w+!` takes quadratic time, and it runs on the event loop."""
MAX_COOLDOWNS = 10_000


class Matcher:
    def __init__(self, host: Host, function: Callable[..., Awaitable[Any]], mark: MatchMark) -> None:
        self._host = host
        self._function = function
        self._mark = mark
        self._pattern = re.compile(mark.pattern, mark.flags)
        self._last_calls: OrderedDict[tuple[str, str], float] = OrderedDict()
        """Oldest first."""

    async def handle(self, event: MessageEvent) -> None:
        match = None if event.is_notice else self._pattern.search(event.text[:SEARCHED_CHARS])
        if not match or not self._start_cooldown(event):
            return
        try:
            if content := as_content(await self._function(event, match)):
                await self._answer(event, content)
        except RoostError as error:
            if is_for_user(error):
                await self._answer(event, MessageChain.of(self._host.secrets.redact(str(error))))
            raise

    def _start_cooldown(self, event: MessageEvent) -> bool:
        """False while the last one lasts."""
        if not self._mark.cooldown:
            return True
        calls, now = self._last_calls, self._host.clock.monotonic()
        while calls and now - next(iter(calls.values())) >= self._mark.cooldown:
            calls.popitem(last=False)
        key = (event.session.sid, event.message.sender.user_id if self._mark.per == "user" else "")
        if key in calls:
            return False
        calls[key] = now
        if len(calls) > MAX_COOLDOWNS:
            calls.popitem(last=False)
        return True

    async def _answer(self, event: MessageEvent, content: MessageChain) -> None:
        """`event.reply` would wait for a paced platform, and the chat's next message with it."""
        if not event.is_silenced:
            await self._host.chats.send_with(self._host.store.transaction(), [(event.session, content)])
