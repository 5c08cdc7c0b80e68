"""An adapter's holder stops, is cut off, or loses the database for a while."""

import asyncio
import sys
from contextlib import AsyncExitStack

import pytest
import tomlkit

from core.adapter import Outgoing, RateLimitedError
from core.chat import MessageChain, Session
from core.store.postgres.schema import newest_format
from core.testing import call
from tests.adapters.fakes.telegram import GROUP, FakeTelegram
from tests.chatting import hold_model, texts
from tests.cluster.bots import chat_on, held

pytestmark = pytest.mark.slow

MORE = "".join(f'[adapters.{name}]\ntype = "test"\nallow = ["*"]\n' for name in "abc")
WAITING = """
    import asyncio
    from core.plugin import BasePlugin, on, register

    class Probe(BasePlugin):
        async def initialize(self):
            self.entered, self.go = [], asyncio.Event()

        async def wait(self, name):
            self.entered.append(name)
            await self.go.wait()

        @on.im_message
        async def look(self, event):
            if event.text == "hook":
                await self.wait("hook")

        @register.command
        async def slow(self, event):
            await self.wait("command")
            return "command done"

        @register.tool
        async def stubborn(self, event) -> str:
            "It takes no notice of a cancellation, and writes."
            try:
                await self.wait("tool")
            except asyncio.CancelledError:
                try:
                    await self.ctx.store.set("late", True)
                except Exception:
                    pass
                return "from the old holder"
            return "tool done"
"""
NEWER_ROOST = """
import pathlib, sys
from core.store.postgres import address, schema
schema.MIGRATIONS = pathlib.Path(sys.argv[2])
schema.prepare(address.Address(sys.argv[1]), lambda old: None)
"""


async def test_a_holder_that_is_cut_off_leaves_all_that_it_had_begun_to_the_next(bots):
    first, second = await bots.start(2, plugin=WAITING)
    assert (held(first), held(second)) == ({"test"}, set())
    await first.private("ann").ask("my heron is called Quokka")
    first.model.will(call("stubborn"))
    await first.private("tim").say("tool")
    await first.until(lambda: first.plugin("probe").entered)
    go = hold_model(first, "from the old holder")
    for user, text in {"ann": "model", "bob": "hook", "cat": "/slow"}.items():
        await first.private(user).say(text)
    await first.until(lambda: len(first.plugin("probe").entered) == 3 and len(first.model.requests) == 3)

    second.plugin("probe").go.set()
    first.cable.cut()
    await first.until(lambda: len(texts(first)) == 5)
    go.set()
    first.plugin("probe").go.set()
    first.cable.is_plugged = True
    await first.until(lambda: len(second.app.host.peers.processes()) == 2)
    await first.settle()
    await second.settle()

    assert sorted(texts(first)[1:]) == ["command done", "re: hook", "re: model", "re: tool done"]
    assert (held(first), held(second)) == (set(), {"test"})
    assert await second.plugin("probe").ctx.store.get("late") is None
    assert first.app.host.chats.queued() == {"intake": 0, "turns": 0, "outbox": 0}
    await second.private("ann").ask("and now?")
    assert "Quokka" in first.model.last.text

    await second.stop()  # The first must not go by the history that it had in memory.
    await first.until(lambda: held(first))
    await first.private("ann").ask("again")
    assert "and now?" in first.model.last.text


async def test_a_holder_that_hears_nothing_of_the_database_sends_nothing(bots):
    [first] = await bots.start(1, timeout=1)
    first.platform.set_online(False)
    await first.private().say("hello")
    await first.settle()
    first.cable.carries.clear()
    await first.until(lambda: not first.app.host.store.cluster.is_sure)
    first.platform.set_online(True)
    await first.until(lambda: not held(first))
    assert texts(first) == []

    first.cable.carries.set()
    assert (await first.private().next()).text == "re: hello"


@pytest.mark.parametrize("commit", [b"INSERT INTO inbox", b"INSERT INTO outbox", b"DELETE FROM outbox"])
async def test_a_commit_whose_answer_is_lost_counts_once(bots, commit):
    [bot] = await bots.start(1)
    bot.cable.cut_after, bot.cable.lingers = commit, True
    await bot.private().say("one")
    await bot.until(lambda: "saving works again" in bot.log and texts(bot) and held(bot))
    await bot.private().ask("two")
    assert texts(bot) == ["re: one", "re: two"]
    assert len(bot.model.requests) == 2


