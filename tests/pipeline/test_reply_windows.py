"""What the host does for a platform that takes replies only for a time."""

import pytest

from core.adapter import WindowClosedError
from core.chat import MessageChain
from tests.chatting import reply_texts


class Window:
    """Takes replies to the handles that are open, and no pushes."""

    def __init__(self):
        self.open, self.answers = set(), []

    def __call__(self, message):
        if message.session.session_id != "admin":
            if not (message.answers and message.answers.handle in self.open):
                raise WindowClosedError("It is too late.")
            self.answers.append(message.answers)


@pytest.fixture
async def window(bot):
    bot.platform.has_reply_window, bot.platform.before_send = True, Window()
    await bot.restart()
    return bot.platform.before_send


def handle(name):
    return {"extra": {"reply_handle": name}}


async def post(bot, chat, text):
    return await bot.app.host.chats.send(chat.session, MessageChain.of(text))


async def test_a_send_names_the_question_or_the_command_that_it_answers(bot, window):
    window.open |= {"a", "b"}
    chat, now = bot.private(), int(bot.clock.now())
    first = await chat.say("hello", timestamp=now, **handle("a"))
    await bot.settle()
    second = await chat.say("/help", timestamp=now, **handle("b"))
    await bot.settle()
    assert [(a.message_id, a.time, a.handle) for a in window.answers] == [
        (first, now, "a"),
        (second, now, "b"),
    ]


async def test_other_platforms_get_no_answers(bot):
    seen = []
    bot.platform.before_send = seen.append
    await bot.private().ask("hello", **handle("a"))
    assert [message.answers for message in seen] == [None]


async def test_what_it_answers_outlasts_a_restart(bot, window):
    window.open |= {"asked", "talk"}
    group = bot.group()
    bot.platform.set_online(False)
    await group.say("hello", mention=True, **handle("asked"))
    await bot.settle()
    await group.say("unrelated", **handle("talk"))
    bot.platform.is_online = True
    await bot.restart()
    await group.next()
    assert [each.handle for each in window.answers] == ["asked"]


async def test_a_post_uses_the_newest_message_also_after_a_restart(bot, window):
    window.open.add("new")
    group = bot.group()
    await group.say("one", **handle("old"))
    await group.say("two", **handle("new"))
    await bot.restart()
    assert (await post(bot, group, "reminder")).message_id
    assert [each.handle for each in window.answers] == ["new"]


@pytest.mark.parametrize("restart", [False, True])
async def test_held_messages_go_out_in_order_when_someone_writes(bot, window, restart):
    chat = bot.private()
    results = [await post(bot, chat, text) for text in ("one", "two")]
    assert [result.queued for result in results] == [True, True]
    assert await reply_texts(chat) == []
    (alert,) = await reply_texts(bot.private("admin"))
    assert chat.sid in alert
    assert "It is too late." in alert
    if restart:
        await bot.restart()
        await bot.settle()
    window.open.add("fresh")
    await chat.say("hello", **handle("fresh"))
    assert (await reply_texts(chat))[:2] == ["one", "two"]
    assert len(window.answers) == 3
    assert await bot.app.host.store.outbox.pending() == []


async def test_a_held_message_is_given_up_with_the_outbox(bot, window):
    chat = bot.private()
    await post(bot, chat, "stale")
    bot.clock.advance(8 * 86400)
    window.open.add("fresh")
    await chat.say("hello", **handle("fresh"))
    (answer,) = await reply_texts(chat)
    assert answer != "stale"
