"""Reminders and scheduled prompts."""

from dataclasses import replace
from datetime import datetime
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

from pydantic import BaseModel, Field, TypeAdapter

from core.builtin.mirror import Mirror
from core.builtin.numbered import NumberTool
from core.builtin.reminders.schedule import Reminder, released_time, split_zone, zone_named
from core.builtin.reminders.timetable import Timetable
from core.builtin.shared_turns import refuse_if_withdrawn
from core.chat import BatchEvent, MessageEvent
from core.llm import LLMRequest
from core.plugin import BasePlugin, RoostError, Timer, next_cron_time, on, register

Event = MessageEvent | BatchEvent

ZONE = "zone:"
FARTHEST_SECONDS = 100 * 365 * 86400
REMINDER = {
    "properties": {
        "text": {"type": "string", "minLength": 1, "maxLength": 2000, "description": "What to remind of"},
        "when": {
            "type": "string",
            "description": "Copy the user's words for the time, in English, such as 'tomorrow at 4pm',"
            " 'Tuesday at 14:30', 'June 2 at 10am', 'in 5 minutes' or 'every Sunday at 11am'",
        },
        "kind": {
            "type": "string",
            "enum": ["reminder", "task"],
            "description": "A task is one that you will do yourself then",
            "default": "reminder",
        },
    },
    "required": ["text"],  # Older callers give no "when".
}


