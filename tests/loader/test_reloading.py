import asyncio
import gc
import sys

import psutil
import pytest

from core.testing import call

STAMP = """
import asyncio
from core.plugin import BasePlugin, on, register

class Stamp(BasePlugin):
    async def initialize(self):
        self.alive, self.entered, self.release = True, asyncio.Event(), asyncio.Event()
        await asyncio.sleep(0.002)
        {initialize}

    async def terminate(self):
        self.alive = False
        await asyncio.sleep(0.002)

    @on.llm_response()
    async def stamp(self, event, response):
        await asyncio.sleep(0.001)
        if response.text_response:
            response.text_response += " v{version}" if self.alive else " dead"

    @register.tool
    async def version(self, wait: bool = False):
        if wait:
            self.entered.set()
            await self.release.wait()
        return "tool {version}" if self.alive else "dead"
"""

BUSY = """
import asyncio
from core.plugin import BasePlugin, on, register

BALLAST = b"x" * 100_000

class Base(BasePlugin):
    async def terminate(self):
        raise RuntimeError("untidy")

class Busy(Base):
    async def initialize(self):
        self.task = asyncio.create_task(asyncio.Event().wait())
        self.timer = asyncio.get_running_loop().call_later(1000, self.tick)

    def tick(self): ...

    @on.im_message()
    async def hook(self, event): ...

    @register.tool
    async def tool(self, text: str): ...

    @register.command
    async def command(self, event, count: int): ...

    @register.job(every=1000)
    async def job(self): ...
"""


def stamp(version, initialize="pass"):
    return STAMP.format(version=version, initialize=initialize)


@pytest.mark.slow
async def test_under_traffic_each_answer_meets_exactly_one_live_version(bot):
    await bot.install("stamp", stamp(0))
    bot.model.default = lambda request: request.results[0] if request.results else call("version")
    answers, editing = [], True

    async def talk(user):
        while editing:
            answers.append(await bot.private(user).ask("hi"))

    talking = asyncio.gather(*(talk(f"user{number}") for number in range(8)))
    for version in range(1, 16):
        await bot.install("stamp", stamp(version, "raise OSError" if version % 4 == 0 else "pass"))
    editing = False
    await talking
    assert len(set(answers)) > 5
    assert [answer for answer in answers if not answer.startswith("tool ") or answer.count(" v") != 1] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", ["def oops(:", "raise RuntimeError('no')", "raise SystemExit", "await self.release.wait()"]
)
async def test_a_broken_edit_leaves_the_old_version_and_tells_the_admins_where(bot, fault):
    await bot.install("stamp", stamp(1))
    await bot.configure("[limits]\nstart_timeout = 1")
    info = await bot.install("stamp", stamp(2, fault))
    assert info.state == "running"
    assert await bot.private().ask("hi") == "re: hi v1"
    alert = (await bot.private("admin").next()).text
    assert "last good version is still serving" in alert
    assert "main.py, line 9" in alert


async def test_chats_wait_for_a_hanging_edit_no_longer_than_the_reload_timeout(bot):
    await bot.install("stamp", stamp(1))
    await bot.configure("[limits]\nstart_timeout = 1000\nreload_timeout = 0.2")
    info = await bot.install("stamp", stamp(2, "await self.release.wait()"))
    assert "0.2 s" in info.error
    assert await bot.private().ask("hi") == "re: hi v1"


async def test_an_edit_that_fixes_it_does_not_wait_for_a_hanging_start_to_time_out(bot):
    await bot.install("stamp", stamp(1))
    await bot.configure("[limits]\nstart_timeout = 1000\nreload_timeout = 1000\ndrain_timeout = 0.05")
    hang = "import logging; logging.warning('hanging'); await self.release.wait()"
    hanging = asyncio.create_task(bot.install("stamp", stamp(2, hang)))
    await bot.until(lambda: "hanging" in bot.log)
    await bot.install("stamp", stamp(3))
    await hanging
    assert await bot.private().ask("hi") == "re: hi v3"


async def test_a_reload_waits_for_a_running_tool_up_to_a_deadline(bot):
    await bot.install("stamp", stamp(1))
    bot.model.will(call("version", wait=True))
    await bot.private().say("hi")
    old = bot.plugin("stamp")
    await old.entered.wait()
    reloading = asyncio.create_task(bot.install("stamp", stamp(2)))
    await bot.until(lambda: not bot.app.loader.supervisors["stamp"].instance.scope.is_open)
    old.release.set()
    assert (await bot.private().next()).text == "re: tool 1 v2"
    await reloading

    await bot.configure("[limits]\ndrain_timeout = 0.05")
    bot.model.will(call("version", wait=True))
    await bot.private().say("hi")
    await bot.plugin("stamp").entered.wait()
    await bot.install("stamp", stamp(3))
    assert "still running when its plugin was reloaded" in (await bot.private().next()).text


async def test_a_port_passes_from_one_version_to_the_next(bot, unused_tcp_port):
    listen = f"self.server = await asyncio.start_server(print, '127.0.0.1', {unused_tcp_port})"
    for version, then in ((1, ""), (2, "; 1 / 0"), (3, "")):
        code = stamp(version, listen + then).replace("self.alive = False", "self.server.close()")
        assert (await bot.install("stamp", code)).state == "running"
    assert await bot.private().ask("hi") == "re: hi v3"


@pytest.mark.slow
async def test_five_hundred_reloads_leave_nothing_behind(bot):
    async def reload(times):
        for _ in range(times):
            bot.app.host.plugins.installed["busy"].reload()
            await bot.app.host.plugins.settled()
            bot.logs.clear()
        live = bot.app.host.plugins.registry.live
        owned = [task for task in asyncio.all_tasks() if task.get_name().startswith("busy:")]
        modules = [name for name in sys.modules if name.startswith("roost_plugin_")]
        return len(live.hooks["im_message"]), len(live.tools), len(live.commands), len(owned), len(modules)

    await bot.install("busy", BUSY)
    first = bot.plugin("busy")
    before = await reload(3)
    assert (first.task.cancelled(), first.timer.cancelled(), before[3]) == (True, True, 2)
    memory = psutil.Process().memory_info().rss
    gc.freeze()  # As the running program does, which keeps each collection short.
    assert await reload(500) == before
    gc.unfreeze()
    assert psutil.Process().memory_info().rss - memory < 10 * 2**20
    await bot.configure("[plugins.busy]\nenabled = false")
    await bot.configure("[plugins.busy]\nenabled = true")
    assert await reload(0) == before
