"""The reminders that are set. Each is a timer of the host's scheduler."""

from dataclasses import replace

from core.builtin.reminders.schedule import Reminder
from core.chat import At, Session, User
from core.plugin import PluginContext, Timer, logger

OLD_KEY = "reminder:"
"""Earlier releases kept each reminder under this prefix in the plugin's store."""
LATE_SECONDS = 60
TASK = "[The time has come for this task, which I scheduled earlier. Do it now.] {text}"


class Timetable:
    def __init__(self, ctx: PluginContext) -> None:
        self._ctx = ctx
        self._began = ctx.clock.now()
        self._starting: set[str] = set()
        """The keys of the tasks that are being handed to their chats."""

    async def load(self) -> None:
        for key, fields in (await self._ctx.store.items(OLD_KEY)).items():
            await self._save(Reminder(**fields))
            await self._ctx.store.delete(key)

    def in_chat(self, sid: str) -> list[Reminder]:
        """Those that can still be cancelled, the soonest first."""
        timers = [
            each for each in self._ctx.schedule.timers(sid) if each.cron or each.key not in self._starting
        ]
        return sorted(map(_reminder_of, timers), key=lambda each: each.due)

    def of_user(self, user: str) -> list[Reminder]:
        return [_reminder_of(timer) for timer in self._ctx.schedule.timers() if user in timer.data["authors"]]

    async def add(self, new: Reminder) -> Reminder:
        """Returns it with its number. One that is set again, as by a turn that resumes, is kept once."""
        for reminder in self.in_chat(new.sid):
            if replace(new, number=reminder.number) == reminder:
                return reminder
        reminder = replace(new, number=await self._ctx.store.update("last_number", lambda last: last + 1, 0))
        await self._save(reminder)
        return reminder

    async def remove(self, reminder: Reminder) -> None:
        await self._ctx.schedule.remove(str(reminder.number))

    async def deliver(self, timer: Timer) -> None:
        ctx, session, reminder = self._ctx, Session.parse(timer.sid), _reminder_of(timer)
        authors = [User(user.partition(":")[2], name) for user, name in reminder.authors.items()]
        is_late = reminder.due < max(self._began, ctx.clock.now() - LATE_SECONDS)
        late = [ctx.text("late", when=reminder.when())] if is_late else []
        if not reminder.is_prompt:
            mentioned = authors if session.is_group else []
            mentions = [part for each in mentioned for part in (At(each.user_id, each.nickname), " ")]
            timer.send(session, *mentions, "\n".join([ctx.text("reminder", text=reminder.text), *late]))
            return
        key = f"reminder-{reminder.number}-{reminder.due:.0f}"
        self._starting.add(timer.key)
        try:
            is_taken = await ctx.chats.prompt(session, authors[0], TASK.format(text=reminder.text), key)
        finally:
            self._starting.discard(timer.key)
        if is_taken:
            timer.send(session, *late)
        else:
            logger.warning(f"reminder {reminder.number} did not reach {timer.sid}: its author is not allowed")

    async def _save(self, new: Reminder) -> None:
        data = {"authors": new.authors, "text": new.text, "is_prompt": new.is_prompt}
        await self._ctx.schedule.add(Timer(str(new.number), new.due, new.cron, new.timezone, new.sid, data))


def _reminder_of(timer: Timer) -> Reminder:
    return Reminder(
        int(timer.key), timer.sid, due=timer.due, cron=timer.cron, timezone=timer.timezone, **timer.data
    )
