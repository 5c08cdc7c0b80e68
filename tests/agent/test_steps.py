"""A turn takes a bounded number of steps and tool calls."""

from core.testing import call
from tests.chatting import together


async def test_a_call_that_keeps_failing_does_not_take_all_the_steps(bot):
    bot.model.default = lambda request: "I give up." if request.tool_choice == "none" else call("missing")
    assert await bot.private().ask("go") == "I give up."
    assert len(bot.model.requests) == 4


async def test_an_answer_with_hundreds_of_tool_calls_runs_none(bot):
    bot.model.default = together(*(call("remember", fact="x") for _ in range(251)))
    assert "Sorry" in await bot.private().ask("hello")
    assert len(bot.model.requests) == 1
    assert "251 tool calls at once" in bot.log


async def test_a_failing_call_is_the_same_however_it_is_spaced(bot):
    bot.model.default = lambda _: call("missing", '{"a":' + " " * len(bot.model.requests) + "1}")
    assert "3 rounds" in await bot.private().ask("go")
