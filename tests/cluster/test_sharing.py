"""What holds across the processes."""

import asyncio

import pytest

from core.chat import MessageChain, User
from core.host.cli_sends import queue_cli_send
from core.plugin import Timer
from core.store import Store
from core.workers import WorkFolder
from tests.chatting import texts
from tests.cluster.bots import chat_on, held

pytestmark = pytest.mark.slow

PROBE = """
    import asyncio
    from core.plugin import BasePlugin, on, register

    class Probe(BasePlugin):
        async def initialize(self):
            self.ran, self.changed, self.go = [], [], asyncio.Event()
            self.go.set()

        @on.store_changed
        async def note(self, keys):
            self.changed += keys or ()

        @on.chat_reset
        async def reset(self, sid):
            self.ran.append("reset")

        @on.user_erased
        async def erased(self, user, sids):
            self.ran += sids

        @on.timer
        async def ring(self, timer):
            self.ran.append(timer.key)
            await self.go.wait()
            if timer.sid:
                timer.send(timer.sid, timer.key)

        @register.job(every=1000)
        async def often(self):
            self.ran.append("often")

        @register.job(every=1000, everywhere=True)
        async def tidy(self):
            self.ran.append("tidy")

        @register.job(cron="0 * * * *")
        async def hourly(self):
            self.ran.append("hourly")
"""
OTHER = '[adapters.other]\ntype = "test"\nallow = ["*"]\n[bot]\nadmins = ["test:admin", "other:admin"]\n'


async def one_adapter_each(bots, toml=""):
    first, second = await bots.start(2, OTHER + toml, PROBE, timeout=10)
    await first.until(lambda: held(second))
    assert (held(first), held(second)) == ({"test"}, {"other"})
    return first, second


async def test_any_process_sends_acts_prompts_and_changes_history_in_any_chat(bots):
    first, second = await bots.start(2, plugin=PROBE)
    ctx, chat = second.plugin("probe").ctx, first.private()
    for number in range(20):
        assert (await ctx.chats.send(chat.session, MessageChain.of(str(number)))).queued
    assert [(await chat.next()).text for _ in range(20)] == list(map(str, range(20)))
    await ctx.messages.react(chat.session, "sent-1", "👍")
    await first.until(lambda: first.platform.actions)

    for _ in range(2):
        assert await ctx.chats.prompt(chat.session, User("alice", "alice"), "an errand", "key")
    assert (await chat.next()).text == "re: an errand"
    async with Store(second.home, url=bots.url).open(guest=True) as store:
        await queue_cli_send(store, chat.sid, "from the command line")
    assert (await chat.next()).text == "from the command line"

    assert len(await ctx.history.read(chat.sid, 10)) == 1
    await chat.ask("hello")
    assert len(await ctx.history.read(chat.sid, 10)) == 2
    await ctx.history.append(chat.sid, [{"role": "user", "content": "added elsewhere"}])
    await ctx.store.set("after", 1)
    await first.until(lambda: "after" in first.plugin("probe").changed)
    await chat.ask("and now?")
    assert "added elsewhere" in first.model.last.text
    assert len(texts(first)) == 24

    first.model.will(lambda request: asyncio.Event().wait())
    await chat.say("for ever")
    await first.until(lambda: "for ever" in first.model.last.text)
    await ctx.chats.stop(chat.sid)
    assert await chat.replies() == []


async def test_timers_and_jobs_fire_once(bots):
    first, second = await one_adapter_each(bots)
    one, two = first.plugin("probe"), second.plugin("probe")
    due = first.clock.now() + 500
    for key, sid in {"here": "other:dm:1", "there": "test:dm:1", "gone": "test:dm:1", "no chat": ""}.items():
        await two.ctx.schedule.add(Timer(key, due, sid=sid))
    await two.ctx.schedule.add(Timer("later", due + 10_000, sid="test:dm:1"))
    await two.ctx.schedule.remove("gone")
    await first.until(
        lambda: {t.key for t in one.ctx.schedule.timers()} == {"here", "there", "no chat", "later"}
    )
    first.clock.advance(3601)
    await first.until(lambda: len(one.ran + two.ran) >= 7 and len(texts(first)) == 2)
    assert sorted(one.ran) == ["hourly", "no chat", "often", "there", "tidy"]
    assert sorted(two.ran) == ["here", "tidy"]

    await first.stop()
    await first.until(lambda: second.app.host.peers.holds("") and len(held(second)) == 2)
    first.clock.advance(10_000)
    await first.until(lambda: "often" in two.ran and len(texts(first)) == 3)
    assert sorted(texts(first)) == ["here", "later", "there"]
    assert "no chat" not in two.ran


