import asyncio

import pytest

from core.chat import At, Member, Reply, User

WORDS = '[chats."test:gm:club".plugins.moderation]\nwords = ["turnip", "萝卜", "sour grapes"]\n'


async def test_a_blocked_user_is_not_heard_in_that_group(bot):
    club = bot.group()
    assert "test:bob in this group" in await club.ask(At("bot"), "/block ", At("bob"), user="admin")
    await bot.restart()
    assert await club.ask("buy my coins", user="bob") == ""
    assert await club.ask("/help", user="bob") == ""
    assert await club.ask("what was that?")
    assert "coins" not in bot.model.last.text
    assert await bot.group("office").ask("hello", user="bob")
    assert await club.ask("/block", user="admin") == "Blocked: test:bob"
    assert await club.ask("/unblock bob", user="admin") == "test:bob is no longer blocked."
    assert await club.ask("sorry", user="bob")


async def test_a_block_from_a_private_chat_holds_everywhere(bot):
    admin = bot.private("admin")
    await admin.ask("/block test:bob")
    assert await bot.private("bob").ask("hello") == await bot.group().ask("hello", user="bob") == ""
    assert "in every chat" in await bot.group().ask("/unblock bob", user="admin")
    await admin.ask("/unblock bob")
    assert await bot.private("bob").ask("hello") == "re: hello"


async def test_only_admins_moderate_and_none_can_be_blocked(bot):
    club = bot.group()
    for order in ("/block bob", "/sleep 1h", "/filter add hello"):
        assert "admin" in await club.ask(order)
    assert await club.ask("/block admin", user="admin") == "An admin cannot be blocked."
    assert await club.ask("hello", user="bob")


async def test_it_sleeps_for_the_time_given(bot):
    club = bot.group()
    assert await club.ask("/sleep 1h 30m", user="admin") == "I will be quiet here for 1h 30m."
    await bot.restart()
    bot.clock.advance(89 * 60)
    assert await club.ask("hello?") == await club.ask("/help") == await club.ask("/hm", user="admin") == ""
    assert await bot.private().ask("hello?") == "re: hello?"
    bot.clock.advance(61)
    assert await club.ask("morning")


async def test_sleep_ends_a_running_turn_and_wake_ends_sleep(bot):
    club = bot.group()
    bot.model.will(lambda request: asyncio.Event().wait())
    await club.say("write an epic", mention=True)
    await bot.until(lambda: bot.model.requests)
    assert await club.ask("/sleep", user="admin") == "I will be quiet here for 1h."
    assert await club.ask("/wake", user="admin") == "I am awake."
    await bot.restart()
    assert await club.ask("hello")


async def test_a_scheduled_prompt_is_not_slept_through(bot):
    club, ctx = bot.group(), bot.plugin("moderation").ctx
    await club.ask("/sleep 1h", user="admin")
    await ctx.publish_notice(club.sid, "say something")
    assert await club.replies() == []
    bot.model.will("Tea time.")
    await ctx.chats.prompt(club.session, User("alice"), "remind me of tea", "tea")
    assert (await club.next()).text == "Tea time."


@pytest.mark.parametrize("duration", ["soon", "5", "0m", "-1h", "1 month"])
async def test_a_duration_that_is_none_changes_nothing(bot, duration):
    assert "30m" in await bot.group().ask(f"/sleep {duration}", user="admin")
    assert await bot.group().ask("hello")


@pytest.mark.parametrize("text", ["a TURNIP!", "ｔｕｒｎｉｐ", "tur\u200bnip", "大萝卜啊", "sour\ngrapes"])
async def test_a_message_with_a_filtered_word_is_dropped(bot, text):
    await bot.configure(WORDS)
    assert await bot.group().ask(text) == ""
    assert await bot.group().ask("turnips are fine")
    assert await bot.private().ask(text)
    assert len(bot.model.requests) == 2


async def test_incoming_words_can_be_masked_and_quoted_ones_always_are(bot):
    await bot.configure(WORDS)
    await bot.group().ask(Reply("1", "you turnip"), "rude!")
    assert "you ■■■]rude!" in bot.model.last.text
    await bot.configure(WORDS + 'incoming = "mask"')
    await bot.group().ask("what a turnip")
    assert bot.model.last.question.endswith("what a ■■■")


