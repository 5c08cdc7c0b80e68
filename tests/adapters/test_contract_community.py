"""The community examples run unchanged through a whole bot, on each fake, as far as its platform can."""

import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.adapters.connecting import connect, connection
from tests.adapters.contract import on_fakes

pytestmark = pytest.mark.timeout(600)  # The first run installs the servers.

EXAMPLES = Path(__file__).parents[2] / "examples"
POLL = """
    from core.chat import Buttons
    from core.plugin import BasePlugin, register


    class Poll(BasePlugin):
        @register.command
        async def poll(self, event):
            sent = await event.reply("Draft")
            buttons = [Buttons(["Vote"])] if event.adapter.can("button") else []
            await self.ctx.messages.edit(event.session, sent.message_id, "`a*b*c` stays", *buttons)
"""


@pytest.fixture
async def connected(platform, bot):
    """Gives the fake, or skips the test if the adapter lacks one of the capabilities."""

    async def connected(*capabilities):
        await connect(bot, platform, **platform.opt_in)
        if missing := set(capabilities) - set(connection(bot).adapter.supports):
            pytest.skip(f"no {', '.join(missing)}")
        if "groups" in platform.features:
            await tell(platform, "ready?")
            await platform.hear("ready?")
            await platform.promote()
        return platform

    return connected


async def tell(fake, text, mention=True):
    """In the group, where the platform has one."""
    await (
        fake.say(text, chat="group", mention=mention)
        if "groups" in fake.features and fake.room != "private"
        else fake.say(text)
    )


async def is_punished(fake, bot):
    can = connection(bot).adapter.supports
    return await fake.until(
        lambda: len(fake.deleted) == ("delete" in can) and fake.is_muted == ("mute" in can)
    )


@on_fakes()
async def test_the_quiz_is_answered_by_a_button_or_a_number(connected, bot):
    await bot.configure(
        '[[plugins.quiz.settings.questions]]\ntext = "City?"\nright = "Oslo"\nwrong = ["Rome"]'
    )
    await bot.install("quiz", EXAMPLES / "quiz")
    fake = await connected()
    await tell(fake, "/quiz")
    question = await fake.hear("City?")
    if "button" in connection(bot).adapter.supports:
        await fake.press(question, "Oslo")
    else:
        number = re.search(r"(\d)\W+Oslo", (await fake.hear("Oslo")).text)[1]
        await tell(fake, number, mention=False)
    await fake.hear("Your score is 1")
    if "edit" in connection(bot).adapter.supports:
        await fake.until(lambda: not question.buttons)
    await tell(fake, "/scores")
    await fake.hear(": 1")


@on_fakes("pushes")
async def test_a_feeds_new_entry_is_posted_as_it_is_written(connected, bot, stack):
    titles = ["Old news"]

    async def feed(request):
        items = "".join(f"<item><title>{title}</title></item>" for title in titles)
        return web.Response(text=f'<rss version="2.0"><channel>{items}</channel></rss>')

    (site := web.Application()).router.add_get("/feed_1", feed)
    server = await stack.enter_async_context(TestServer(site))
    await bot.install("rss", EXAMPLES / "rss")
    fake = await connected()
    await bot.configure(f'[bot]\nadmins = ["it:{fake.user_id}"]\n[media]\ntrusted_hosts = ["127.0.0.1"]')
    await tell(fake, f"/rss add {server.make_url('/feed_1')}")
    await fake.hear("Subscribed")
    titles.insert(0, "@everyone: C++ is out")
    await bot.plugin("rss").check()  # A jump of the clock would also end the connection's time-outs.
    assert not (await fake.hear("C++ is out")).pings_everyone
    assert not any("Old news" in sent.text for sent in fake.sent)


@on_fakes("groups")
async def test_a_flood_is_deleted_and_its_sender_muted(connected, bot):
    fake = await connected()
    if not fake.hears_all:
        pytest.skip("the bot does not hear a flood")
    await bot.configure("[plugins.antispam]\nsettings = { flood_messages = 2, flood_seconds = 600 }")
    await bot.install("antispam", EXAMPLES / "antispam")
    for number in range(3):
        await tell(fake, f"spam {number}", mention=False)
    assert await is_punished(fake, bot)


@on_fakes("groups")
async def test_a_newcomer_is_welcomed_once_by_name_and_may_post_no_link(connected, bot):
    await bot.configure('[plugins.welcome]\nsettings = { text = "Welcome, {name}" }')
    await bot.install("antispam", EXAMPLES / "antispam")
    fake = await connected("member_joined")
    await fake.leave()
    await fake.join()
    assert fake.user_name.lower() in (await fake.hear("Welcome")).text.lower()
    await tell(fake, "free coins at https://example.org", mention=False)
    assert await is_punished(fake, bot)
    assert sum("Welcome" in sent.text for sent in fake.sent) == 1


@on_fakes("groups")
async def test_an_edit_keeps_its_formatting_and_buttons(connected, bot):
    await bot.install("poll", POLL)
    fake = await connected("edit")
    await tell(fake, "/poll")
    edited = await fake.hear("stays")
    assert "a*b*c" in edited.text
    assert edited.buttons == (["Vote"] if "button" in connection(bot).adapter.supports else [])
