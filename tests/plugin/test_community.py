"""Events, actions and questions, as a plugin uses them."""

from datetime import timedelta

import pytest

from core.adapter import RefusedError
from core.chat import ActionError, Buttons, UnsupportedError
from core.testing import call
from tests.chatting import reply_texts

CLUB = """
import asyncio
from core.plugin import BasePlugin, on, register

class Club(BasePlugin):
    @on.member_joined
    async def welcome(self, event):
        await event.reply(f"Welcome, {event.user.nickname}!")

    @on.member_left
    @on.reaction
    @on.button
    async def tell(self, event):
        await event.reply(f"{event.kind} {event.user.user_id} {event.value}".strip())

    @on.message_edited
    @on.message_deleted
    async def changed(self, event):
        await event.reply(f"{event.previous.chain.plain_text} > {event.text}".strip())

    @register.command
    async def quiz(self, event) -> str:
        return f"You said {await event.ask('Capital?', choices=['Bergen', 'Oslo'], timeout=600)}."

    @on.im_message(timeout=0.2)
    async def interview(self, event):
        if event.text == "interview":
            event.stop()
            await event.reply(f"Hello, {await event.ask('Name?')}.")
        elif event.text == "hang":
            await asyncio.Event().wait()
        elif event.text == "spam":
            event.stop()
            await event.react("👎")
            await event.delete()

    @register.tool
    async def order(self, event) -> str:
        "Order a drink."
        return str(await event.ask("Which?", choices=["tea", "coffee"]))
"""


@pytest.fixture
async def club(bot):
    await bot.install("club", CLUB)
    return bot.group()


@pytest.fixture
def ctx(bot):
    return bot.plugin("commands").ctx


async def play(bot, *supports):
    bot.platform.supports = supports
    await bot.restart()


async def test_each_event_reaches_its_hook_and_none_the_model(bot, club):
    message = await club.say("helo")
    await club.join("bob")
    await club.react(message, "👍", user="bob")
    await club.edit(message, "hello")
    await club.edit(message, "hello")
    await club.delete(message)
    await club.leave("bob")
    assert await reply_texts(club) == [
        "Welcome, bob!",
        "reaction bob 👍",
        "helo > hello",
        "hello >",
        "member_left bob",
    ]
    assert bot.model.requests == []


async def test_a_button_outlasts_a_restart(bot, club, ctx):
    await ctx.send(club.sid, "Join?", Buttons({"role:red": "Red"}))
    await club.next()
    await bot.restart()
    await club.press("Red", user="bob")
    assert await reply_texts(club) == ["button bob role:red"]


async def test_only_the_one_who_was_asked_answers_and_the_chat_goes_on(bot, club):
    assert await club.ask("/quiz") == "Capital?"
    await club.press("Bergen", user="bob")
    assert (await club.ask("hello", user="bob")).endswith("hello")
    await club.press("Oslo")
    assert await reply_texts(club) == ["You said Oslo."]
    assert [action.chain.render() for action in await club.actions()] == ["Capital?\nOslo"]


@pytest.mark.parametrize("typed", ["2", "２", "2.", " oslo "])
async def test_choices_are_numbered_where_there_are_no_buttons(bot, club, typed):
    await play(bot)
    assert await club.ask("/quiz") == "Capital?\n1. Bergen\n2. Oslo"
    await club.say("1", user="bob")
    await club.say("let me think")
    await club.say(typed)
    assert await reply_texts(club) == ["You said Oslo."]


async def test_a_handler_that_asks_holds_up_nothing_and_does_not_time_out(bot, club):
    assert await club.ask("interview") == "Name?"
    assert (await club.ask("hang", user="bob")).endswith("hang")  # This later call has timed out.
    await club.say("Ada")
    assert await reply_texts(club) == ["Hello, Ada."]


async def test_a_tool_that_asks_lets_other_turns_pass(bot, club):
    bot.model.will(call("order"))
    assert await club.ask("a drink") == "Which?"
    assert (await club.ask("hello", user="bob")).endswith("hello")
    await club.press("tea")
    assert await reply_texts(club) == ["re: tea"]


@pytest.mark.parametrize("ending", ["timeout", "reload", "shutdown"])
async def test_a_question_that_gets_no_answer_ends_with_none(bot, club, ending):
    await club.ask("/quiz")
    if ending == "timeout":
        await bot.clock.elapse(601)
    await (bot.restart() if ending == "shutdown" else bot.install("club", CLUB + "#" * (ending == "reload")))
    assert await reply_texts(club) == ["You said None."]
    await club.press("Oslo")
    assert await reply_texts(club) == []


async def test_only_its_own_user_or_an_admin_stops_a_question(bot, club):
    await club.ask("/quiz")
    assert await club.ask("/stop", user="bob") == "There is nothing to stop."
    assert await club.ask("/stop") == "Stopped."
    await club.press("Oslo")
    assert await reply_texts(club) == []


async def test_an_admin_approves_a_tool_with_a_button(bot):
    await bot.configure('[permissions]\nconfirm = ["remember"]')
    bot.model.will(call("remember", fact="tea"), "Noted.")
    await (club := bot.group()).say("note it", mention=True)
    assert list((await club.next()).buttons) == ["Yes", "No"]
    await club.press("No", user="bob")
    await club.press("Yes", user="admin")
    assert sorted(await reply_texts(club)) == ["Done.", "Noted."]
    assert not bot.model.last.results[0].startswith("Error")


async def test_a_message_is_reacted_to_and_deleted(bot, club, ctx):
    message = await club.say("spam", user="bob")
    done = [(each.kind, each.message_id, each.user_id, each.emoji) for each in await club.actions()]
    assert done == [("react", message, "bob", "👎"), ("delete", message, "bob", "")]
    assert await ctx.history.messages(club.sid) == []


