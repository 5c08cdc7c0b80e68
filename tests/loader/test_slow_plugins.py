import asyncio

import pytest

from core.loader import slow_start
from core.runtime.guard import HEAVY_STRIKE

SLOW = """
import asyncio
from core.plugin import BasePlugin, on

class Slow(BasePlugin):
    release = asyncio.Event()

    async def initialize(self):
        {initialize}

    @on.{hook}()
    async def stop(self, event, *rest):
        if "spam" in getattr(event, "text", ""):
            event.stop()
"""
HANG = "await self.release.wait()"
BLOCKING = """
import time
from core.plugin import BasePlugin, on

class Moderator(BasePlugin):
    @on.im_message()
    async def guard(self, event):
        if "block" in event.text:
            print("blocking")
            time.sleep(600)
        if "spam" in event.text:
            event.stop()
"""


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(slow_start, "START_WAIT", 0.2)
    monkeypatch.setattr(slow_start, "RELOAD_WAIT", 0.05)


async def start_with(bot, hook, initialize, limits="reload_timeout = 1000"):
    await bot.stop()
    await bot.configure(f"[limits]\nstart_timeout = 1000\n{limits}")
    await bot.install("slow", SLOW.format(hook=hook, initialize=initialize))
    await bot.start()


async def test_the_bot_starts_without_a_plugin_that_hangs(bot):
    await start_with(bot, "llm_request", HANG)
    assert await bot.private().ask("hi") == "re: hi"
    assert bot.info("slow").state == "loading"


async def test_moderation_is_waited_for_longer(bot):
    await start_with(bot, "im_message", "await asyncio.sleep(0.5)")
    assert await bot.private().ask("spam") == ""


async def test_the_admins_hear_that_moderation_is_not_live_yet_and_it_joins_later(bot):
    await start_with(bot, "im_message", "await self.ctx.clock.sleep(500)", "reload_timeout = 0.2")
    assert "without its checks" in (await bot.private("admin").next()).text
    bot.clock.advance(500)
    await bot.sync()
    assert await bot.private().ask("spam") == ""


async def test_chats_go_on_while_an_edit_hangs(bot):
    await start_with(bot, "llm_request", "pass")
    hang = f"import logging; logging.warning('hanging'); {HANG}"
    editing = asyncio.create_task(bot.install("slow", SLOW.format(hook="llm_request", initialize=hang)))
    await bot.until(lambda: "hanging" in bot.log)
    assert await bot.private().ask("hi") == "re: hi"
    editing.cancel()


@pytest.mark.slow
async def test_one_blocked_call_in_a_worker_counts_once_and_those_behind_it_are_still_checked(bot):
    await bot.configure("[limits]\nblock_timeout = 1\nhook_timeout = 1000")
    await bot.install("mod", {"manifest.json": '{"isolation": "process"}', "main.py": BLOCKING})
    await bot.private().say("block")
    await bot.until(lambda: "blocking" in bot.log)
    texts = {"a": "hi", "b": "spam", "c": "hi", "d": "hi"}
    answers = await asyncio.gather(*(bot.private(user).ask(text) for user, text in texts.items()))
    assert answers == ["re: hi", "", "re: hi", "re: hi"]
    assert await bot.private("e").ask("spam") == ""
    (handler,) = bot.app.loader.supervisors["mod"].instance.scope.handlers
    assert len(handler.strikes) == HEAVY_STRIKE
