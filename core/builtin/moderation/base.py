"""What the moderation commands share."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Literal

from pydantic import BaseModel

from core.builtin.moderation.rules import Rules
from core.builtin.moderation.screening import Screening
from core.builtin.moderation.texts import TEXTS
from core.chat import ActionError, At, MessageEvent, Reply, User
from core.plugin import BasePlugin, RoostError, on


class ModerationBase(BasePlugin):
    class Settings(BaseModel):
        words: list[str] = []
        incoming: Literal["drop", "mask", "delete"] = "drop"

    texts = TEXTS

    async def initialize(self) -> None:
        self._rules = Rules(self.ctx)
        self._screening = Screening(self.ctx, self._rules)
        await self.refresh(None)

    @on.store_changed
    async def refresh(self, keys: set[str] | None) -> None:
        await self._rules.refresh(keys)
        if self._rules.exist or any(settings.words for settings in self.ctx.all_settings()):
            self._screening.attach()

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        await self._rules.move(old, new)

    async def _put(self, kind: str, place: str, value: object) -> None:
        self._screening.attach()
        await self._rules.put(kind, place, value)

    def _where(self, event: MessageEvent) -> str:
        return self.ctx.text("here" if event.is_group_message() else "everywhere")

    def _is_bots_admin(self, event: MessageEvent, adapter: str, user_id: str) -> bool:
        theirs = replace(event.message, sender=User(user_id), session=None)
        return self.ctx.is_admin(MessageEvent([], 0, theirs, replace(event.adapter, name=adapter)))

    async def _is_groups_admin(self, event: MessageEvent, user_id: str) -> bool:
        with suppress(ActionError):  # Without an answer, the platform's own ranks still protect its admins.
            member = await self.ctx.members.get(event.session, user_id)
            return member is not None and member.role != "member"
        return False

    async def _is_nobody(self, event: MessageEvent, user_id: str) -> bool:
        """Whether an id that was typed is no member's. Mostly it is then a name, typed in the place of an id.

        Someone who is mentioned or quoted exists, although they may have left.
        """
        chain = event.message.chain
        named = {each.pid for each in chain if isinstance(each, At)}
        named |= {each.sender_id for each in chain if isinstance(each, Reply) and each.sender_id}
        with suppress(ActionError):  # In a private chat, or on a platform that cannot say.
            return user_id not in named and await self.ctx.members.get(event.session, user_id) is None
        return False

    async def _note_if_nobody(self, event: MessageEvent, user_id: str) -> str:
        """For a command that makes sense for someone who has left."""
        return f"\n{self.ctx.text('no_member')}" if await self._is_nobody(event, user_id) else ""

    async def _refuse_nobody(self, event: MessageEvent, user_id: str) -> None:
        if await self._is_nobody(event, user_id):
            raise RoostError(self.ctx.text("no_member"))

    async def _refuse_admins(self, event: MessageEvent, user_id: str) -> None:
        """IRC's names ignore case, so the comparisons do too."""
        adapter = event.session.adapter_name
        if user_id.lower() == event.message.self_id.lower():
            raise RoostError(self.ctx.text("is_me"))
        is_admin = any(self._is_bots_admin(event, adapter, each) for each in (user_id, user_id.lower()))
        if is_admin or await self._is_groups_admin(event, user_id):
            raise RoostError(self.ctx.text("protected"))

    def _refuse_zero(self, duration: timedelta | None) -> None:
        if duration is not None and duration < timedelta(seconds=1):
            raise RoostError(self.ctx.text("how_long"))


def format_duration(duration: timedelta) -> str:
    """As it can be typed: "1h 30m"."""
    seconds, parts = max(1, round(duration.total_seconds())), []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, seconds = divmod(seconds, size)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts)
