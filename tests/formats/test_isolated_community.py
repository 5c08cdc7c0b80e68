"""Questions, events, actions and timers, for a plugin in a worker."""

import asyncio

import pytest

from core.adapter import RefusedError
from core.chat import At, Member
from core.store.media import MediaFolder

pytestmark = pytest.mark.slow

PLUGIN = """
import asyncio
from datetime import timedelta
from core.chat import ActionError, Buttons, Image, UnsupportedError, User
from core.plugin import BasePlugin, Timer, on, register

class Apart(BasePlugin):
    @on.member_joined
    @on.member_left
    @on.message_edited
    @on.message_deleted
    @on.reaction
    @on.button
    async def tell(self, event):
        before = event.previous.chain.plain_text if event.previous else ""
        await event.reply(f"{event.kind} {event.user.user_id} {event.value}{event.text}/{before}")

    @register.command
    async def teams(self, event):
        return ["Pick.", Buttons({"team:red": "Red"})]

    @register.command(timeout=0.5)
    async def quiz(self, event):
        return f"You said {await event.ask('Which?', choices=['a', 'b'])}."

    @on.match("^name me")
    async def name(self, event, match):
        return f"Hello, {await event.ask('Name?')}."

    @register.command
    async def hasty(self, event):
        try:
            await asyncio.wait_for(event.ask("Quick?"), 0.5)
        except asyncio.TimeoutError:
            return "Too late."

    @register.command
    async def hush(self, event, who: User):
        try:
            await event.react("👍")
            await event.delete()
            await self.ctx.members.mute(event.session, who, duration=timedelta(minutes=5))
        except UnsupportedError:
            return f"unsupported {event.adapter.can('react')}"
        except ActionError:
            return "refused"
        sent = await event.reply("Hushing.")
        await self.ctx.messages.edit(event.session, sent.message_id, "Hushed.")
        return (await self.ctx.members.get(event.session, who)).role

    @on.match(r"(\\w+)\\+\\+")
    async def vote(self, event, match):
        await self.ctx.store.update(match[1], lambda count: count + 1, default=0)

    @register.command
    async def state(self, event):
        talk = await self.ctx.history.messages(event.session, since=self.ctx.now() - timedelta(days=1))
        chats = await self.ctx.chats.sessions()
        return f"{await self.ctx.store.get('ada')} {talk[0].chain.plain_text} {len(chats)}"

    @register.command
    async def tea(self, event):
        sid = event.session.sid
        await self.ctx.schedule.add(Timer("tea", self.ctx.clock.now() + 600, sid=sid, data="Ready."))
        return str([timer.key for timer in self.ctx.schedule.timers(sid)])

    @on.timer
    async def ready(self, timer):
        timer.send(timer.sid, timer.data)

    @register.command
    async def later(self, event):
        async def work():
            await event.ask("Now?")
            await Image("base64://aGVsbG8=").to_path()
            try:
                await self.ctx.members.kick("test:gm:closed", "bob")
            except ActionError as error:
                await event.reply(str(error))

        self.task = asyncio.create_task(work())

    @register.command
    async def hours(self, event):
        await self.ctx.clock.sleep(0)
        self.began = getattr(self, "began", self.ctx.now())
        return f"{(self.ctx.now() - self.began).seconds // 3600} {hasattr(self.ctx, 'models')}"

    @on.user_erased
    async def erased(self, user, sids):
        self.ctx.chats.alert(f"{user} was erased from {sorted(sids & {'test:gm:club'})}.")

    @register.command
    async def reset_all(self, event):
        await self.ctx.chats.reset(event.session.sid)
"""


@pytest.fixture
async def apart(bot):
    info = await bot.install("apart", {"main.py": PLUGIN, "manifest.json": '{"isolation": "process"}'})
    assert info.error is None


