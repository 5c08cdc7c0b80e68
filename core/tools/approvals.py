"""Tool calls that wait for an admin's yes."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from core.base.clock import Clock
from core.chat import Buttons
from core.chat.events import ChatEvent
from core.config import Config
from core.runtime.access import Access
from core.runtime.alerts import Alerts

SHOWN_CHARS = 3000


@dataclass(eq=False, repr=False)
class _Waiting:
    event: ChatEvent
    tool: str
    answer: asyncio.Future[bool]


class Approvals:
    def __init__(self, config: Callable[[], Config], clock: Clock, access: Access, alerts: Alerts) -> None:
        self._config = config
        self._clock = clock
        self._access = access
        self._alerts = alerts
        self._waiting: dict[int, _Waiting] = {}
        # A call that a restart interrupted is asked again. A yes to an old number must not fit a new call.
        self._numbers = itertools.count(int(clock.now()) % 9000 + 1000)

    async def objection(self, event: ChatEvent, tool: str, arguments: str) -> str | None:
        """Ask, and wait for the answer. None is a yes; anything else is the reason, for the model."""
        if len(arguments) > SHOWN_CHARS:
            return f"an admin must read its arguments, and they are longer than {SHOWN_CHARS} characters"
        config, number, sid = self._config(), next(self._numbers), event.session.sid
        answer = asyncio.get_running_loop().create_future()
        self._waiting[number] = _Waiting(event, tool, answer)
        deadline = asyncio.create_task(self._clock.sleep(config.permissions.confirm_timeout))
        try:
            prefix = config.for_chat(sid).command_prefix
            question = config.text("confirm", tool=tool, arguments=arguments, prefix=prefix, number=number)
            buttons = Buttons({f"approve:{number}:{key}": config.text(key) or key for key in ("yes", "no")})
            await event.reply(question, *([buttons] if event.adapter.can("button") else []))
            if not (event.session.is_group or self._access.is_admin(event)):  # No admin reads this chat.
                self._alerts.send(f"{sid}: {question}")
            await asyncio.wait([answer, deadline], return_when=asyncio.FIRST_COMPLETED)
        finally:
            deadline.cancel()
            del self._waiting[number]
        if not answer.done():
            return "it needs an admin's yes, and none came in time"
        return None if answer.result() else "an admin said no"

    def decide(self, event: ChatEvent, approved: bool, number: int | None = None) -> bool:
        fitting = [
            waiting
            for its_number, waiting in self._waiting.items()
            if (its_number == number if number else waiting.event.session.sid == event.session.sid)
            and not waiting.answer.done()
        ]
        if len(fitting) != 1 or not self._access.is_admin(event):
            return False
        waiting, outcome = fitting[0], "approved" if approved else "declined"
        self._access.audit(waiting.event, f"tool:{waiting.tool}", outcome, f"by {event.user_ids[0]}")
        waiting.answer.set_result(approved)
        return True