async def test_all_that_goes_out_is_masked(bot):
    await bot.configure(WORDS)
    await bot.install(
        "rude",
        """
        from core.chat import Forward, MessageChain
        from core.plugin import BasePlugin, register

        class Rude(BasePlugin):
            @register.command
            async def insult(self, event):
                self.ctx.chats.progress(event.session, "finding a turnip")
                await event.reply("tur", "nip")
                await event.reply(Forward([MessageChain.of("萝卜")], authors=[("7", "Bo")]))
                return "Turnip."
        """,
    )
    bot.model.will("You **tur**nip!")
    assert await bot.group().ask("insult me") == "You **■■■!"
    assert await bot.group().ask("/insult") == "■■■\n[Forward ■■■]\n■■■."
    assert [name for _, name in bot.platform.sent[-2].chain[0].authors] == ["Bo"]
    assert [activity.text for _, activity in bot.platform.activities if activity.text] == ["finding a ■■■"]
    assert await bot.private().ask("/insult") == "turnip\n[Forward 萝卜]\nTurnip."


async def test_admins_keep_the_list_from_the_chat(bot):
    club = bot.group()
    assert await club.ask("/filter add Kale", user="admin") == "That is now filtered in this group."
    await bot.restart()
    assert await club.ask("kale?") == ""
    assert await club.ask("/filter", user="admin") == "Filtered here: k·a·l·e"
    assert "no longer" in await club.ask("/filter remove kale", user="admin")
    assert await club.ask("kale?")


async def test_without_rules_it_has_no_hooks_to_slow_a_turn(bot):
    assert bot.info("moderation").hooks == ["store_changed", "chat_moved"]


async def test_a_mention_that_was_only_typed_blocks_nobody(bot):
    club = bot.group()
    assert await club.ask("/block @bob", user="admin") == "Mention one user, or give their id."
    assert await club.ask("/block", user="admin") == "Nobody is blocked."


WATCHER = """
    from core.plugin import BasePlugin, on

    class Watcher(BasePlugin):
        seen = []

        @on.match("crypto")
        async def spam(self, event, match):
            self.seen.append(event.text)
            await event.delete()
            return "No spam."

        @on.im_message
        async def echo(self, event):
            if "echo" in event.text:
                await event.reply("echo")
"""


async def taken(chat):
    return [(action.kind, action.user_id) for action in await chat.actions()]


async def test_a_timed_block_ends_by_itself(bot):
    club = bot.group()
    await club.join("bob")
    await club.ask("/block bob", user="admin")
    said = await club.ask("/block ", At("bob"), " 90 minutes", user="admin")
    assert said == "I will ignore test:bob in this group for 1h 30m."
    await bot.restart()
    bot.clock.advance(3600)
    assert await club.ask("hello", user="bob") == ""
    assert (await club.ask("/block", user="admin")).startswith(
        ("Blocked: test:bob (29m", "Blocked: test:bob (30m")
    )
    bot.clock.advance(1801)
    assert await club.ask("hello", user="bob")
    assert await club.ask("/block", user="admin") == "Nobody is blocked."
    await club.ask("/block bob 1d", user="admin")
    assert await bot.private("admin").ask("/unblock bob") == "test:bob is no longer blocked."
    assert await club.ask("hello", user="bob")


@pytest.mark.parametrize("user", ["tg:5", "mx:@bob:example.org"])
async def test_a_user_of_another_platform_can_be_blocked(bot, user):
    admin = bot.private("admin")
    assert await admin.ask(f"/block {user}") == f"I will ignore {user} in every chat."
    assert await admin.ask(f"/unblock {user}") == f"{user} is no longer blocked."


@pytest.mark.parametrize("duration", ["30m1h", "30m 1h", "1.5 hours", "１Ｈ３０Ｍ"])
async def test_a_sleep_is_the_sum_of_its_parts(bot, duration):
    assert await bot.group().ask(f"/sleep {duration}", user="admin") == "I will be quiet here for 1h 30m."


async def test_members_are_muted_and_removed(bot):
    club = bot.group()
    await club.join("bob")
    quote = Reply(await club.say("spam", user="bob"), sender_id="bob")
    assert await club.ask(quote, "/mute 1h", user="admin") == "bob is muted for 1h."
    assert await club.ask(quote, "/delete", user="admin") == "It is deleted."
    for order in ("/unmute bob", "/kick bob", "/ban bob for spam", "/unban bob"):
        assert "bob" in await club.ask(order, user="admin")
    assert await taken(club) == [
        (kind, "bob") for kind in ("mute", "delete", "unmute", "kick", "ban", "unban")
    ]
    mute, delete, _, _, ban, _ = await club.actions()
    assert (mute.seconds, delete.message_id, ban.reason) == (3600, quote.message_id, "for spam")


