"""The reminders that are set: keeping them, and sending each at its time."""

import asyncio
from dataclasses import asdict, replace
from typing import Any

from core.builtin.reminders.schedule import Reminder, next_after, zone_named
from core.chat import At, Session, User
from core.plugin import PluginContext, logger

KEY = "reminder:"
LATE_SECONDS = 60
LONGEST_SLEEP = 30
"""The clock is read again this often, in case it was set or the machine was suspended."""
TASK = "[The time has come for this task, which I scheduled earlier. Do it now.] {text}"


class Timetable:
    def __init__(self, ctx: PluginContext, stored: dict[str, Any]) -> None:
        self._ctx = ctx
        self._began = ctx.clock.now()
        self._last_number: int = stored.get("last_number", 0)
        self._all = {row["number"]: Reminder(**row) for key, row in stored.items() if key.startswith(KEY)}
        self._running: asyncio.Task[None] | None = None
        self._sleep: asyncio.Task[Any] | None = None
        self._changed()

    def start(self) -> None:
        self._running = asyncio.create_task(self._run())

    def stop(self) -> None:
        for task in filter(None, (self._running, self._sleep)):
            task.cancel()

    def in_chat(self, sid: str) -> list[Reminder]:
        """The soonest first."""
        found = [each for each in self._all.values() if each.sid == sid] if sid in self._chats else []
        return sorted(found, key=lambda each: each.due)

    def of_user(self, user: str) -> list[Reminder]:
        return [each for each in self._all.values() if user in each.authors]

    async def add(self, new: Reminder) -> Reminder:
        """Returns it with its number. One that is set again, as by a turn that resumes, is kept once."""
        for reminder in self.in_chat(new.sid):
            if replace(new, number=reminder.number) == reminder:
                return reminder
        self._last_number += 1
        reminder = replace(new, number=self._last_number)
        await asyncio.gather(self._ctx.store.set("last_number", reminder.number), self._save(reminder))
        return reminder

    async def remove(self, reminder: Reminder) -> None:
        self._all.pop(reminder.number, None)
        self._changed()
        await self._ctx.store.delete(f"{KEY}{reminder.number}")

    async def _run(self) -> None:
        while True:
            now = self._ctx.clock.now()
            # The others wait until their adapter is back in config.toml.
            live = [each for each in self._all.values() if self._ctx.chats.has_adapter(each.sid)]
            if due := sorted((each for each in live if each.due <= now), key=lambda each: each.due):
                await asyncio.gather(*map(self._fire, due))
            else:
                wait = min([LONGEST_SLEEP, *(each.due - now for each in live)])
                sleep = self._ctx.clock.sleep(wait) if self._all else asyncio.Event().wait()
                self._sleep = asyncio.create_task(sleep)
                await asyncio.wait([self._sleep])

    def _changed(self) -> None:
        self._chats = {each.sid for each in self._all.values()}
        if self._sleep:
            self._sleep.cancel()

    async def _save(self, reminder: Reminder) -> None:
        self._all[reminder.number] = reminder
        self._changed()
        await self._ctx.store.set(f"{KEY}{reminder.number}", asdict(reminder))

    async def _fire(self, reminder: Reminder) -> None:
        try:
            # Started together, the message and the new state share a commit, so a crash cannot part them.
            await asyncio.gather(self._deliver(reminder), self._advance(reminder))
        except Exception:
            logger.exception(f"reminder {reminder.number} failed, and is set aside until the next start")
            self._all.pop(reminder.number, None)

    async def _advance(self, reminder: Reminder) -> None:
        """However many of its times were missed, it fires once for them."""
        if reminder.cron and reminder.number in self._all:
            due = next_after(reminder.cron, self._ctx.clock.now(), zone_named(reminder.timezone))
            await self._save(replace(reminder, due=due))
        else:
            await self.remove(reminder)

    async def _deliver(self, reminder: Reminder) -> None:
        ctx, session = self._ctx, Session.parse(reminder.sid)
        authors = [User(user.partition(":")[2], name) for user, name in reminder.authors.items()]
        is_late = reminder.due < max(self._began, ctx.clock.now() - LATE_SECONDS)
        late = [ctx.text("late", when=reminder.when())] if is_late else []
        if reminder.is_prompt:
            key = f"reminder-{reminder.number}-{reminder.due:.0f}"
            prompt = ctx.chats.prompt(session, authors[0], TASK.format(text=reminder.text), key)
            *_, is_taken = await asyncio.gather(*(ctx.send(session, text) for text in late), prompt)
        else:
            mentioned = authors if session.is_group else []
            mentions = [part for each in mentioned for part in (At(each.user_id, each.nickname), " ")]
            text = "\n".join([ctx.text("reminder", text=reminder.text), *late])
            is_taken = (await ctx.send(session, *mentions, text)).ok
        if not is_taken:
            logger.warning(
                f"reminder {reminder.number} did not reach {reminder.sid}: its chat or author is gone"
            )
