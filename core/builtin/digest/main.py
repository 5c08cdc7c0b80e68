"""/digest, and the timers that send one every day."""

import asyncio
import re
from datetime import datetime, timedelta
from unicodedata import normalize

from pydantic import BaseModel, Field

from core.builtin.choices import configured_model
from core.builtin.digest.writing import write_digest
from core.builtin.talk import line_of
from core.chat import Message, MessageEvent
from core.llm import ProviderAPIError
from core.plugin import BasePlugin, RoostError, Timer, logger, next_cron_time, on, register

DAY = timedelta(days=1)
LONGEST = timedelta(days=7)
MESSAGE_CHARS = 2000
TIMEOUT = 1800
ATTEMPTS = 3
ROOM_FOR_NEW = 5000
"""Messages that may arrive while a digest is written."""
TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3])(?:[:.]([0-5][0-9]))? ?(am|pm)?")


class Digest(BasePlugin):
    class Settings(BaseModel):
        max_messages: int = Field(10_000, ge=1)
        cooldown: float = Field(300, ge=0)

    texts = {
        "title": {"en": "Digest of {count} messages:", "zh": "{count} 条消息的摘要："},
        "cut": {
            "en": "Digest of the latest {count} messages. Earlier ones are left out:",
            "zh": "最近 {count} 条消息的摘要（更早的未包含）：",
        },
        "nothing": {"en": "Nobody has said anything in that time.", "zh": "这段时间没有人发言。"},
        "too_long": {"en": "A digest covers seven days at most.", "zh": "摘要最多涵盖七天。"},
        "no_period": {
            "en": "Give a length of time, such as 3h. For a digest every day, use {prefix}digest at 21:00.",
            "zh": "请给出时长，例如 3h。如需每天发送摘要，请用 {prefix}digest at 21:00。",
        },
        "wait": {
            "en": "A digest was asked for just now. Try again in a few minutes.",
            "zh": "刚刚有人要过摘要，请过几分钟再试。",
        },
        "budget": {"en": "The budget is spent, so there is no digest.", "zh": "额度已用完，无法生成摘要。"},
        "failed": {
            "en": "No model could write the digest. Try again later.",
            "zh": "模型未能生成摘要，请稍后再试。",
        },
        "alert": {
            "en": "The daily digest of {chat} failed. {reason}",
            "zh": "{chat} 的每日摘要未能生成。{reason}",
        },
        "time": {"en": "Give a time of day, such as 21:00.", "zh": "请给出时间，例如 21:00。"},
        "scheduled": {
            "en": "I will send a digest here every day at {time}.",
            "zh": "我会每天 {time} 在这里发送摘要。",
        },
        "off": {"en": "This chat gets no daily digest.", "zh": "本会话不再发送每日摘要。"},
    }

    async def initialize(self) -> None:
        self._asked: dict[str, float] = {}
        """When each chat's cool-down ends."""

    @register.command(
        timeout=TIMEOUT,
        help={
            "en": "Sum up this chat's last day, or a time such as 3h.",
            "zh": "总结本会话最近一天的内容，也可指定时长，如 3小时。",
        },
    )
    async def digest(self, event: MessageEvent, period: timedelta = DAY) -> str:
        sid, now = event.session.sid, self.ctx.clock.monotonic()
        if re.search(r"\d:\d", normalize("NFKC", event.text)):  # As a period, 21:00 would be 21 hours.
            return self.ctx.text("no_period", prefix=self.ctx.chat_settings(sid).command_prefix)
        if period > LONGEST:
            return self.ctx.text("too_long")
        self._asked = {chat: ends for chat, ends in self._asked.items() if ends > now}
        if sid in self._asked and not self.ctx.is_admin(event):
            return self.ctx.text("wait")
        self._asked[sid] = now + self.ctx.settings_for(sid).cooldown
        if digest := await self._write(sid, period):
            return digest
        self._asked.pop(sid, None)
        return self.ctx.text("nothing")

    @register.command(
        name="digest at",
        admin="in groups",
        help={
            "en": "Send a digest every day, at a time such as 21:00.",
            "zh": "每天定时发送摘要，如 21:00。",
        },
    )
    async def schedule(self, event: MessageEvent, time: str) -> str:
        if not (found := TIME_OF_DAY.fullmatch(normalize("NFKC", time).lower())):
            return self.ctx.text("time")
        sid, hour, minute = event.session.sid, int(found[1]), int(found[2] or 0)
        if found[3]:
            hour = hour % 12 + 12 * (found[3] == "pm")
        cron, zone = f"{minute} {hour} * * *", self.ctx.timezone
        due = next_cron_time(cron, self.ctx.clock.now(), zone)
        await self.ctx.schedule.add(Timer(sid, due, cron, sid=sid))
        zone_name = datetime.fromtimestamp(due).astimezone(zone).tzname()
        return self.ctx.text("scheduled", time=f"{hour:02}:{minute:02} {zone_name}")

    @register.command(
        name="digest off", admin="in groups", help={"en": "End the daily digest.", "zh": "取消每日摘要。"}
    )
    async def unschedule(self, event: MessageEvent) -> str:
        await self.ctx.schedule.remove(event.session.sid)
        return self.ctx.text("off")

    @on.timer(timeout=TIMEOUT)
    async def send_daily(self, timer: Timer) -> None:
        try:
            # A late one starts where the one before it ended, so that no talk falls between them.
            late = timedelta(seconds=max(self.ctx.clock.now() - timer.due, 0))
            with self.ctx.usage.charge_to(timer.sid):
                # An error, a time-out included, would end the timer until the next start.
                async with asyncio.timeout(TIMEOUT - 60):
                    digest = await self._write(timer.sid, min(DAY + late, LONGEST))
        except (RoostError, TimeoutError) as error:
            reason = str(error) or self.ctx.text("failed")
            self.ctx.chats.alert(self.ctx.text("alert", chat=timer.sid, reason=reason))
        else:
            if digest:
                timer.send(timer.sid, digest)

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        for timer in self.ctx.schedule.timers(old):
            await self.ctx.schedule.add(Timer(new, timer.due, timer.cron, sid=new))
            await self.ctx.schedule.remove(old)

    @on.user_erased
    async def forget(self, user: str, sids: set[str]) -> None:
        if self.ctx.schedule.timers(sid := user.replace(":", ":dm:", 1)):
            await self.ctx.schedule.remove(sid)

    async def _write(self, sid: str, period: timedelta) -> str:
        """Empty when nobody has spoken. Raises RoostError, with a text for the chat."""
        history, most = self.ctx.history, self.ctx.settings_for(sid).max_messages
        since = self.ctx.clock.now() - period.total_seconds()
        for _ in range(ATTEMPTS):
            talk = await history.talk(sid, since, most + 1)
            digest = await self._digest_of(sid, talk, most)
            # It is written again if a reset, an erasure or a deletion has removed a message meanwhile.
            left = {message.message_id for message in await history.talk(sid, since, most + ROOM_FOR_NEW)}
            if all(message.message_id in left for message in talk):
                return digest
        raise RoostError(self.ctx.text("failed"))

    async def _digest_of(self, sid: str, talk: list[Message], most: int) -> str:
        if all(message.sender.user_id == message.self_id for message in talk):
            return ""
        lines = [line_of(message, self.ctx.timezone, "%a %H:%M", MESSAGE_CHARS) for message in talk[-most:]]
        model = self.ctx.models.role("fast") or configured_model(self.ctx, sid)
        try:
            text = await write_digest(model, self.ctx.redact(lines)) if model else ""
        except ProviderAPIError as error:
            logger.warning(f"{sid} gets no digest: {error}")
            raise RoostError(self.ctx.text("budget" if error.kind == "budget" else "failed")) from None
        if not text:
            raise RoostError(self.ctx.text("failed"))
        return f"{self.ctx.text('cut' if len(talk) > most else 'title', count=len(lines))}\n{text}"
