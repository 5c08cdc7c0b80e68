"""A history of nothing but text is not decoded on its way to the model, and the request is the same."""

import pytest

from tests.provider.stand_in import refusal, says

LOOKER = """
from core.plugin import BasePlugin, on

class Looker(BasePlugin):
    @on.llm_request()
    async def look(self, event, request):
        {}
"""
AWKWARD = ['a "quote", a \\ and ]', "换行\nand 🐦", "[]"]


@pytest.fixture
async def model(bot, server):
    await bot.configure(f'[models]\ndefault = "main:m"\n[providers.main]\nbase_url = "{server.url}"')
    return server


async def test_the_request_is_the_same_whether_or_not_a_plugin_reads_the_history(bot, model):
    for text in AWKWARD:
        await bot.private().ask(text)
    unread = model.body
    await bot.private().ask("/reset")
    await bot.install("looker", LOOKER.format("request.messages"))
    for text in AWKWARD:
        await bot.private().ask(text)
    assert model.body == unread
    assert [m["content"] for m in unread["messages"][1:-1]] == [AWKWARD[0], "fine", AWKWARD[1], "fine"]


async def test_a_plugin_that_edits_the_history_changes_one_request_and_not_the_store(bot, model):
    await bot.private().ask("one")
    await bot.install("looker", LOOKER.format('request.messages[0].content += "!"'))
    for _ in range(2):
        await bot.private().ask("again")
        assert model.body["messages"][1] == {"role": "user", "content": "one!"}


async def test_half_an_emoji_in_a_prompt_does_not_cost_the_history(bot, model):
    await bot.private().ask("one")
    await bot.install("looker", LOOKER.format(r'request.tool_set.tools[0].description = "\ud83d"'))
    assert await bot.private().ask("two") == "fine"
    assert [m["content"] for m in model.body["messages"][1:-1]] == ["one", "fine"]


async def test_a_model_that_needs_another_form_gets_the_history_in_it(bot, model):
    await bot.private().ask("one")
    model.script(refusal(400, "reasoning_content is missing in an assistant message"), says("two"))
    assert await bot.private().ask("two") == "two"
    assert model.body["messages"][2] == {"role": "assistant", "content": "fine", "reasoning_content": " "}
