"""A plugin changes or refuses a tool call, or ends the turn with its result."""

from core.testing import call

PLUGIN = """
from core.llm import ToolResult
from core.plugin import BasePlugin, on, register

class Shop(BasePlugin):
    bought = []

    @register.tool
    async def buy(self, item: str) -> str:
        self.bought.append(item)
        return f"bought {item}"

    @register.tool
    async def receipt(self, event) -> ToolResult:
        await event.reply("Your receipt.")
        return ToolResult("sent", ends_turn=True)

    @on.tool_call
    async def review(self, event, call):
        if call.arguments.get("item") == "yacht":
            call.refusal = "too dear"
        elif call.arguments.get("item") == "bomb":
            event.stop()
        elif call.name == "buy":
            call.arguments["item"] += "s"
"""


async def test_a_hook_changes_refuses_or_stops_a_call(bot):
    await bot.install("shop", PLUGIN)
    for item, answer in [
        ("egg", "re: bought eggs"),
        ("yacht", "re: Error: buy was not run: too dear"),
        ("bomb", ""),
    ]:
        bot.model.will(call("buy", item=item))
        assert await bot.private().ask("shop") == answer
    assert bot.plugin("shop").bought == ["eggs"]


async def test_a_tool_ends_the_turn_and_stays_in_the_history(bot):
    await bot.install("shop", PLUGIN)
    bot.model.will(call("receipt"))
    assert await bot.private().ask("receipt?") == "Your receipt."
    assert len(bot.model.requests) == 1
    assert await bot.private().ask("thanks") == "re: thanks"
    assert [m["content"] for m in bot.model.last.messages if m["role"] == "tool"] == ["sent"]
