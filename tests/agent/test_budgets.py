"""The scripted model reports 100 tokens in and 10 out for each call."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from core.llm import LLMResponse
from tests.database import query

SPENT = "Today's budget is spent, so I cannot answer until tomorrow."
ASKER = """
from core.llm import ProviderAPIError
from core.plugin import BasePlugin, register

class Asker(BasePlugin):
    @register.command
    async def poem(self, event):
        try:
            return await self.ctx.models.role().ask("a poem")
        except ProviderAPIError as error:
            return error.kind

    @register.command
    async def nudge(self, event, sid: str):
        await self.ctx.publish_notice(sid, "the build is red")
"""


@pytest.fixture(autouse=True)
async def morning(bot):
    await bot.configure('[bot]\ntimezone = "Asia/Shanghai"')
    bot.clock.set(datetime(datetime.now().year + 1, 6, 1, 9, tzinfo=ZoneInfo("Asia/Shanghai")).timestamp())


async def test_usage_is_priced_and_a_user_sees_only_their_own(bot):
    await bot.configure("[providers.scripted]\ninput_price = 2\noutput_price = 10\ncached_price = 1")
    bot.model.will(LLMResponse("hello", input_tokens=10_000, output_tokens=1000, cached_tokens=4000))
    await bot.group().ask("hi")
    await bot.group().ask("hi", user="bob")
    await bot.private("carol").ask("hi")
    assert (await bot.group().ask("/usage")).splitlines() == [
        "Today",
        "You: 11,000 tokens, calls 1, 40% of the input cached, cost 0.0260",
        "This chat: 11,110 tokens, calls 2, 40% of the input cached, cost 0.0263",
    ]
    assert "carol" not in await bot.group().ask("/usage", user="admin")
    report = await bot.private("admin").ask("/usage")
    assert "Model scripted:model: 11,220 tokens, calls 3, 39% of the input cached, cost 0.0266" in report
    assert "User test:carol: 110 tokens" in report


@pytest.mark.parametrize(("setting", "cost"), [("", "0.0240"), ("cache_write_price = 4", "0.0360")])
async def test_writing_to_a_cache_is_priced(bot, setting, cost):
    await bot.configure(f"[providers.scripted]\ninput_price = 2\n{setting}")
    bot.model.will(LLMResponse("hello", input_tokens=10_000, cache_write_tokens=8000))
    await bot.private().ask("hi")
    assert (await bot.private().ask("/usage")).endswith(f"cost {cost}")


async def test_a_users_cap_outlasts_a_restart_and_lifts_at_the_bots_midnight(bot):
    await bot.configure("[roles.everyone]\ndaily_tokens = 100")
    chat = bot.private()
    assert await chat.ask("one") == "re: one"
    await bot.restart()
    assert [await chat.ask("two"), await bot.group().ask("two")] == [SPENT, SPENT]
    assert len(bot.model.requests) == 1
    assert "You: 110 / 100 tokens" in await chat.ask("/usage")
    assert await bot.private("bob").ask("hi") == "re: hi"
    bot.clock.advance(14 * 3600)
    assert await chat.ask("three") == SPENT
    bot.clock.advance(3600)
    assert await chat.ask("four") == "re: four"
    assert "You: 220 tokens" in await chat.ask("/usage 7")


@pytest.mark.parametrize("user", ["admin", "bob"])
async def test_admins_and_a_role_with_more_pass_the_cap_of_everyone(bot, user):
    await bot.configure(
        '[roles.everyone]\ndaily_tokens = 1\n[roles.vip]\nusers = "test:bob"\ndaily_tokens = 0'
    )
    assert [await bot.private(user).ask("hi") for _ in range(2)] == ["re: hi"] * 2


async def test_a_chats_cap_covers_its_threads_and_the_admins_hear_of_it(bot):
    await bot.configure('[chats."test:gm:club"]\ndaily_tokens = 100')
    await bot.group().ask("hi")
    assert await bot.group("club/thread").ask("hi", user="bob") == SPENT
    assert (await bot.private("admin").next()).text == "Today's budget is spent: chat test:gm:club."
    assert (await bot.group("other").ask("hi")).startswith("re: ")


async def test_a_plugins_own_calls_are_counted_and_capped(bot):
    await bot.configure("[budget]\ndaily_cost = 0.0001\n[providers.scripted]\ninput_price = 2")
    await bot.install("asker", ASKER)
    assert [await bot.private().ask("/poem") for _ in range(2)] == ["re: a poem", "budget"]
    report = await bot.private("admin").ask("/usage")
    assert "Plugin asker: 110 tokens" in report
    assert "User test:alice: 110 tokens" in report


async def test_a_model_past_its_cap_gives_way_to_the_next(bot):
    await bot.configure("""
        [models]
        default = ["scripted:dear", "scripted:cheap"]
        [providers.scripted.models.dear]
        daily_tokens = 100
    """)
    for _ in range(2):
        await bot.private().ask("hi")
    assert [request.model for request in bot.model.requests] == ["dear", "cheap"]


async def test_a_cap_on_cost_without_any_price_is_refused(bot):
    await bot.configure("[budget]\ndaily_cost = 1")
    assert "no model has a price" in bot.log


async def test_under_a_cap_what_was_spent_is_saved_with_the_answer(bot):
    await bot.configure("[budget]\ndaily_tokens = 1000")
    await bot.private().ask("hi")
    assert query(bot.home, "SELECT input_tokens FROM usage WHERE kind = 'total'") == [100]


MONTH_SPENT = "This month's budget is spent, so I cannot answer until next month."


async def test_a_monthly_cap_outlasts_midnights_and_restarts_and_lifts_on_the_first(bot):
    await bot.configure("[chat]\nmonthly_tokens = 200")
    chat, admin = bot.private(), bot.private("admin")
    assert await chat.ask("one") == "re: one"
    bot.clock.advance(10 * 86400)
    assert await chat.ask("two") == "re: two"
    await bot.restart()
    bot.clock.advance(86400)
    assert await chat.ask("three") == MONTH_SPENT
    assert (await admin.next()).text == "This month's budget is spent: chat test:dm:alice."
    assert (await chat.ask("/usage")).endswith("\n\nThis month\nThis chat: 220 / 200 tokens, calls 2")
    assert (await chat.ask("/usage month")).startswith("This month\nYou: 220 tokens")
    bot.clock.advance(18 * 86400 + 14 * 3600)
    assert await chat.ask("four") == MONTH_SPENT
    assert await admin.replies() == []
    bot.clock.advance(3600)
    assert await chat.ask("five") == "re: five"


@pytest.mark.parametrize("table", ["budget", "providers.scripted", "chat", "roles.everyone"])
async def test_with_both_caps_spent_the_user_is_not_promised_tomorrow(bot, table):
    await bot.configure("[bot]\nadmins = []\n[budget]\ndaily_tokens = 100")
    await bot.configure(f"[{table}]\nmonthly_tokens = 100")
    await bot.private().ask("hi")
    assert await bot.private().ask("hi") == MONTH_SPENT


async def test_notices_are_charged_to_no_user(bot):
    await bot.configure("[roles.everyone]\ndaily_tokens = 100")
    await bot.install("asker", ASKER)
    for name in ("one", "two", "three"):
        await bot.private("admin").ask(f"/nudge {bot.group(name).sid}")
        assert "the build is red" in (await bot.group(name).next()).text


async def test_a_clock_that_was_ahead_does_not_keep_a_budget_spent(bot):
    await bot.configure("[bot]\nadmins = []\n[budget]\ndaily_tokens = 100")
    bot.clock.advance(400 * 86400)
    await bot.private().ask("one")
    bot.clock.advance(-400 * 86400)
    assert await bot.private().ask("two") == "re: two"
