import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from core.chat import MessageChain, Session
from core.llm import OpenAIMessage
from core.plugin import RoostError, Timer, register
from core.testing import call

EMPTY = "from core.plugin import BasePlugin\nclass Empty(BasePlugin): ..."

JOBS = """
from core.plugin import BasePlugin, register

class Jobs(BasePlugin):
    ticks = 0

    @register.job(every=1000)
    async def often(self):
        self.ticks += 1
        raise ValueError("it goes on all the same")

    @register.job(cron="0 9 * * *")
    async def mornings(self):
        await self.ctx.send("test:dm:alice", f"{self.ctx.now():%d %H:%M %Z}")
"""


@pytest.fixture
async def ctx(bot):
    await bot.install("p", EMPTY)
    return bot.plugin("p").ctx


async def test_a_plugins_values_are_its_own_and_outlast_a_restart(bot, ctx):
    await asyncio.gather(ctx.store.set("a/1", {"n": [1]}), ctx.store.set("a/猫", 2), ctx.store.set("b", 3))
    await ctx.store.delete("b")
    with pytest.raises(TypeError):
        await ctx.store.set("c", object())
    await bot.install("q", EMPTY)
    await bot.restart()
    store = bot.plugin("p").ctx.store
    assert await store.items("a/") == {"a/1": {"n": [1]}, "a/猫": 2}
    assert await store.get("b", "gone") == "gone"
    assert await bot.plugin("q").ctx.store.items() == {}


async def test_a_send_says_how_it_went(bot, ctx):
    assert (await ctx.send("test:gm:club", "hello")).message_id == "sent-1"
    assert (await ctx.send("nowhere:dm:1", "hello")).err == 'There is no adapter "nowhere".'
    with pytest.raises(ValueError, match="not a chat id"):
        await ctx.send("club", "hello")


async def test_each_notice_gets_a_turn(bot, ctx):
    for text in ("tea is ready", "tea is cold"):
        await ctx.publish_notice("test:dm:alice", text)
        assert (await bot.private().next()).text == f"re: {text}"


async def test_history_can_be_read_added_to_and_replaced(bot, ctx):
    await bot.private().ask("one")
    await ctx.history.append("test:dm:alice", [{"role": "user", "content": "two"}])
    turns = await ctx.history.read("test:dm:alice", 10)
    assert [turn[0]["content"] for turn in turns] == ["one", "two"]
    await ctx.history.replace("test:dm:alice", turns[1:])
    await bot.private().ask("three")
    assert [message["content"] for message in bot.model.last.messages[1:-1]] == ["two"]


async def test_a_tool_can_be_attached_and_detached(bot, ctx):
    async def late():
        return "here"

    detach = ctx.attach(register.tool(late))
    bot.model.will(call("late"))
    assert await bot.private().ask("hi") == "re: here"
    detach()
    await bot.private().ask("hi")
    assert "late" not in bot.model.last.tools


async def test_jobs_keep_their_times_across_a_change_of_the_clocks(bot):
    oslo = ZoneInfo("Europe/Oslo")
    await bot.configure('[bot]\ntimezone = "Europe/Oslo"')
    bot.clock.set(datetime(2040, 3, 24, 8, 0, tzinfo=oslo).timestamp())
    await bot.install("jobs", JOBS)
    for ticks, (day, zone) in enumerate([(24, "CET"), (25, "CEST")], 1):
        bot.clock.set(datetime(2040, 3, day, 9, 0, tzinfo=oslo).timestamp())
        assert (await bot.private().next()).text == f"{day} 09:00 {zone}"
        await bot.settle()
        assert bot.plugin("jobs").ticks == ticks


ADDER = """
from core.plugin import BasePlugin, RoostError, register

class Adder(BasePlugin):
    @register.service("adder.add")
    async def add(self, a, b=0):
        if a < 0:
            raise RoostError("only positive numbers")
        return a + b
"""


async def test_a_plugin_calls_the_service_of_another(bot):
    plugins = bot.plugin("commands").ctx.plugins
    await bot.install("adder", ADDER)
    assert (plugins.offers("adder.add"), await plugins.call("adder.add", 1, b=2)) == (True, 3)
    with pytest.raises(RoostError, match=r"^only positive numbers$"):
        await plugins.call("adder.add", -1)
    await bot.remove("adder")
    with pytest.raises(RoostError, match='offers the service "adder'):
        await plugins.call("adder.add", 1)


