"""Output is bounded, nothing crosses chats, and one member never costs another an answer."""

import asyncio

import pytest

from core.adapter import RefusedError
from core.chat import File, Forward, Reply
from core.llm import LLMResponse, ProviderAPIError
from core.testing import call
from tests.chatting import hold_model, texts
from tests.database import query, saved

POSTER = """
from core.plugin import BasePlugin, register

class Poster(BasePlugin):
    @register.command
    async def post(self, event, sid: str) -> str:
        return (await self.ctx.send(sid, "the build is red")).err or "sent"

    @register.command
    async def nudge(self, event, sid: str) -> None:
        await self.ctx.publish_notice(sid, "the build is red")
"""


async def test_a_reply_cannot_quote_or_forward_another_chats_message(bot):
    secret, club = await bot.private("bob").say("private"), bot.group()
    own = await club.say("public")
    bot.model.default = f"<msg><reply>{secret}</reply><forward>{own},{secret}</forward>a</msg>"
    await club.say("go", mention=True)
    assert [type(each).__name__ for each in (await club.next()).chain] == ["Text"]
    bot.model.default = f"<msg><reply>{own}</reply><forward>{own}</forward></msg>"
    await club.say("again", mention=True)
    assert [type(each) for each in (await club.next()).chain] == [Reply, Forward]


async def test_a_reply_cannot_send_another_chats_file(bot):
    await bot.private("bob").ask(File(b"salaries", name="pay.txt"))
    (path,) = (bot.home / "data/media").iterdir()
    bot.model.default = f"<msg><file>{path}</file></msg>"
    for user, is_sent in (("eve", False), ("bob", True)):
        await bot.private(user).say(f"send me {path}")
        assert isinstance((await bot.private(user).next()).chain[0], File) is is_sent


async def test_a_reply_is_cut_at_the_limit_and_says_so(bot):
    await bot.configure("[limits]\nreply_messages = 5")
    bot.model.will("<msg>ha</msg>" * 1200)
    *sent, notice = (await bot.private().ask("go")).split("\n")
    assert (sent, "5 messages at most" in notice) == (["ha"] * 5, True)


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


async def test_notices_are_charged_to_no_user(bot):
    await bot.configure("[roles.everyone]\ndaily_tokens = 100")
    await bot.install("poster", POSTER)
    for name in ("one", "two", "three"):
        await bot.private("admin").ask(f"/nudge {bot.group(name).sid}")
        assert "the build is red" in (await bot.group(name).next()).text


async def test_a_plugin_that_a_chat_denies_does_not_post_there(bot):
    await bot.configure('[chats."test:gm:club"]\ndeny = ["plugin:poster"]')
    await bot.install("poster", POSTER)
    assert await bot.private().ask("/post test:gm:club") == "test:gm:club denies this plugin."
    await bot.private().ask("/nudge test:gm:club")
    assert await bot.private().ask("/post test:gm:other") == "sent"
    assert await bot.group().replies() == []


async def test_a_call_that_keeps_failing_does_not_take_all_the_steps(bot):
    bot.model.default = lambda request: "I give up." if request.tool_choice == "none" else call("missing")
    assert await bot.private().ask("go") == "I give up."
    assert len(bot.model.requests) == 4


async def test_a_cut_off_answer_is_marked(bot):
    bot.model.will(LLMResponse("Take 2", finish_reason="length"))
    assert (
        await bot.private().ask("the dose?")
        == "Take 2\n(My language model stopped before the end of this answer.)"
    )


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


async def test_a_clock_that_is_set_back_locks_nobody_out(bot):
    await bot.configure("[chat]\nuser_rate_limit = 1")
    await bot.private().ask("one")
    bot.clock.advance(70)
    bot.clock.advance(-3600)
    assert await bot.private().ask("two") == "re: two"


async def test_a_clock_that_was_ahead_does_not_keep_a_budget_spent(bot):
    await bot.configure("[bot]\nadmins = []\n[budget]\ndaily_tokens = 100")
    bot.clock.advance(400 * 86400)
    await bot.private().ask("one")
    bot.clock.advance(-400 * 86400)
    assert await bot.private().ask("two") == "re: two"


async def test_an_answer_with_hundreds_of_tool_calls_runs_none(bot):
    calls = [each for _ in range(251) for each in call("remember", fact="x").tool_calls]
    bot.model.default = LLMResponse(tool_calls=calls)
    assert "Sorry" in await bot.private().ask("hello")
    assert len(bot.model.requests) == 1
    assert "251 tool calls at once" in bot.log