async def test_only_the_bots_own_message_is_edited(bot, club, ctx):
    sent, theirs = await ctx.send(club.sid, "3 left"), await club.say("mine")
    await ctx.messages.edit(club.sid, sent.message_id, "2 left")
    assert (await ctx.history.message(club.sid, sent.message_id)).chain.render() == "2 left"
    with pytest.raises(ActionError, match="that the bot has sent"):
        await ctx.messages.edit(club.sid, theirs, "yours")


async def test_an_action_waits_in_the_outbox_through_a_restart(bot, club, ctx):
    bot.platform.set_online(False)
    await ctx.members.mute(club.sid, "bob", timedelta(minutes=5))
    await bot.restart()
    bot.platform.set_online(True)
    assert [(each.kind, each.user_id, each.seconds) for each in await club.actions()] == [
        ("mute", "bob", 300)
    ]


async def test_moderation_does_not_wait_behind_a_paced_answer(bot, club, ctx):
    await bot.configure("[adapters.test]\nsend_rate_limit = 0.01\n[limits]\nshutdown_timeout = 0")
    bot.model.will("<msg>one</msg><msg>two</msg>")
    await club.say("go", mention=True)
    await club.next()
    await ctx.members.kick(club.sid, "bob")
    assert (len(bot.platform.sent), len(bot.platform.actions)) == (1, 1)


async def test_what_a_platform_refuses_or_lacks_raises(bot, club, ctx):
    def refuse(action):
        raise RefusedError("The bot is no admin here.")

    bot.platform.before_action = refuse
    with pytest.raises(ActionError, match=r'refused "ban"\. The bot is no admin here'):
        await ctx.members.ban(club.sid, "bob")
    with pytest.raises(ActionError, match="only in a group"):
        await ctx.members.ban(bot.private().sid, "bob")
    await play(bot, "delete")
    ctx = bot.plugin("commands").ctx
    with pytest.raises(UnsupportedError, match='test does not support "mute"'):
        await ctx.members.mute(club.sid, "bob", 60)
    assert (await ctx.send(club.sid, Buttons(["a"]))).err == 'test does not support "button".'


async def test_a_mute_with_no_duration_of_its_own_is_ended_by_the_host(bot, club, ctx):
    bot.platform.adapters["test"].timed_mute = False
    await ctx.members.mute(club.sid, "bob", 600)
    await bot.restart()
    bot.clock.advance(601)
    await bot.until(lambda: len(bot.platform.actions) == 2)
    assert [(each.kind, each.user_id) for each in await club.actions()] == [
        ("mute", "bob"),
        ("unmute", "bob"),
    ]


async def test_the_end_of_a_mute_is_saved_before_the_platform_mutes(bot, club, ctx):
    bot.platform.adapters["test"].timed_mute = False
    ends = []
    bot.platform.before_action = lambda _: ends.extend(bot.plugin("timed_mutes").ctx.schedule.timers())
    await ctx.members.mute(club.sid, "bob", 600)
    assert [timer.data for timer in ends] == ["bob"]


async def test_a_mute_that_is_refused_leaves_the_ends_as_they_were(bot, club, ctx):
    def refuse(action):
        raise RefusedError("no rights")

    bot.platform.adapters["test"].timed_mute = False
    await ctx.members.mute(club.sid, "bob", 600)
    bot.platform.before_action = refuse
    for user in ("bob", "cy"):
        with pytest.raises(ActionError, match="no rights"):
            await ctx.members.mute(club.sid, user, 6000)
    [end] = bot.plugin("timed_mutes").ctx.schedule.timers()
    assert (end.data, end.due <= bot.clock.now() + 600) == ("bob", True)


async def test_members_are_looked_up(bot, club, ctx):
    await club.join("bob", role="admin")
    assert (await ctx.members.get(club.sid, "bob")).role == "admin"
    assert await ctx.members.get(club.sid, "eve") is None
    assert [each.user_id for each in await ctx.members.list(club.sid)] == ["bob"]


async def test_the_days_talk_and_the_bots_chats_are_listed(bot, club, ctx):
    await club.say("yesterday")
    bot.clock.advance(90_000)
    await club.say("today")
    await bot.group("other").say("elsewhere")
    assert [each.chain.render() for each in await ctx.history.messages(club.sid, timedelta(days=1))] == [
        "today"
    ]
    assert [session.sid for session in await ctx.chats.sessions()] == ["test:gm:other", club.sid]


LATE_QUESTION = """
import asyncio
from core.plugin import BasePlugin, on

class Late(BasePlugin):
    async def initialize(self):
        self.first_may_end, self.second_runs, self.second_may_end = (asyncio.Event() for _ in range(3))

    @on.im_batch_message
    async def batch(self, event):
        match event.messages[-1].chain.plain_text:
            case "one":
                self.task = asyncio.create_task(self.ask_later(event))
                await self.first_may_end.wait()
            case "two":
                self.second_runs.set()
                await self.second_may_end.wait()

    async def ask_later(self, event):
        await self.second_runs.wait()
        await event.ask("Which?", user="nobody")
"""


async def test_a_question_from_a_finished_turn_lets_no_turn_overtake_another(bot):
    await bot.install("late", LATE_QUESTION)
    plugin, chat = bot.plugin("late"), bot.private()
    await chat.say("one")
    await bot.until(lambda: hasattr(plugin, "task"))
    await chat.say("two")
    plugin.first_may_end.set()
    assert [(await chat.next()).text for _ in range(2)] == ["re: one", "Which?"]
    await chat.say("three")
    await bot.private("bob").ask("meanwhile")
    plugin.second_may_end.set()
    assert [(await chat.next()).text for _ in range(2)] == ["re: two", "re: three"]
