"""A reply reaches nothing of another chat, and a plugin reaches no chat that denies it."""

from core.chat import File, Forward, Reply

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


async def test_a_plugin_that_a_chat_denies_does_not_post_there(bot):
    await bot.configure('[chats."test:gm:club"]\ndeny = ["plugin:poster"]')
    await bot.install("poster", POSTER)
    assert await bot.private().ask("/post test:gm:club") == "test:gm:club denies this plugin."
    await bot.private().ask("/nudge test:gm:club")
    assert await bot.private().ask("/post test:gm:other") == "sent"
    assert await bot.group().replies() == []
