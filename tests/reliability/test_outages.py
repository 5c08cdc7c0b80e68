"""A platform that is away or says no, and a bot that was away for long."""

import asyncio

import pytest

from core.adapter import RefusedError, UnavailableError
from core.platforms import connection
from core.store.records import LAST_ATTEMPT
from core.testing import call
from tests.chatting import hold_model, texts
from tests.database import query, saved

TOOL = """
    from core.plugin import BasePlugin, register

    class Shop(BasePlugin):
        @register.tool
        async def pay(self, event) -> str:
            "Pay."
            return "paid"
"""


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.both_databases
async def test_answers_wait_out_an_outage_in_order(bot, restarts):
    bot.platform.set_online(False)
    for text in "123":
        assert await bot.private().ask(text) == ""
    if restarts:
        await bot.restart()
    bot.platform.set_online(True)
    await saved(bot)
    assert texts(bot, bot.private()) == ["re: 1", "re: 2", "re: 3"]
    assert query(bot.home, "SELECT id FROM outbox") == []


@pytest.mark.parametrize("error", [RefusedError("banned"), ValueError("a bug in the adapter")])
@pytest.mark.both_databases
async def test_a_message_that_can_never_be_sent_does_not_block_its_chat(bot, error):
    def refuse(message):
        if "bad" in message.chain.render():
            raise error

    bot.platform.before_send = refuse
    await bot.private().ask("bad")
    assert await bot.private().ask("good") == "re: good"
    assert str(error) in bot.log
    assert query(bot.home, "SELECT id FROM outbox") == []


async def test_a_send_that_fails_for_a_while_is_tried_until_it_goes_under_one_key(bot):
    keys = []

    def fail(message):
        keys.append(message.key)
        if len(keys) < 12:
            raise UnavailableError("502")

    bot.platform.before_send = fail
    assert await bot.private().ask("hello") == "re: hello"
    assert len(set(keys)) == 1


async def test_a_group_that_has_muted_the_bot_starts_no_turn(bot):
    bot.platform.muted.add(bot.group().sid)
    assert await bot.group().ask("anyone?") == ""
    assert bot.model.requests == []
    bot.platform.muted.clear()
    assert (await bot.group().ask("and now?")).endswith("and now?")


@pytest.mark.parametrize(("max_age", "answers"), [(3600, []), (0, ["re: paid"])])
async def test_what_has_grown_too_old_while_the_bot_was_down_is_not_answered(bot, max_age, answers):
    await bot.configure(f"[chat]\nmax_age = {max_age}\n[limits]\nshutdown_timeout = 0")
    await bot.install("shop", TOOL)
    bot.model.will(call("pay"))
    hold_model(bot)
    await bot.private().say("pay")
    await bot.until(lambda: len(bot.model.requests) == 2)
    await bot.stop()
    bot.clock.advance(3601)
    await bot.start()
    await saved(bot)

    assert texts(bot, bot.private()) == answers
    assert [turn.outcome for turn in await bot.app.host.store.browser.turns()] == [
        "answered" if answers else "abandoned"
    ]


@pytest.mark.both_databases
async def test_orderly_stops_never_set_a_message_aside(bot):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    for _ in range(4):
        hold_model(bot)
    await bot.private().say("patient")
    for asked in range(1, 5):
        await bot.until(lambda asked=asked: len(bot.model.requests) == asked)
        await bot.restart()
    assert (await bot.private().next()).text == "re: patient"


@pytest.mark.both_databases
async def test_a_message_that_a_plugin_moved_is_still_moved_after_a_restart(bot):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    code = """
        from core.chat import Session
        from core.plugin import BasePlugin, on

        class Mover(BasePlugin):
            @on.im_message()
            async def move(self, event):
                event.session = Session("test", "dm", "desk")
    """
    await bot.install("mover", code)
    hold_model(bot)
    await bot.private().say("help")
    await bot.until(lambda: bot.model.requests)
    await bot.restart()
    await bot.settle()
    assert [(sent.sid, sent.text) for sent in bot.platform.sent] == [("test:dm:desk", "re: help")]


async def test_a_last_attempt_waits_for_a_younger_suspect_and_skips_the_debounce(bot):
    await bot.configure(
        "[chat]\ndebounce = 3600\n[limits]\nshutdown_timeout = 0\n[chats.'test:dm:young']\ndebounce = 0"
    )
    hold_model(bot)
    await bot.private("young").say("young")
    await bot.until(lambda: bot.model.requests)
    bot.app.host.lifecycle.is_closing = True
    await bot.private("old").say("old")
    await bot.stop()
    query(bot.home, "UPDATE inbox SET attempts = iif(sid = 'test:dm:old', 2, 1)")
    bot.model.will(lambda _: str(query(bot.home, "SELECT attempts FROM inbox WHERE sid = 'test:dm:old'")))

    await bot.start()

    assert (await bot.private("old").next()).text == "re: old"
    assert texts(bot, bot.private("young")) == ["[2]"]


async def test_a_last_attempt_goes_without_the_talk_that_may_have_caused_the_crashes(bot):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    hold_model(bot)
    await bot.group().say("deadly talk")
    await bot.group().say("a question", mention=True)
    await bot.until(lambda: bot.model.requests)
    await bot.group().say("later talk")
    await bot.until(lambda: bot.app.host.chats.buffered(bot.group().sid))
    await bot.stop()
    query(bot.home, "UPDATE inbox SET attempts = 2")

    await bot.start()

    assert (await bot.group().next()).text.endswith("a question")
    await bot.group().ask("another")
    assert "deadly talk" not in bot.model.last.text
    assert "later talk" in bot.model.last.text


@pytest.mark.parametrize(("users", "crashes", "at_once"), [("ab", 2, 2), ("ab", 3, 1), ("a", 2, 1)])
async def test_chats_that_only_waited_for_the_model_together_share_a_third_attempt(
    bot, users, crashes, at_once
):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    bot.model.default = lambda _: asyncio.Event().wait()
    for user in users:
        await bot.private(user).say("hello")
    await bot.until(lambda: len(bot.model.requests) == len(users))
    await bot.stop()
    query(bot.home, "UPDATE inbox SET attempts = ?", crashes)

    await bot.start()
    await bot.until(lambda: len(bot.model.requests) == len(users) + at_once)

    on_last_attempt = query(bot.home, "SELECT id FROM inbox WHERE attempts = ?", LAST_ATTEMPT)
    assert len(on_last_attempt) == (at_once == 1)


async def test_a_refused_part_is_told_to_the_chat_and_the_admin(bot):
    def refuse(message):
        if message.chain.plain_text == "huge":
            raise RefusedError("The file is over 10 MB.")

    bot.platform.before_send = refuse
    bot.model.will("<msg>huge</msg><msg>small</msg>")
    assert (
        await bot.private().ask("go")
        == "small\nSorry, part of my message could not be sent. The file is over 10 MB."
    )
    assert "test:dm:alice was not delivered" in (await bot.private("admin").next()).text