async def test_through_restarts_of_the_database_messages_wait_unacknowledged(bots, postgres_server):
    first, _ = await bots.start(2, timeout=10)
    go, chat, saying = asyncio.Event(), first.private(), []

    async def answer(request):
        await go.wait()
        return request.question

    first.model.default = answer
    await first.private("bob").say("through them all")
    for number in range(4):  # More than the attempts that a message gets through crashes.
        await asyncio.to_thread(postgres_server.stop)
        try:
            await first.until(lambda: not held(first))
            saying.append(asyncio.create_task(chat.say(f"meanwhile {number}")))
            await asyncio.sleep(0)
            assert not saying[-1].done()
        finally:
            await asyncio.to_thread(postgres_server.start)
        await saying[-1]
    go.set()
    await first.settle()
    assert held(first) == {"test"}
    assert [sent.text for sent in await first.private("bob").replies()] == ["through them all"]
    lines = await first.app.host.history.messages(chat.sid)
    assert [each.chain.plain_text for each in lines][:4] == [f"meanwhile {n}" for n in range(4)]
    assert texts(first)[-1] in ("meanwhile 3", "through them all")
    assert all(f"meanwhile {n}" in "".join(each.text for each in first.model.requests) for n in range(4))


async def test_adapters_spread_and_each_is_handed_over_when_its_chats_are_done(bots):
    first, second = [await bots.make(MORE, timeout=10) for _ in range(2)]
    await asyncio.gather(first.start(), second.start())
    await first.until(lambda: len(held(first) | held(second)) == 4)
    assert (len(held(first)), len(held(second))) == (2, 2)

    (busy, idle), go = held(first), hold_model(first, "late: one")
    await chat_on(first, busy).say("one")
    await first.until(lambda: first.model.requests)
    running, stopping = first.app.host.platforms.running, asyncio.create_task(first.stop())
    await first.until(lambda: idle in held(second))
    assert running.held() == {busy}
    go.set()
    await stopping
    await first.until(lambda: len(held(second)) == 4)
    await chat_on(second, busy).ask("two")
    assert texts(first) == ["late: one", "re: two"]


async def test_an_adapter_that_one_configuration_drops_goes_to_a_process_that_has_it(bots):
    first, second = await bots.start(2, timeout=1)
    await first.configure("[adapters.test]\nenabled = false")
    await first.until(lambda: held(second))
    assert await second.private().ask("hello") == "re: hello"
    await first.until(lambda: "another process differs in its configuration" in first.log + second.log)


async def test_telegram_delivers_again_what_a_holder_without_a_database_has_heard(bots, request):
    async with AsyncExitStack() as stack:
        await (telegram := FakeTelegram()).start(stack, request)
        settings = {**telegram.settings, "allow": ["*"], "send_rate_limit": 0}
        config = tomlkit.dumps({"adapters": {"test": settings}})
        first, second = await bots.start(2, config)
        adapter = first.app.host.platforms.running["test"].adapter
        await first.until(lambda: first.app.host.platforms.running.is_up("test"))
        first.cable.carries.clear()
        telegram.push(telegram.message("@roost_bot hello", GROUP))
        await first.until(lambda: not first.app.host.store.cluster.is_sure)
        with pytest.raises(RateLimitedError):  # As after a freeze within the adapter's own pacing.
            await adapter.send(Outgoing(Session("test", "dm", "1"), MessageChain.of("late"), "key"))
        await telegram.hear("hello")
        assert (held(second), len(first.model.requests)) == ({"test"}, 1)
        first.cable.carries.set()
        await asyncio.gather(first.stop(), second.stop())


async def test_a_holder_that_was_replaced_does_not_win_its_adapter_back_in_a_restart(bots):
    first, second = await bots.start(2)
    first.cable.carries.clear()
    await first.until(lambda: held(second) and not held(first))
    first.app.host.store.cluster.set_timeout(60)  # It then waits long for one that has a better right.
    second.cable.cut()
    await first.until(lambda: not held(second))
    saying = asyncio.create_task(second.private().say("heard by the second"))
    first.cable.carries.set()
    await first.until(lambda: first.app.host.store.problem is None)
    second.cable.is_plugged = True
    await saying
    assert (await second.private().next()).text == "re: heard by the second"


async def test_an_old_process_stands_down_when_a_newer_one_has_changed_the_tables(bots, tmp_path):
    async def upgrade(script):
        (tmp_path / f"{newest_format() + 1:04}_next.sql").write_text(script)
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", NEWER_ROOST, bots.url, tmp_path)
        return await process.wait()

    (old,) = await bots.start(1)
    assert await upgrade("a script that fails") == 1
    await old.until(lambda: old.log.count("serves an adapter") == 2)
    assert await old.private().ask("still there?") == "re: still there?"
    assert await upgrade("CREATE TABLE added (id bigint)") == 0
    await old.until(lambda: "newer Roost" in (old.app.host.store.problem or ""))
    assert not held(old)
