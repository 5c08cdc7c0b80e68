"""/block and /unblock."""

import re
from contextlib import suppress
from datetime import timedelta
from unicodedata import normalize

from core.builtin.moderation.base import ModerationBase, format_duration
from core.builtin.moderation.rules import EVERYWHERE, place_of
from core.chat import ActionError, At, MessageEvent, User
from core.plugin import RoostError, register


class Blocking(ModerationBase):
    @register.command(
        help={
            "en": "Ignore a user, for a time or for good, or list those who are ignored.",
            "zh": "暂时或永久屏蔽用户，或列出已屏蔽的用户。",
        },
        admin=True,
    )
    async def block(
        self, event: MessageEvent, user: User | str | None = None, duration: timedelta | None = None
    ) -> str:
        if user is None:
            return self._list_blocked(event)
        target, place = await self._full_id(event, user), place_of(event.session)
        self._refuse_zero(duration)
        adapter, _, user_id = target.partition(":")
        await self._refuse_unblockable(event, adapter, user_id)
        note = await self._note_if_nobody(event, user_id) if adapter == event.session.adapter_name else ""
        # The new block is written first, so that a crash cannot leave the user with neither.
        if duration is None:
            await self._put("blocked", place, sorted({*self._rules.listed("blocked", place), target}))
            await self._end_timed(place, target)
            return self.ctx.text("blocked", user=target, where=self._where(event)) + note
        end = self.ctx.clock.now() + duration.total_seconds()
        await self._put("timed", place, {**self._rules.timed_blocks(place), target: end})
        await self._rules.remove("blocked", place, target)
        shown = format_duration(duration)
        return self.ctx.text("blocked_for", user=target, where=self._where(event), duration=shown) + note

    @register.command(help={"en": "Listen to a blocked user again.", "zh": "解除对用户的屏蔽。"}, admin=True)
    async def unblock(self, event: MessageEvent, user: User | str | None = None) -> str:
        if user is None:
            return self.ctx.text("who")
        target, rules, was_blocked = await self._full_id(event, user), self._rules, False
        everywhere = {*rules.places("blocked"), *rules.places("timed")}
        for place in [place_of(event.session)] if event.is_group_message() else everywhere:
            was_blocked |= await rules.remove("blocked", place, target)
            was_blocked |= await self._end_timed(place, target)
        if rules.is_blocked(target, EVERYWHERE):
            return self.ctx.text("still_blocked", user=target)
        return self.ctx.text("unblocked" if was_blocked else "not_blocked", user=target)

    def _list_blocked(self, event: MessageEvent) -> str:
        users, now = list(self._rules.in_force("blocked", event.session)), self.ctx.clock.now()
        for place in dict.fromkeys((EVERYWHERE, place_of(event.session))):
            for user, end in self._rules.timed_blocks(place).items():
                left = format_duration(timedelta(seconds=end - now))
                users.append(self.ctx.text("time_left", user=user, duration=left))
        return self.ctx.text("block_list", users=", ".join(users)) if users else self.ctx.text("nobody")

    async def _end_timed(self, place: str, user: str) -> bool:
        blocks = self._rules.timed_blocks(place)
        if was_blocked := blocks.pop(user, None) is not None:
            await self._rules.put("timed", place, blocks)
        return was_blocked

    async def _refuse_unblockable(self, event: MessageEvent, adapter: str, user_id: str) -> None:
        if self._is_bots_admin(event, adapter, user_id):
            raise RoostError(self.ctx.text("is_admin"))
        if adapter == event.session.adapter_name:
            if user_id == event.message.self_id:
                raise RoostError(self.ctx.text("is_me"))
            # Only the bot's own admins decide that it ignores one of the group's.
            if not self.ctx.is_admin(event) and await self._is_groups_admin(event, user_id):
                raise RoostError(self.ctx.text("is_admin"))

    async def _full_id(self, event: MessageEvent, user: User | str) -> str:
        """As "ADAPTER:ID". A `str` is what the command line could not read as a user of this platform."""
        typed = user.user_id if isinstance(user, User) else normalize("NFKC", user)
        is_mention = any(isinstance(each, At) and each.pid == typed for each in event.message.chain)
        # Matrix's ids, "@name:server", hold a colon of their own.
        if not is_mention and re.fullmatch(r"[^@:\s]+:(?!@[^:]+$)\S+", typed):
            return typed
        if isinstance(user, str):
            raise RoostError(self.ctx.text("who"))
        with suppress(ActionError):  # IRC finds "BOB", but his messages come from "bob".
            if member := await self.ctx.members.get(event.session, typed):
                typed = member.user_id
        return f"{event.session.adapter_name}:{typed}"
