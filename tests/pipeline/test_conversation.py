import asyncio
import threading

import pytest

from core.chat import Notice, User
from core.llm import ProviderAPIError
from tests.chatting import hold_model


async def test_messages_within_the_debounce_make_one_turn(bot):
    await bot.configure("[chat]\ndebounce = 100")
    chat = bot.private()
    for word in ("one", "more", "thing"):
        await chat.say(word)
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 3)
    assert not bot.model.requests
    bot.clock.advance(101)
    await chat.replies()
    (request,) = bot.model.requests
    assert request.text.endswith("one\nmore\nthing")


@pytest.mark.parametrize("captioned", range(3))
async def test_an_album_makes_one_turn_even_without_a_debounce(bot, monkeypatch, captioned):
    monkeypatch.setattr("core.pipeline.batching.ALBUM_DEBOUNCE", 100)
    chat, chats = bot.group(), bot.app.host.chats
    for number in range(3):
        await chat.say(f"picture{number}", mention=number == captioned, extra={"album": "a"})
        await bot.until(lambda n=number: chats.queued()["turns"] + len(chats.buffered(chat.sid)) > n)
        bot.clock.advance(60)
    bot.clock.advance(41)
    assert len(await chat.replies()) == 1
    assert all(f"picture{number}" in bot.model.last.text for number in range(3))
    assert await chat.ask("and now, at once")


async def test_other_chats_go_on_while_a_long_answer_is_rendered(bot):
    began, release = threading.Event(), threading.Event()

    def split(chain):
        if len(chain.plain_text) > 5000:
            began.set()
            assert release.wait(30)
        return [chain]

    bot.app.host.platforms.running["test"].adapter.split = split
    await bot.private().say("long" * 2000)
    await asyncio.to_thread(began.wait, 30)
    assert await bot.private("bob").ask("hi") == "re: hi"
    release.set()
    assert (await bot.private().next()).text.endswith("long")


async def test_messages_during_a_turn_make_the_next_and_other_chats_do_not_wait(bot):
    release = hold_model(bot, "first")
    chat = bot.private()
    await chat.say("one")
    await bot.until(lambda: bot.model.requests)
    await chat.say("two")
    await chat.say("three")
    assert await bot.private("bob").ask("hi") == "re: hi"
    release.set()
    assert [sent.text for sent in await chat.replies()] == ["first", "re: three"]
    await chat.ask("four")
    assert [m["content"] for m in bot.model.last.messages[1:-1]] == [
        "one",
        "first",
        "two\nthree",
        "re: three",
    ]


async def test_a_batch_has_a_limit_and_the_rest_follows(bot):
    await bot.configure("[limits]\nbatch_messages = 2")
    await asyncio.gather(*(bot.private().say(str(number)) for number in range(5)))
    assert [sent.text for sent in await bot.private().replies()] == ["re: 1", "re: 3", "re: 4"]


async def test_a_group_is_answered_when_it_asks_with_its_recent_talk_as_context(bot):
    await bot.configure(
        '[chat]\ncontext_messages = 2\n[chats."test:gm:club"]\nwake_words = ["Roost", "小鸟"]'
    )
    club = bot.group()
    for text in ("long ago", "a rooster crowed", "lunch at noon"):
        await club.say(text, user="bob")
    assert await club.replies() == []
    await bot.restart()
    for text in ("roost, when is lunch?", "问问小鸟吧"):
        await club.say(text)
        assert len(await club.replies()) == 1
    asked = bot.model.requests[0].text
    assert "long ago" not in asked
    assert (
        "a rooster crowed\nbob (id bob, message 3): lunch at noon\nalice (id alice, message 4): roost"
        in asked
    )
    await bot.group("other").say("roost?")
    assert await bot.group("other").replies() == []


async def test_a_notice_is_context_and_no_question(bot):
    await bot.private().say(Notice("alice took a message back"), is_notice=True, is_mentioned=False)
    assert await bot.private().replies() == []


@pytest.mark.parametrize(
    ("lists", "answered"),
    [
        ("allow = []", {"admin"}),
        ('allow = ["alice"]', {"admin", "alice", "alice in club"}),
        ('allow = ["club"]', {"admin", "alice in club", "10001 in club"}),
        ("allow = [10001]", {"admin", "10001", "10001 in club"}),
        ('deny = ["alice"]', {"admin", "10001", "10001 in club"}),
        ('deny = ["club"]', {"admin", "alice", "10001"}),
    ],
)
async def test_allow_and_deny_lists(bot, lists, answered):
    await bot.configure(f"[adapters.test]\n{lists}")
    found = {user for user in ("admin", "alice", "10001") if await bot.private(user).ask("hi")}
    found |= {f"{user} in club" for user in ("alice", "10001") if await bot.group().ask("hi", user=user)}
    assert found == answered
    assert "to allow under [adapters.test]" in bot.log


async def test_the_bots_own_messages_other_bots_and_duplicates_are_not_answered(bot):
    club = bot.group()
    assert await club.ask("echo", user="bot") == ""
    assert await club.ask("beep", sender=User("robot", is_bot=True)) == ""
    assert await club.ask("hi", message_id="same")
    await bot.restart()
    assert await club.ask("hi", message_id="same") == ""
    assert await bot.private().ask("hi", message_id="same") == "re: hi"


async def test_a_message_past_the_limit_is_refused_in_words(bot):
    assert "limit of 100000 characters" in await bot.private().ask("x" * 100_001)
    assert await bot.private().ask("hi") == "re: hi"
    assert "xxx" not in bot.model.last.text


async def test_half_a_surrogate_pair_is_replaced_everywhere(bot):
    assert await bot.private().ask("a\ud83db", sender=User("alice", "\udc00")) == "re: a\ufffdb"
    await bot.restart()
    await bot.private().ask("again")
    assert bot.model.last.messages[1]["content"] == "a\ufffdb"


async def test_when_the_model_fails_the_user_gets_a_sentence_and_the_admin_the_cause(bot):
    await bot.configure('[providers.scripted]\napi_key = "sk-very-secret"')
    bot.model.will(ProviderAPIError("HTTP 500 for sk-very-secret"))
    assert (await bot.private().ask("hi")).startswith("Sorry, I cannot get an answer")
    assert "HTTP 500 for" in (await bot.private("admin").next()).text
    await bot.restart()
    assert "sk-very-secret" not in bot.log + "".join(sent.text for sent in bot.platform.sent)
    assert b"sk-very-secret" not in (bot.home / "data" / "roost.db").read_bytes()


async def test_a_clock_that_is_hours_off_is_pointed_out_once(bot):
    for _ in range(2):
        assert await bot.private().ask("hi", timestamp=int(bot.clock.now()) - 7200) == ""
    assert bot.log.count("check the clocks") == 1
