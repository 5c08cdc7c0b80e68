import asyncio
import gc

import pytest

from core.chat import User
from tests.chatting import hold_model, texts
from tests.database import saved

FULL = "Too many messages are waiting"


async def test_a_user_past_the_rate_limit_is_told_once_and_answered_later(bot):
    await bot.configure("[chat]\nuser_rate_limit = 2")
    alice = bot.private()
    assert [await alice.ask(text) for text in "12"] == ["re: 1", "re: 2"]
    await alice.say("3")
    assert "faster than I may answer" in (await alice.next()).text
    await alice.say("4")
    assert await bot.private("bob").ask("me too") == "re: me too"
    assert len(bot.model.requests) == 3

    bot.clock.advance(60)

    assert len(await alice.replies()) == 1
    assert bot.model.last.messages[-1]["content"].split()[-2:] == ["3", "4"]


async def test_a_full_chat_refuses_the_newest_and_keeps_what_it_took(bot):
    await bot.configure("[limits]\nqueue_per_chat = 5")
    alice, release = bot.private(), hold_model(bot)
    await alice.say("first")
    await bot.until(lambda: bot.model.requests)
    await asyncio.gather(*(alice.say(f"n{number}") for number in range(50)))

    assert FULL in (await alice.next()).text
    assert await bot.private("bob").ask("me too") == "re: me too"
    release.set()
    assert [sent.text for sent in await alice.replies()] == ["re: first", "re: n4"]
    assert bot.model.last.messages[-1]["content"].split()[-5:] == ["n0", "n1", "n2", "n3", "n4"]


async def test_all_chats_together_have_a_bound_which_stop_passes(bot):
    await bot.configure("[chat]\ndebounce = 3600\n[limits]\nqueue_total = 3")
    for user in ("ann", "bob", "cy"):
        await bot.private(user).say("waiting")
    assert FULL in await bot.private("dee").ask("one too many")
    await bot.private("ann").ask("/stop")
    await bot.configure("[chat]\ndebounce = 0")
    assert await bot.private("dee").ask("now?") == "re: now?"


@pytest.mark.parametrize(("text", "most"), [("hello", 11), ("/help", 21)])
async def test_answers_do_not_pile_up_behind_a_platform_that_takes_none(bot, text, most):
    await bot.configure("[limits]\nqueue_per_chat = 10")
    bot.platform.set_online(False)
    for _ in range(50):
        await bot.private().ask(text)
    bot.platform.set_online(True)
    await bot.settle()
    assert len(texts(bot, bot.private())) <= most
    assert FULL in texts(bot, bot.private())[-1]


@pytest.mark.parametrize(
    ("senders", "delay", "turns"),
    [
        ([User("other")], 0, 4),
        ([User("other")], 30, 13),
        ([User("one", is_bot=True), User("two", is_bot=True)], 30, 4),
        ([User("person")], 90, 20),
        ([User("ann"), User("bob")], 0, 20),
        ([User("admin")], 0, 20),
    ],
    ids=["unmarked bot", "slow unmarked bot", "two marked bots", "a person", "two people", "an admin"],
)
async def test_an_endless_exchange_is_ended_and_a_conversation_is_not(bot, senders, delay, turns):
    await bot.configure("[chat]\nuser_rate_limit = 100\nmax_exchanges = 4\nanswer_bots = true")
    for number in range(20):
        if not await bot.group().ask("and you?", sender=senders[number % len(senders)]):
            break
        bot.clock.advance(delay)
    assert len(bot.model.requests) == turns
    bot.clock.advance(61)
    assert (await bot.group().ask("later", sender=senders[0])).endswith("later")


@pytest.mark.slow
async def test_memory_stays_flat_under_a_flood(bot):
    async def flood():
        for _ in range(10):
            chats = [bot.private(), bot.group(), bot.private("stranger")]
            await asyncio.gather(*(chat.say("spam") for chat in chats for _ in range(100)))
        await bot.private("bob").ask("still there?")
        await bot.app.host.store.flush()
        bot.logs.clear()
        gc.collect()
        return len(gc.get_objects())

    await bot.configure('[limits]\nqueue_per_chat = 200\n[adapters.test]\ndeny = ["stranger"]')
    release = hold_model(bot)
    before, after = await flood(), await flood()

    assert after - before < 500
    assert texts(bot, bot.private("bob")) == ["re: still there?"] * 2
    release.set()
    await saved(bot)
    assert len(bot.app.host.chats.buffered(bot.group().sid)) == bot.app.host.config.chat.context_messages


async def test_a_clock_that_is_set_back_locks_nobody_out(bot):
    await bot.configure("[chat]\nuser_rate_limit = 1")
    await bot.private().ask("one")
    bot.clock.advance(70)
    bot.clock.advance(-3600)
    assert await bot.private().ask("two") == "re: two"
