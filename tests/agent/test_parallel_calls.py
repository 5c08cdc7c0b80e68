import pytest

from core.testing import call
from tests.chatting import together

PLUGIN = """
import asyncio
from collections import defaultdict
from core.plugin import BasePlugin, on, register

class Tools(BasePlugin):
    async def initialize(self):
        self.log, self.hooked, self.may_end = [], [], defaultdict(asyncio.Event)

    @register.tool(parallel=True)
    async def look(self, key: str) -> str:
        self.log.append(f"+{key}")
        try:
            await self.may_end[key].wait()
        finally:
            self.log.append(f"-{key}")
        if key == "bad":
            raise ValueError("no such key")
        return key

    @register.tool
    async def write(self, key: str) -> str:
        return await self.look(key)

    @on.tool_result
    async def shout(self, event, result):
        self.hooked.append(result.text)
        result.text = result.text.upper()
"""
IN_A_WORKER = """
import asyncio
from core.plugin import BasePlugin, register

class Meeting(BasePlugin):
    async def initialize(self):
        self.all_here = asyncio.Barrier(3)

    @register.tool(parallel=True)
    async def look(self, key: str) -> str:
        await self.all_here.wait()
        return key
"""


def calls(*wanted):
    """Each is "TOOL KEY"."""
    return together(*(call(tool, key=key) for tool, key in map(str.split, wanted)))


async def begin(bot, *wanted):
    await bot.install("tools", PLUGIN)
    bot.model.will(calls(*wanted), "done")
    await bot.private().say("go")
    return bot.plugin("tools")


async def end(bot, tools, *keys):
    for key in keys:
        tools.may_end[key].set()
        await bot.until(lambda key=key: f"-{key}" in tools.log)


async def test_results_and_hooks_keep_the_models_order(bot):
    tools = await begin(bot, "look a", "look bad", "look c")
    await end(bot, tools, "c", "bad", "a")
    await bot.settle()
    assert tools.log == ["+a", "+bad", "+c", "-c", "-bad", "-a"]
    assert tools.hooked[::2] == ["a", "c"]
    assert bot.model.last.results == [text.upper() for text in tools.hooked]
    assert "NO SUCH KEY" in bot.model.last.results[1]


async def test_an_unmarked_tool_runs_alone_in_its_place(bot):
    tools = await begin(bot, "look a", "look b", "write c", "look d", "look e")
    await end(bot, tools, *"baced")
    assert " ".join(tools.log) == "+a +b -b -a +c -c +d +e -e -d"


async def test_only_so_many_run_at_once(bot):
    await bot.configure("[limits]\nparallel_calls = 2")
    tools = await begin(bot, "look a", "look b", "look c")
    await end(bot, tools, *"bca")
    assert " ".join(tools.log) == "+a +b -b +c -c -a"


async def test_stop_ends_them_all_and_starts_no_more(bot):
    await bot.configure("[limits]\nparallel_calls = 2")
    tools = await begin(bot, "look a", "look b", "look c")
    await bot.until(lambda: len(tools.log) == 2)
    await bot.private().ask("/stop")
    assert sorted(tools.log) == ["+a", "+b", "-a", "-b"]
    assert await bot.private().ask("hello") == "done"


async def test_a_restart_repeats_no_call_that_ended_before_an_earlier_one(bot):
    await bot.configure("[limits]\nshutdown_timeout = 0.01")
    tools = await begin(bot, "look a", "look b", "look c")
    await end(bot, tools, "b")
    await bot.private("bob").say("/help")
    await bot.private("bob").next()  # Commits keep their order, so that of b's result is over.
    await bot.restart()
    await end(bot, tools := bot.plugin("tools"), "c", "a")
    await bot.settle()
    assert tools.log == ["+a", "+c", "-c", "-a"]
    assert bot.model.last.results == ["A", "B", "C"]


@pytest.mark.slow
async def test_they_run_side_by_side_in_a_worker(bot):
    await bot.install("meeting", {"main.py": IN_A_WORKER, "manifest.json": '{"isolation": "process"}'})
    bot.model.will(calls("look a", "look b", "look c"), "done")
    assert await bot.private().ask("go") == "done"
    assert bot.model.last.results == ["a", "b", "c"]
