"""Timers, which outlast restarts."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager

import pytest

from core.plugin import RoostError, Timer
from tests.chatting import reply_texts

TEA = """
from core.plugin import BasePlugin, on

class Tea(BasePlugin):
    @on.timer
    async def ready(self, timer):
        timer.send(timer.sid, timer.data)
        if (self.ctx.home / "broken").exists():
            raise ValueError("no cups")
"""


@pytest.fixture
async def add(bot):
    await bot.install("tea", TEA)

    async def add(key, seconds, **fields):
        timer = Timer(key, bot.clock.now() + seconds, sid=bot.private().sid, data=key, **fields)
        await bot.plugin("tea").ctx.schedule.add(timer)

    return add


async def test_a_timer_fires_once_although_the_bot_was_down_when_it_was_due(bot, add):
    await add("green", 600)
    await bot.stop()
    bot.clock.advance(3600)
    await bot.start()
    assert (await bot.private().next()).text == "green"
    await bot.restart()
    assert bot.plugin("tea").ctx.schedule.timers() == []
    assert await bot.plugin("tea").ctx.store.keys() == []


async def test_a_key_replaces_a_timer_and_a_removed_one_stays_silent(bot, add):
    await add("green", 60)
    await add("green", 120)
    await add("black", 90)
    await bot.plugin("tea").ctx.schedule.remove("black")
    await bot.clock.elapse(100)
    assert await bot.private().replies() == []
    await bot.clock.elapse(30)
    assert (await bot.private().next()).text == "green"


async def test_a_cron_timer_comes_again(bot, add):
    await add("daily", 60, cron="0 9 * * *", timezone="Asia/Tokyo")
    bot.clock.advance(61)
    assert (await bot.private().next()).text == "daily"
    (timer,) = bot.plugin("tea").ctx.schedule.timers(bot.private().sid)
    assert timer.due % 86400 == 0  # Nine in Tokyo is midnight in UTC.
    with pytest.raises(RoostError, match="not a cron line"):
        await add("wrong", 60, cron="daily")


async def test_a_handler_that_raises_sends_nothing_and_gets_the_timer_again_at_the_next_start(bot, add):
    (bot.home / "broken").touch()
    await add("green", 0)
    await bot.until(lambda: "no cups" in bot.log)
    assert await bot.private().replies() == []
    (bot.home / "broken").unlink()
    await bot.restart()
    assert (await bot.private().next()).text == "green"


async def test_a_cron_timer_outlasts_a_handler_that_raises(bot, add):
    (bot.home / "broken").touch()
    await add("daily", 0, cron="0 9 * * *")
    await bot.until(lambda: bot.plugin("tea").ctx.schedule.timers(bot.private().sid)[0].due > bot.clock.now())
    assert await bot.private().replies() == []
    (bot.home / "broken").unlink()
    bot.clock.advance(86400)
    assert (await bot.private().next()).text == "daily"


@contextmanager
def commits_held(bot):
    with closing(sqlite3.connect(bot.home / "data/roost.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def test_a_timer_that_fires_just_before_a_reload_does_not_fire_again(bot, add):
    await add("green", 60)
    with commits_held(bot):
        bot.clock.advance(61)
        await bot.until(lambda: not bot.plugin("tea").ctx.schedule.timers())
        reloading = asyncio.create_task(bot.install("tea", f"{TEA}# Edited."))
        await asyncio.wait([reloading], timeout=0.5)  # It ends this soon only if it skips the commit.
    await reloading
    await bot.clock.elapse(1)
    assert await reply_texts(bot.private()) == ["green"]


async def test_a_timer_that_is_replaced_as_it_falls_due_keeps_its_new_time(bot, add):
    await add("green", 60)
    with commits_held(bot):
        replacing = asyncio.create_task(add("green", 600))
        await bot.clock.elapse(61)
    await replacing
    await bot.restart()
    assert [timer.key for timer in bot.plugin("tea").ctx.schedule.timers()] == ["green"]
