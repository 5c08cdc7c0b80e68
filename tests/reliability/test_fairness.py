"""One member of a group never costs another an answer."""

import asyncio

import pytest

from core.llm import ProviderAPIError
from tests.chatting import hold_model, texts
from tests.database import query, saved


@pytest.mark.parametrize(("user", "left"), [("admin", 1), ("alice", 1), ("bob", 30)])
async def test_stop_withdraws_unsent_answers_although_the_queue_is_full(bot, user, left):
    await bot.configure("[limits]\nqueue_per_chat = 20")
    bot.platform.set_online(False)
    bot.model.will("<msg>ha</msg>" * 30)
    await (club := bot.group()).ask("go")
    await club.ask("/stop", user=user)
    await bot.restart()
    bot.platform.set_online(True)
    await bot.settle()
    assert texts(bot, club).count("ha") == left  # One was already on its way.


async def test_a_bystanders_stop_spares_the_question_of_another(bot):
    release, club = hold_model(bot), bot.group()
    await club.say("question", mention=True)
    await bot.until(lambda: bot.model.requests)
    await club.say("/stop", user="bob")
    assert (await club.next()).text == "There is nothing to stop."
    release.set()
    assert (await club.next()).text.endswith("question")


async def test_a_bystanders_erasure_spares_the_question_and_leaves_none_of_their_words(bot):
    release, club = hold_model(bot), bot.group()
    await club.say("my quokka", user="bob")
    await club.say("question", mention=True)
    await bot.until(lambda: bot.model.requests)
    await bot.private("bob").ask("/forget me")
    release.set()
    assert (await club.next()).text.endswith("question")
    await saved(bot)
    assert "quokka" not in str(query(bot.home, "SELECT messages FROM turns"))


def refuse_above(size):
    def answer(request):
        return ProviderAPIError("too long", "too_long") if len(request.text) > size else request.question[-9:]

    return answer


async def test_long_talk_gives_way_to_a_short_question(bot):
    bot.model.default, club = refuse_above(5000), bot.group()
    for number in range(12):
        await club.say("长" * 3000, user=f"user{number}")
    assert await club.ask("a question") == "question"


async def test_one_members_long_question_does_not_fail_anothers(bot):
    release, club = hold_model(bot), bot.group()
    await club.say("first", mention=True)
    await bot.until(lambda: bot.model.requests)
    bot.model.default = refuse_above(5000)
    await club.say("x" * 9000, user="bob", mention=True)
    await club.say("a question", user="carol", mention=True)
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 2)
    release.set()
    _, too_long, answer = await club.replies()
    assert ("too long" in too_long.text, answer.text) == (True, "question")


@pytest.mark.parametrize("mention", [False, True])
async def test_a_burst_does_not_shut_out_another_members_mention(bot, mention):
    await bot.configure("[limits]\nqueue_per_chat = 10")
    club = bot.group()
    burst = [club.say("spam", user="bob", mention=mention) for _ in range(50)]
    await asyncio.gather(*burst, club.say("my question", user="carol", mention=True))
    await club.replies()
    assert any("my question" in request.text for request in bot.model.requests)


async def test_refused_talk_does_not_use_up_the_notice_that_a_mention_is_owed(bot):
    await bot.group().say("x" * 100_001)
    assert "longer than my limit" in await bot.group().ask("x" * 100_001)
