"""A message that was accepted while the model is away is answered when it is back."""

import asyncio
import time

import pytest

from core.llm import ProviderAPIError
from core.testing import call
from tests.chatting import texts
from tests.database import query, saved

AWAY = "Sorry, I cannot get an answer from my language model right now. I will reply when it is back."


@pytest.fixture
async def come_back(bot):
    await bot.configure("[bot]\nadmins = []")
    echo, bot.model.default = bot.model.default, ProviderAPIError("HTTP 503", status=503)

    def come_back(answer=echo):
        bot.model.default = answer
        bot.clock.advance(30)

    return come_back


async def retry(bot):
    asked = len(bot.model.requests)
    bot.clock.advance(30)
    await bot.until(lambda: len(bot.model.requests) > asked)
    await saved(bot)


@pytest.mark.both_databases
@pytest.mark.slow
async def test_the_user_is_told_once_and_answered_in_order_through_restarts(bot, come_back):
    chat = bot.private()
    assert await chat.ask("first") == AWAY
    for _ in range(3):
        await retry(bot)
        await bot.restart()
        await bot.settle()
    assert await chat.ask("second") == ""
    come_back()
    assert [(await chat.next()).text for _ in range(2)] == ["re: first", "re: second"]
    assert texts(bot, chat) == [AWAY, "re: first", "re: second"]


async def test_waiting_does_not_count_as_a_crash(bot, come_back):
    await bot.private().ask("first")
    await retry(bot)
    assert query(bot.home, "SELECT state || attempts FROM inbox") == ["deferred0"]


async def test_a_crash_between_the_retries_of_one_call_does_not_count(bot, come_back):
    await bot.configure("[providers.scripted]\nretries = 5\n[limits]\nshutdown_timeout = 0")
    await bot.private().say("first")
    await bot.until(lambda: query(bot.home, "SELECT state || attempts FROM inbox") == ["flush0"])


async def test_each_member_who_asks_meanwhile_is_told(bot, come_back):
    club = bot.group()
    assert [await club.ask("one", user="alice"), await club.ask("two", user="bob")] == [AWAY, AWAY]
    assert await club.ask("three", user="bob") == ""


async def test_it_gives_up_at_max_age_and_says_so(bot, come_back):
    await bot.private().ask("first")
    bot.clock.advance(3601)
    assert "gave up" in (await bot.private().next()).text
    come_back()
    assert await bot.private().ask("second") == "re: second"


@pytest.mark.both_databases
async def test_a_tool_that_has_run_is_not_run_again(bot, come_back):
    bot.model.will(call("remember", fact="likes tea"))
    assert await bot.private().ask("note that") == AWAY
    come_back(lambda request: f"{len(request.results)} result")
    assert (await bot.private().next()).text == "1 result"
    assert len(await bot.plugin("commands").ctx.audit.read()) == 1


async def test_stop_ends_the_wait(bot, come_back):
    await bot.private().ask("first")
    assert await bot.private().ask("/stop") == "Stopped."
    come_back()
    assert await bot.private().ask("second") == "re: second"


async def test_the_talk_around_a_withdrawn_question_gets_no_answer(bot, come_back):
    await (club := bot.group()).say("chatter", user="bob")
    await club.ask("first")
    await club.ask("/stop")
    come_back()
    assert (await club.ask("second")).endswith("second")


async def test_a_scheduled_prompt_waits_too(bot, come_back):
    bot.model.will(call("remind", text="check the oven", minutes=5, run=True), "Set.")
    await bot.private().ask("later")
    bot.clock.advance(301)
    assert (await bot.private().next()).text == AWAY
    come_back()
    assert "check the oven" in (await bot.private().next()).text


async def test_a_caller_that_waits_gets_an_error_at_once(bot, come_back):
    type(bot.platform.adapters["test"]).has_waiting_callers = True
    assert "please try again later" in await bot.private().ask("first")
    await saved(bot)
    assert query(bot.home, "SELECT state FROM inbox") == ["closed"]


async def test_the_model_is_not_stampeded_when_it_is_back(bot, come_back):
    chats, waiting = [bot.private(f"user{number}") for number in range(12)], []

    async def held(request):
        waiting.append(release := asyncio.Event())
        await release.wait()
        return "back"

    for chat in chats:
        await chat.ask("hello")
    await bot.stop()
    come_back(held)
    await bot.start()
    for admitted in (1, 3, 7, 12):  # Each success lets two more in.
        await bot.until(lambda admitted=admitted: len(waiting) >= admitted)
        await bot.private("bystander").ask("/id")
        assert len(waiting) == admitted
        for release in waiting:
            release.set()
    assert [(await chat.next()).text for chat in chats] == ["back"] * 12


@pytest.mark.slow
async def test_a_model_that_fails_at_once_is_not_asked_without_a_break(bot, come_back):
    for number in range(20):
        await bot.private(f"user{number}").ask("hello")
    await bot.stop()
    asked, began = len(bot.model.requests), time.monotonic()
    await bot.start()
    await bot.until(lambda: len(bot.model.requests) >= asked + 3)
    assert len(bot.model.requests) - asked <= 2 + (time.monotonic() - began) * 2