async def test_a_misspelt_member_is_pointed_out_and_the_hosts_insides_are_out_of_reach(bot):
    ctx = bot.plugin("commands").ctx
    with pytest.raises(AttributeError, match=r'^self.ctx has no "stroe". Did you mean "store"\?$'):
        _ = ctx.stroe
    with pytest.raises(AttributeError, match=r'has no "gett". Did you mean "get"\?$'):
        _ = ctx.store.gett
    with pytest.raises(AttributeError, match=r"ctx.logger. See docs/plugins.md#the-context"):
        _ = ctx.logger
    assert not hasattr(ctx.models, "close")
    assert not hasattr(ctx.plugins, "registry")


DELEGATE = """
from core.llm import BaseTool, LLMRequest, Prompt, ToolSet
from core.plugin import BasePlugin, register

class Secret(BaseTool):
    name, description, parameters = "secret", "Gives the number.", {"type": "object", "properties": {}}

    async def execute(self, event):
        return "42"

class Delegate(BasePlugin):
    @register.tool
    async def delegate(self, event, assemble: bool) -> str:
        "Hands the work on."
        request = LLMRequest([], [Prompt("Which number?")], [Prompt("Be brief.")])
        request.tool_set = ToolSet([Secret()])
        if assemble:
            request.assemble_prompt()
        return [step async for step in self.ctx.run_agent(event, request)][-1].message["content"]

    @register.command
    async def number(self, event):
        return await self.delegate(event, assemble=True)
"""


async def test_a_plugin_runs_the_agent_with_a_tool_of_its_own(bot):
    await bot.install("delegate", DELEGATE)
    bot.model.will(call("delegate", assemble=True), call("secret"), "It is 42.", "Done.")
    assert await bot.private().ask("go") == "Done."
    inner, outer = bot.model.requests[-2:]
    assert (inner.system, inner.question, inner.results) == ("Be brief.", "Which number?", ["42"])
    assert outer.results == ["It is 42."]
    bot.model.will(call("delegate", assemble=False), "Done.")
    await bot.private("bob").ask("go")
    assert "call its assemble_prompt()" in bot.model.last.results[0]


async def test_a_command_runs_the_agent(bot):
    await bot.install("delegate", DELEGATE)
    bot.model.will(call("secret"), lambda request: f"It is {request.results[0]}.")
    assert await bot.private().ask("/number") == "It is 42."


async def test_a_session_serves_wherever_a_chats_id_does(bot):
    await bot.install("delegate", DELEGATE)
    await bot.private().ask("hello")
    ctx, session = bot.plugin("delegate").ctx, Session.parse(bot.private().sid)
    await ctx.history.append(session, [{"role": "user", "content": "more"}])
    assert [turn[0]["content"] for turn in await ctx.history.read(session, 5)] == ["hello", "more"]
    assert len(await ctx.history.older(session, 1)) == 1
    await ctx.history.replace(session, [])
    assert await ctx.history.read(session, 5) == []
    await ctx.schedule.add(timer := Timer("tea", bot.clock.now() + 60, sid=session.sid))
    assert ctx.schedule.timers(session) == [timer]


@pytest.mark.parametrize(
    "turn",
    [
        {"role": "user", "content": "not in a list"},
        ["just text"],
        [{"content": "no role"}],
        [{"role": "assistant", "content": "", "tool_calls": [{"name": "roll"}]}],
    ],
)
async def test_what_is_no_turn_is_kept_out_of_the_history(bot, ctx, turn):
    chat = bot.private()
    await chat.ask("one")
    for change in (ctx.history.append(chat.sid, turn), ctx.history.replace(chat.sid, [turn])):
        with pytest.raises(ValueError, match=r"(?i)message|tool call"):
            await change
    assert await chat.ask("two") == "re: two"
    assert "re: one" in bot.model.last.text


async def test_the_history_takes_message_objects_and_keeps_a_plugins_own_keys(bot, ctx):
    answer = {"role": "assistant", "content": "Noted.", "mood": "calm"}
    await ctx.history.append("test:dm:alice", [OpenAIMessage(role="user", content="Hello"), answer])
    assert await ctx.history.read("test:dm:alice", 1) == [[{"role": "user", "content": "Hello"}, answer]]


async def test_nothing_is_sent_to_a_chat_whose_id_is_malformed(bot, ctx):
    with pytest.raises(ValueError, match="not a chat id"):
        await ctx.chats.send(Session("test", "private", "alice"), MessageChain.of("Hello"))
    assert not bot.platform.sent


async def test_simultaneous_updates_all_count(ctx):
    await asyncio.gather(*(ctx.store.update("ada", lambda count: count + 1, default=0) for _ in range(20)))
    assert await ctx.store.get("ada") == 20