async def test_it_hears_every_event(bot, apart):
    club = bot.group()
    await club.ask("/teams")
    message_id = await club.say("one")
    await club.join("bob")
    await club.leave("bob")
    await club.edit(message_id, "two")
    await club.react(message_id, "👍")
    await club.delete(message_id)
    await club.press("Red")
    assert [sent.text for sent in await club.replies()] == [
        "member_joined bob /",
        "member_left bob /",
        "message_edited alice two/one",
        "reaction alice 👍/",
        "message_deleted alice /two",
        "button alice team:red/",
    ]


async def test_a_question_outlasts_the_time_out_and_lets_the_chat_go_on(bot, apart):
    club = bot.group()
    await club.say("/quiz")
    assert list((await club.next()).buttons) == ["a", "b"]
    await club.say("name me", user="bob")
    assert (await club.next()).text == "Name?"
    for _ in range(2):  # Together they take twice the time-out of /quiz.
        await club.say("/hasty", user="cy")
        assert [(await club.next()).text, (await club.next()).text] == ["Quick?", "Too late."]
    await club.say("hello", user="cy", mention=True)
    assert (await club.next()).text.endswith("hello")
    await club.press("b")
    assert (await club.next()).text == "You said b."
    await club.say("Bob", user="bob")
    assert (await club.next()).text == "Hello, Bob."


async def test_stop_and_a_reload_end_a_question(bot, apart):
    chat = bot.private()
    await chat.say("/quiz")
    await chat.next()
    await chat.ask("/stop")
    assert await chat.ask("a") == "re: a"
    await chat.say("/quiz")
    await chat.next()
    await bot.install("apart", {"main.py": PLUGIN + "\n", "manifest.json": '{"isolation": "process"}'})
    assert (await chat.next()).text == "You said None."


async def test_it_acts_and_errors_keep_their_types(bot, apart):
    club = bot.group()
    bot.platform.members[club.sid]["bob"] = Member("bob", role="admin")
    assert await club.ask("/hush ", At("bob")) == "Hushing.\nadmin"
    actions = await club.actions()
    assert [action.kind for action in actions] == ["react", "delete", "mute", "edit"]
    assert (actions[2].user_id, actions[2].seconds) == ("bob", 300)

    def refuse(action):
        raise RefusedError("no rights")

    bot.platform.before_action = refuse
    assert await club.ask("/hush bob") == "refused"
    bot.platform.supports = ()
    await bot.restart()
    assert await club.ask("/hush bob") == "unsupported False"


async def test_it_has_state_and_timers(bot, apart):
    groups = [bot.group(f"g{number}") for number in range(20)]
    await asyncio.gather(*(group.ask("ada++") for group in groups))
    assert await groups[0].ask("/state") == "20 ada++ 20"
    assert await groups[0].ask("/tea") == "['tea']"
    await bot.clock.elapse(700)
    assert (await groups[0].next()).text == "Ready."
    assert await groups[0].ask("/hours") == "0 False"
    bot.clock.advance(7200)
    assert await groups[0].ask("/hours") == "2 False"
    assert "failed" in await groups[0].ask("/reset_all")
    assert "ctx.chats.reset is not available" in bot.log


async def test_it_hears_where_a_user_was_erased_and_alerts_the_admins(bot, apart):
    await bot.group("club").ask("hello", user="bob")
    await bot.app.host.chats.erase("test:bob")
    assert "test:bob was erased from ['test:gm:club']." in (await bot.private("admin").next()).text


async def test_a_task_that_outlasts_its_handler_keeps_its_chat_and_its_limits(bot, monkeypatch):
    await bot.configure('[chats."test:gm:closed"]\ndeny = ["plugin:apart"]')
    owners, keep = [], MediaFolder.keep

    async def watched(self, data, name, mime, limit, sid):
        owners.append(sid)
        return await keep(self, data, name, mime, limit, sid)

    monkeypatch.setattr(MediaFolder, "keep", watched)
    await bot.install("apart", {"main.py": PLUGIN, "manifest.json": '{"isolation": "process"}'})
    club = bot.group()
    await club.say("/later")
    await club.next()
    await club.say("yes")
    assert (await club.next()).text == "test:gm:closed denies this plugin."
    assert owners == [club.sid]