async def test_a_timer_and_a_cron_time_that_fall_into_a_take_over_fire_once(bots):
    first, second = await bots.start(2, plugin=PROBE)
    one, two = first.plugin("probe"), second.plugin("probe")
    one.go.clear()
    await one.ctx.schedule.add(Timer("begun", first.clock.now(), sid="test:dm:1"))
    await first.until(lambda: one.ran)
    first.cable.carries.clear()
    await first.until(lambda: not first.app.host.store.cluster.is_sure)
    first.clock.advance(3600)
    first.cable.cut()
    first.cable.carries.set()
    await first.until(lambda: "hourly" in two.ran and texts(first))

    one.go.set()
    first.cable.is_plugged = True
    await second.stop()
    await first.until(lambda: held(first))
    await first.private().ask("hello")
    assert texts(first) == ["begun", "re: hello"]
    assert one.ran.count("begun") == 1
    assert "hourly" not in one.ran


async def test_updates_budgets_blocks_and_choices_hold_across_processes(bots):
    first, second = await one_adapter_each(bots, "[budget]\ndaily_tokens = 400")
    stores = [bot.plugin("probe").ctx.store for bot in (first, second)]
    await asyncio.gather(*(store.update("n", lambda n: n + 1, 0) for store in stores * 20))
    assert await stores[0].get("n") == 40

    async def heard():
        """Notifications keep their order."""
        await stores[0].set(key := str(len(texts(first))), 1)
        await first.until(lambda: key in second.plugin("probe").changed)

    await first.private("admin").ask("/block other:mallory")
    await first.private("admin").ask("/timezone Asia/Tokyo")
    await first.until(lambda: second.plugin("moderation")._rules.exist)
    assert await chat_on(second, "other", "mallory").ask("hello") == ""

    (second.home / "data/personas").mkdir()
    (second.home / "data/personas/pirate.md").write_text("Talk like a pirate.")
    (first.home / "data/personas").symlink_to(second.home / "data/personas")
    await first.private().ask("/persona pirate")
    for _ in range(3):  # Each takes 110 tokens.
        assert await first.private().ask("hello") == "re: hello"
    await heard()
    await first.stop()
    await first.until(lambda: len(held(second)) == 2)
    assert "Tokyo" in await second.private("admin").ask("/timezone")
    assert await second.private().ask("hello") == "re: hello"
    assert "like a pirate" in first.model.last.system
    assert await chat_on(second, "other").ask("hello") == second.app.host.config.text("over_budget")


async def test_a_take_over_does_not_run_a_job_again_before_its_interval_is_over(bots):
    [first] = await bots.start(1, plugin=PROBE)
    first.clock.advance(100)
    [second] = await bots.start(1, plugin=PROBE)
    one, two = first.plugin("probe"), second.plugin("probe")
    first.clock.advance(950)
    await first.until(lambda: "often" in one.ran)
    await first.stop()
    await first.until(lambda: second.app.host.peers.holds(""))
    first.clock.advance(100)
    await first.until(lambda: "tidy" in two.ran)
    await second.private().ask("hello")
    assert "often" not in two.ran
    first.clock.advance(1000)
    await first.until(lambda: "often" in two.ran)


async def test_a_reset_from_another_process_leaves_what_is_written_after_it(bots):
    first, second = await bots.start(2, plugin=PROBE)
    ctx, chat = second.plugin("probe").ctx, first.private()
    await chat.ask("before")
    first.cable.carries.clear()
    await ctx.chats.reset(chat.sid)
    await ctx.history.append(chat.sid, [{"role": "user", "content": "a fresh start"}])
    first.cable.carries.set()
    await first.until(lambda: "reset" in first.plugin("probe").ran)
    await chat.ask("and now?")
    assert "a fresh start" in first.model.last.text
    assert "re: before" not in first.model.last.text


async def test_an_erasure_reaches_the_files_and_plugins_of_every_process(bots):
    first, second = await bots.start(2, plugin=PROBE)
    for user, erase in {
        "alice": lambda: first.private("alice").ask("/forget me"),
        "bob": lambda: second.app.host.chats.erase("test:bob"),
    }.items():
        await (chat := first.private(user)).ask("hello")
        folders = [WorkFolder(bot.home, chat.sid).path for bot in bots.all]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        await erase()
        await first.until(lambda folders=folders: not any(each.exists() for each in folders))
        assert all(chat.sid in bot.plugin("probe").ran for bot in bots.all)