class Reminders(BasePlugin):
    class Settings(BaseModel):
        per_user: int = Field(25, ge=1)
        shortest_repeat: float = Field(600, ge=0)

    texts = {
        "reminder": {"en": "Reminder: {text}", "zh": "提醒：{text}"},
        "set": {"en": "Reminder {number} is set for {when}.", "zh": "提醒 {number} 已设在 {when}。"},
        "repeats": {
            "en": "Reminder {number} is set for {when}, then {then}, and so on.",
            "zh": "提醒 {number} 已设在 {when}，下一次是 {then}，依此类推。",
        },
        "late": {
            "en": "This is late: it was due {when}, while I was not running.",
            "zh": "这条来晚了：原定于 {when}，当时我没有运行。",
        },
        "none": {"en": "You have no reminders here.", "zh": "你在这里没有提醒。"},
        "usage": {
            "en": "{prefix}reminders cancel NUMBER cancels one.",
            "zh": "用 {prefix}reminders cancel 编号 取消。",
        },
        "cancelled": {"en": "Cancelled.", "zh": "已取消。"},
        "not_yours": {"en": "You have no such reminder here.", "zh": "你在这里没有这条提醒。"},
        "zone": {
            "en": "Your new reminders go by {zone}, where it is {time}.",
            "zh": "你的新提醒按 {zone} 计时，当地现在是 {time}。",
        },
    }

    async def initialize(self) -> None:
        self._zones = Mirror(self.ctx, ZONE)
        self._timetable = Timetable(self.ctx)
        await self._timetable.load()
        self.ctx.set_idle(True)
        await self.refresh(None)

    @on.store_changed
    async def refresh(self, keys: set[str] | None) -> None:
        await self._zones.refresh(keys)
        if self._zones or self.ctx.schedule.timers():
            self.ctx.set_idle(False)

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        for timer in self.ctx.schedule.timers(old):
            await self.ctx.schedule.add(replace(timer, sid=new))

    @on.timer
    async def fire(self, timer: Timer) -> None:
        await self._timetable.deliver(timer)

    @register.tool(
        "remind", "Set a reminder or schedule a task for a given time, once or repeating.", REMINDER
    )
    async def remind(
        self,
        event: Event,
        text: str,
        when: str = "",
        kind: str = "reminder",
        run: bool = False,
        at: str = "",
        minutes: float = 0,
        cron: str = "",
        timezone: str = "",
    ) -> str:
        """The last five are kept for older callers. The schema omits them, or small models fill all."""
        await refuse_if_withdrawn(self.ctx, event)
        users, run = event.user_ids, kind == "task" or TypeAdapter(bool).validate_python(run or False)
        if run and len(users) > 1:
            raise RoostError(
                "a task runs with its author's permissions, and several are asking. Have one ask again."
            )
        if any(len(self._timetable.of_user(user)) >= self.settings.per_user for user in users):
            raise RoostError(f"a user may have {self.settings.per_user} reminders. Cancel one first.")
        from core.builtin.reminders.when import read_when

        when, named_zone = split_zone(when)
        timezone = named_zone or str(timezone or self._zone_of(users[-1]))
        now = datetime.fromtimestamp(self.ctx.clock.now(), zone_named(timezone))
        time = read_when(when, now) if when else released_time(at, minutes, cron, now)
        due, cron = self._first_time(time, timezone), time if isinstance(time, str) else ""
        adapter = event.session.adapter_name
        authors = {f"{adapter}:{each.sender.user_id}": each.sender.nickname for each in event.askers}
        reminder = Reminder(0, event.session.sid, authors, text, run, due, cron, timezone)
        self.ctx.set_idle(False)
        reminder = await self._timetable.add(reminder)
        # Not left to the model, which says the time that it meant, and not the one that was set.
        await event.reply(self._confirmation(reminder))
        return f"Set: {reminder}\nThe reminder is saved, and the user has been shown its time."

    @register.command(help={"en": "List or cancel your reminders.", "zh": "查看或取消你的提醒。"})
    async def reminders(self, event: MessageEvent, action: str = "", number: int = 0) -> str:
        if (action := normalize("NFKC", action).lower()) == "cancel":
            return await self.cancel(event, number)
        usage = self.ctx.text("usage", prefix=self.ctx.chat_settings(event.session).command_prefix)
        if action not in ("", "list") or number:
            return usage
        return "\n".join([*map(str, own), "", usage]) if (own := self._of(event)) else self.ctx.text("none")

    @register.command(help={"en": "Show or set your time zone.", "zh": "查看或设置你的时区。"})
    async def timezone(self, event: MessageEvent, name: str = "") -> str:
        user = event.user_ids[0]
        if name.lower() == "default":
            await self._forget_zone(user)
        elif chosen := zone_named(name):
            await self._zones.save(user, str(chosen))
            self.ctx.set_idle(False)
        zone = self._zone_of(user)
        return self.ctx.text("zone", zone=zone or self.ctx.now().tzname(), time=self._now_in(zone))

    @register.service("reminders.in_chat")
    async def in_chat(self, sid: str) -> list[dict[str, Any]]:
        return [
            {"number": each.number, "text": each.text, "due": each.due, "cron": each.cron}
            | {"is_task": each.is_prompt, "authors": list(each.authors)}
            for each in self._timetable.in_chat(sid)
        ]

    @register.service("reminders.cancel")
    async def cancel_anyones(self, sid: str, number: int) -> bool:
        if reminder := next((each for each in self._timetable.in_chat(sid) if each.number == number), None):
            await self._timetable.remove(reminder)
        return reminder is not None

    @on.user_erased
    async def erase(self, user: str, sids: set[str]) -> None:
        await self._forget_zone(user)
        for reminder in self._timetable.of_user(user):
            await self._timetable.remove(reminder)

    async def cancel(self, event: Event, number: int) -> str:
        if not (reminder := next((each for each in self._of(event) if each.number == number), None)):
            return self.ctx.text("not_yours")
        await self._timetable.remove(reminder)
        return self.ctx.text("cancelled")

    @on.llm_request
    async def describe(self, event: BatchEvent, request: LLMRequest) -> None:
        if self._zones and (zone := self._zones.get(event.user_ids[-1])):
            request.section("time").content += f"\n[For the user, in {zone}, it is {self._now_in(zone)}.]"
        if own := self._of(event):
            description = "\n".join(["Cancel one of these reminders:", *map(str, own[:10])])
            request.tool_set.add(NumberTool("cancel_reminder", description, self.cancel))

    def _of(self, event: Event) -> list[Reminder]:
        """Those of this chat that belong to all who are asking. An admin sees the others too."""
        found = self._timetable.in_chat(event.session.sid)
        if not found or self.ctx.is_admin(event):
            return found
        return [each for each in found if set(event.user_ids) <= each.authors.keys()]

    def _confirmation(self, reminder: Reminder) -> str:
        if not reminder.cron:
            return self.ctx.text("set", number=reminder.number, when=reminder.when())
        second = replace(
            reminder, due=next_cron_time(reminder.cron, reminder.due, zone_named(reminder.timezone))
        )
        return self.ctx.text("repeats", number=reminder.number, when=reminder.when(), then=second.when())

    def _first_time(self, time: float | str, timezone: str) -> float:
        """`time` is a moment or a cron line."""
        now, zone = self.ctx.clock.now(), zone_named(timezone)
        if isinstance(time, str):
            times = list(
                accumulate(range(10), lambda last, _: next_cron_time(time, last, zone), initial=now)
            )[1:]
            if min(later - earlier for earlier, later in pairwise(times)) < self.settings.shortest_repeat:
                raise RoostError(
                    f"it may repeat every {self.settings.shortest_repeat / 60:g} minutes at most."
                )
            return times[0]
        if not now < time < now + FARTHEST_SECONDS:
            raise RoostError(f"that time has passed, or is too far off. It is now {self._now_in(timezone)}.")
        return time

    async def _forget_zone(self, user: str) -> None:
        if user in self._zones:
            await self._zones.delete(user)

    def _zone_of(self, user: str) -> str:
        return self._zones.get(user) or str(self.ctx.timezone or "")

    def _now_in(self, zone: str) -> str:
        return f"{datetime.fromtimestamp(self.ctx.clock.now(), zone_named(zone)):%A %Y-%m-%d %H:%M}"
