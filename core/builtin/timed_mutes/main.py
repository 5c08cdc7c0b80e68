from core.plugin import BasePlugin, Timer, on, register


class TimedMutes(BasePlugin):
    @register.service("timed_mutes.end_after")
    async def end_after(self, sid: str, user_id: str, seconds: float | None) -> float | None:
        """Returns the seconds that were left until the earlier end. None stands for no end."""
        key, now, schedule = f"{sid} {user_id}", self.ctx.clock.now(), self.ctx.schedule
        left = next((timer.due - now for timer in schedule.timers(sid) if timer.key == key), None)
        if seconds is None:
            await schedule.remove(key)
        else:
            await schedule.add(Timer(key, now + seconds, sid=sid, data=user_id))
        return left

    @on.timer
    async def unmute(self, timer: Timer) -> None:
        await self.ctx.members.unmute(timer.sid, timer.data)
