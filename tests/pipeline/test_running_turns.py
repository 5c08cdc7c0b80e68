"""What happens to a turn when its messages change, or it is ended, while it runs."""

import asyncio

import pytest

from core.chat import Reply
from core.llm import ProviderAPIError
from core.store.turns import Turns

HOLDING = """
import asyncio
from core.plugin import BasePlugin, on

class Holding(BasePlugin):
    async def initialize(self):
        self.reached, self.release = asyncio.Event(), asyncio.Event()

    @on.{hook}()
    async def hold(self, event, *more):
        self.reached.set()
        await self.release.wait()
"""


@pytest.fixture(params=["im_batch_message", "llm_request", "llm_response", "step_result"])
async def holding(bot, request):
    bot.model.default = "Fine."
    await bot.install("holding", HOLDING.format(hook=request.param))
    return bot.plugin("holding")


async def history_after(chat, holding):
    """The first turn's input, once the reports that were sent so far are handled and the turn has ended."""
    await chat.say("/id")
    while not (await chat.next()).text.count(chat.sid):
        pass
    holding.release.set()
    await chat.replies()
    return (await holding.ctx.history.read(chat.sid, 10))[-1][0]["content"]


async def test_a_question_that_is_deleted_meanwhile_stays_out_of_the_history(bot, holding):
    chat = bot.private()
    question = await chat.say("my pin is 1234")
    await holding.reached.wait()
    await chat.delete(question)
    assert await history_after(chat, holding) == "[This message was deleted.]"


async def test_the_history_has_the_last_edit_of_a_question(bot, holding):
    chat = bot.private()
    question = await chat.say("see you")
    await holding.reached.wait()
    await chat.edit(question, "see you on Munday")
    await chat.edit(question, "see you on Monday")
    assert await history_after(chat, holding) == "see you on Monday"


async def test_a_quotation_of_what_is_deleted_meanwhile_is_emptied(bot, holding):
    chat = bot.private()
    quoted = (await holding.ctx.send(chat.sid, "Hello")).message_id
    await chat.say(Reply(quoted, "my pin is 1234"), "really?")
    await holding.reached.wait()
    await chat.delete(quoted)
    assert (await history_after(chat, holding)).endswith(f"[Reply ID: {quoted}]really?")


async def test_a_turn_that_is_stopped_as_it_resumes_is_not_left_running(bot, monkeypatch):
    chat, resuming, get = bot.private(), asyncio.Event(), Turns.get

    async def slow_at_first(turns, turn_id):
        if not resuming.is_set():
            resuming.set()
            await asyncio.Future()
        return await get(turns, turn_id)

    monkeypatch.setattr(Turns, "get", slow_at_first)
    bot.model.will(ProviderAPIError("It is down."))
    await chat.say("hello")
    await chat.next()
    bot.clock.advance(60)
    await resuming.wait()
    await chat.ask("/stop")
    assert [turn.outcome for turn in await bot.app.host.store.browser.turns()] == ["stopped"]
