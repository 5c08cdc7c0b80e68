import shutil
from pathlib import Path

import pytest

from core.adapter import RefusedError
from core.chat import Image, MessageChain
from core.testing import TestBot
from tests.database import DAY, query, saved
from tests.files import PNG

pytestmark = pytest.mark.both_databases

ALICE = "test:dm:alice"

POSTER = """
    from core.chat import MessageChain
    from core.plugin import BasePlugin, register

    class Poster(BasePlugin):
        @register.command
        async def post(self, event):
            await self.ctx.send(event.session.sid, "a post")
            await self.ctx.chats.notice(event.session, MessageChain.of("a prompt"))
"""


async def seen(bot, sid=ALICE, **options):
    await saved(bot)
    return await bot.app.host.store.transcript.messages(sid, **options)


def lines(messages):
    return [f"{'bot' if m.is_own else m.sender.user_id}: {m.chain.plain_text}" for m in messages]


async def test_it_holds_what_people_saw_and_nothing_else(bot):
    def refuse(message):
        if "banned" in message.chain.render():
            raise RefusedError("no")

    await bot.install("poster", POSTER)
    await bot.configure('[adapters.test]\ndeny = ["eve"]\n[messages]\nsend_refused = ""\nalert_refused = ""')
    bot.platform.before_send = refuse
    bot.model.will("hi", "prompted")
    for _ in range(2):
        await bot.private().ask("hello", message_id="m1")
    await bot.private().ask("/post")
    await bot.private().ask("banned")
    await bot.private("eve").ask("let me in")
    await (group := bot.group()).say("chatter")

    messages, transcript = await seen(bot), bot.app.host.store.transcript
    assert lines(messages) == [
        *("alice: hello", "bot: hi", "alice: /post", "bot: a post", "bot: prompted", "alice: banned")
    ]
    assert messages[0].turn_id == messages[1].turn_id is not None
    assert [(chat.sid, chat.count) for chat in await transcript.chats()] == [(group.sid, 1), (ALICE, 6)]


async def test_it_pages_by_id_and_is_cut_by_time_even_when_the_clock_steps_back(bot):
    start = bot.clock.now()
    for text, step in (("1", 600), ("2", -1200), ("3", 0)):
        await bot.private().ask(text)
        bot.clock.advance(step)

    page = await seen(bot, limit=2)
    assert lines(page) == ["alice: 3", "bot: re: 3"]
    assert lines(await seen(bot, before=page[0].id, limit=2)) == ["alice: 2", "bot: re: 2"]
    assert lines(await seen(bot, since=start - 1, until=start + 300)) == ["alice: 1", "bot: re: 1"]
    assert (await bot.app.host.store.browser.turns())[0].started == pytest.approx(start - 600, abs=60)


async def test_a_message_is_found_edited_and_deleted_in_its_own_chat_alone(bot):
    await bot.private().ask("helo", message_id="m1")
    answer, transcript = (await seen(bot))[1], bot.app.host.store.transcript

    assert await transcript.find("test:dm:bob", "m1") is None
    assert not await transcript.edit("test:dm:bob", "m1", MessageChain.of("forged"))
    assert not await transcript.delete("test:dm:bob", "m1")
    assert (await transcript.find(ALICE, answer.message_id)).is_own
    assert await transcript.edit(ALICE, "m1", MessageChain.of("hello"))
    assert await transcript.delete(ALICE, answer.message_id)
    assert lines(await seen(bot)) == ["alice: hello"]


@pytest.mark.parametrize(
    "settings",
    ["transcript = 2", "history = 2", "history = 2\ntranscript = 9", "history = 9\ntranscript = 2"],
)
async def test_it_expires_by_its_own_setting_or_the_historys_whichever_is_shorter(bot, settings):
    await bot.configure(f"[retention]\ntraces = 1\n{settings}")
    await bot.private().ask("old")
    await bot.private().ask("/help", Image(PNG))
    await saved(bot)
    bot.clock.advance(3 * DAY)
    await bot.private().ask("new")
    await bot.app.host.store.expire(bot.app.host.config)
    assert lines(await seen(bot)) == ["alice: new", "bot: re: new"]
    assert list((bot.home / "data/media").iterdir()) == []


async def test_erasure_reaches_it_after_the_inbox_has_expired(bot):
    group = bot.group()
    await bot.private().ask("private", Image(PNG + b"hers"))
    await group.ask("her question")
    await group.say("her aside", Image(PNG + b"shared"))
    await bot.group("other").say("his", Image(PNG + b"shared"), user="bob")
    await saved(bot)
    bot.clock.advance(15 * DAY)
    await bot.app.host.store.expire(bot.app.host.config)
    question, answer, _ = await seen(bot, group.sid)
    assert question.turn_id == answer.turn_id is not None
    assert query(bot.home, f"SELECT id FROM inbox WHERE id = {question.id}") == []

    await bot.app.host.store.erase("test:alice")

    assert await seen(bot) == await seen(bot, group.sid) == []
    assert lines(await seen(bot, "test:gm:other")) == ["bob: his"]
    assert [path.read_bytes() for path in (bot.home / "data/media").iterdir()] == [PNG + b"shared"]


async def test_an_upgrade_fills_it_and_an_unsent_answer_enters_it_once(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "data/roost.db")
    tagged = "<msg><text>a &lt; b</text><emoji>1</emoji></msg><msg>c</msg>"
    query(
        tmp_path,
        f"UPDATE turns SET messages = json_set(messages, '$[1].content', '{tagged}') WHERE sid = '{ALICE}'",
    )
    bot = TestBot(tmp_path)
    await bot.configure("[chat]\nmax_age = 0\n[retention]\noutbox = 0")
    await bot.start()
    try:
        await bot.settle()
        assert lines(await seen(bot)) == ["alice: 我叫 Alice", "bot: a < b\nc"]
        assert lines(await seen(bot, "test:dm:cy")) == ["cy: still there?", "bot: re: still there?"]
        question, answer = await seen(bot, "test:dm:bob")
        assert (answer.chain.plain_text, answer.turn_id) == ("re: receipt 7", question.turn_id)
    finally:
        await bot.stop()
