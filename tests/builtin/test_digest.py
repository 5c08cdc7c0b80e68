import re
from datetime import UTC, datetime

import pytest

from core.llm import ProviderAPIError


@pytest.fixture(autouse=True)
async def morning(bot):
    await bot.configure('[bot]\ntimezone = "UTC"')
    bot.clock.set(datetime(datetime.now().year + 1, 6, 1, 9, tzinfo=UTC).timestamp())


def topics(request):
    return " ".join(re.findall(r"T\d+", request.messages[-1]["content"]))


async def test_it_covers_this_chats_last_day_without_commands_or_earlier_digests(bot):
    chat = bot.group()
    assert await chat.ask("/digest") == "Nobody has said anything in that time."
    await chat.say("stale")
    bot.clock.advance(25 * 3600)
    await chat.say("Lunch is\nat noon.", user="bob")
    await bot.group("other").say("secret")
    bot.model.will("First.", "Second.")
    assert await chat.ask("/digest") == "Digest of 1 messages:\nFirst."
    assert "Try again in a few minutes" in await chat.ask("/digest")
    await chat.ask("/digest", user="admin")
    assert re.fullmatch(r"\w+ 10:00 bob: Lunch is at noon\.", bot.model.last.messages[-1]["content"])
    await chat.ask("/digest 2d", user="admin")
    assert "stale" in bot.model.last.text
    assert await chat.ask("/digest 8d") == "A digest covers seven days at most."
    assert "This chat: 330 tokens" in await chat.ask("/usage")


@pytest.mark.parametrize("refusals", [0, 1])
async def test_a_long_day_is_read_whole_in_parts_that_fit(bot, refusals):
    await bot.configure("[providers.scripted]\ncontext_size = 4000")
    chat = bot.group()
    for number in range(120):
        await chat.say(f"T{number} {'很长的话' * 25}")
    bot.model.will(*[ProviderAPIError("too long", "too_long")] * refusals, *[topics] * 50)
    assert (await chat.ask("/digest")).split("\n")[1].split() == [f"T{number}" for number in range(120)]
    assert max(len(request.messages[-1]["content"].encode()) for request in bot.model.requests) <= 6000


async def test_it_says_when_it_leaves_messages_out(bot):
    await bot.configure("[plugins.digest.settings]\nmax_messages = 2")
    for number in range(3):
        await bot.group().say(f"T{number}")
    bot.model.will(topics)
    assert await bot.group().ask("/digest") == (
        "Digest of the latest 2 messages. Earlier ones are left out:\nT1 T2"
    )


async def test_a_daily_one_outlasts_restarts_and_failures_and_is_charged_to_its_chat(bot):
    await bot.configure("[chat]\nmonthly_tokens = 100")
    chat, admin = bot.group(), bot.private("admin")
    await chat.ask("/digest at 21:00")
    assert await chat.ask("/digest at 25:00", user="admin") == "Give a time of day, such as 21:00."
    assert not bot.plugin("digest").ctx.schedule.timers()
    assert "every day at 21:00" in await chat.ask("/digest at ２１：００", user="admin")
    await chat.say("T1")
    await bot.restart()
    bot.model.will(topics)
    bot.clock.advance(12 * 3600 + 1)
    assert (await chat.next()).text.endswith("\nT1")
    assert "This chat: 110 tokens" in await chat.ask("/usage")
    await chat.say("T2")
    bot.clock.advance(24 * 3600)
    assert "budget is spent: chat test:gm:club" in (await admin.next()).text
    assert "The daily digest of test:gm:club failed. The budget" in (await admin.next()).text
    await bot.configure("[chat]\nmonthly_tokens = 0")
    await chat.say("T3")
    bot.model.will(topics)
    bot.clock.advance(24 * 3600)
    assert (await chat.next()).text.endswith("\nT3")
    await chat.ask("/digest off", user="admin")
    assert not bot.plugin("digest").ctx.schedule.timers()


async def test_a_time_is_read_as_people_write_it_and_confirmed_with_its_zone(bot):
    await bot.configure('[bot]\ntimezone = "Asia/Tokyo"')
    for typed, meant in {"9pm": "21:00", "9:30 PM": "21:30", "12am": "00:00", "8.15": "08:15"}.items():
        assert f"at {meant} JST" in await bot.private().ask(f"/digest at {typed}")


async def test_a_time_of_day_is_no_period_and_the_refusal_shows_the_daily_command(bot):
    await bot.group().say("T1")
    said = await bot.group().ask("/digest 21:00", user="admin")
    assert said == "Give a length of time, such as 3h. For a digest every day, use /digest at 21:00."
    assert not bot.model.requests