async def test_nobody_acts_against_an_admin_or_the_bot(bot):
    await bot.configure('[roles.mods]\nusers = ["test:alice"]\nallow = ["plugin:moderation"]')
    club = bot.group()
    await club.join("olga", "owner")
    for command in ("mute", "kick", "ban", "block"):
        assert "admin" in await club.ask(f"/{command} admin")
        assert "admin" in await club.ask(f"/{command} ", At("olga"))
        assert "myself" in await club.ask(f"/{command} ", At("bot"))
    assert "admin" in await club.ask(Reply(await club.say("hi", user="admin")), "/delete")
    assert "as a reply" in await club.ask("/delete")
    assert "Only an admin" in await club.ask("/kick alice", user="bob")
    assert await club.actions() == []
    assert await club.ask("/block") == "Nobody is blocked."


async def test_a_platform_without_the_action_says_so(bot):
    bot.platform.supports = ()
    await bot.restart()
    assert await bot.group().ask("/kick bob", user="admin") == 'test does not support "kick".'


async def test_the_filter_deletes_messages_and_edits_also_while_asleep(bot):
    await bot.configure(WORDS + 'incoming = "delete"')
    club = bot.group()
    first, second = await club.say("turnip", mention=True), await club.say("hello")
    await club.edit(second, "hello, turnip")
    await club.say("turnip", user="admin")
    await club.ask("/sleep", user="admin")
    third = await club.say("turnip")
    assert [action.message_id for action in await club.actions()] == [first, second, third]
    assert not bot.model.requests


async def test_a_word_that_is_edited_in_does_not_reach_the_model(bot):
    await bot.configure(WORDS)
    club = bot.group()
    bot.model.will("Hello.")
    message_id = await club.say("hello", mention=True)
    await club.replies()
    await club.edit(message_id, "you turnip")
    await club.ask("well?")
    assert "you ■■■" in bot.model.last.text
    assert "turnip" not in bot.model.last.text


@pytest.mark.parametrize("order", ["/sleep", "/block alice"])
async def test_other_plugins_moderate_what_is_ignored_but_do_not_answer_it(bot, order):
    await bot.install("watcher", WATCHER)
    club = bot.group()
    await club.ask(order, user="admin")
    assert await club.ask("echo crypto") == ""
    assert await taken(club) == [("delete", "alice")]


@pytest.mark.parametrize("incoming", ["drop", "mask"])
async def test_other_plugins_read_a_filtered_message_as_it_was_written(bot, incoming):
    await bot.configure(WORDS + f'incoming = "{incoming}"')
    await bot.install("watcher", WATCHER)
    await bot.group().say("turnip crypto")
    assert [sent.text for sent in await bot.group().replies()] == ["No spam."]
    assert bot.plugin("watcher").seen == ["turnip crypto"]


async def test_a_block_of_a_name_that_is_nobodys_id_says_so(bot):
    club = bot.group()
    await club.join("5")
    assert "Nobody in this group" in await club.ask("/block Bob", user="admin")
    assert "Nobody in this group" not in await club.ask("/block 5 1h", user="admin")


async def test_a_name_that_is_nobodys_id_is_not_muted_or_kicked(bot):
    club = bot.group()
    for order in ("/mute Bob", "/kick Bob"):
        assert (await club.ask(order, user="admin")).startswith("Nobody in this group has that id.")
    assert await club.actions() == []
    assert "is banned from the group.\nNobody in this group" in await club.ask("/ban 7", user="admin")
    assert await club.ask(Reply("1", sender_id="8"), "/mute", user="admin") == "8 is muted for 10m."
    assert await club.ask("/mute ", At("9"), user="admin") == "9 is muted for 10m."


async def test_a_block_goes_by_the_platforms_spelling_of_an_id(bot):
    club = bot.group()
    bot.platform.members[club.sid] = dict.fromkeys(["bob", "BOB"], Member("bob"))
    assert await club.ask("/block BOB", user="admin") == "I will ignore test:bob in this group."
    assert await club.ask("hello", user="bob") == ""
    assert await club.ask("/unblock BOB", user="admin") == "test:bob is no longer blocked."
