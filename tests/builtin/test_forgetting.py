"""/reset and /forget me, while something else is under way."""

import asyncio

import pytest

from core.testing import call
from tests.builtin.planning.scripts import to_user
from tests.builtin.test_memory import summarise_with, summary_of, talk
from tests.database import rows

GATE = """
import asyncio
from core.plugin import BasePlugin, Priority, on

class Gate(BasePlugin):
    async def initialize(self):
        self.reached, self.opened, self.passed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @on.chat_reset(Priority.HIGH)
    @on.user_erased(Priority.HIGH)
    async def first(self, *_):
        self.reached.set()
        await self.opened.wait()

    @on.chat_reset(Priority.LOW)
    @on.user_erased(Priority.LOW)
    async def last(self, *_):
        self.passed.set()
"""


class HeldAnswer:
    """The model's, which it gives once `released` is set."""

    def __init__(self, answer):
        self.answer, self.asked, self.released = answer, asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.asked.set()
        await self.released.wait()
        return self.answer


@pytest.fixture
async def summarised(bot):
    """Alice's private chat, with a summary."""
    await bot.configure('[chat]\nhistory_turns = 2\n[models]\nfast = "scripted:quick"')
    summarise_with(bot, lambda request: "alice counted lines")
    await talk(chat := bot.private(), 8)
    await summary_of(bot, chat)
    return chat


@pytest.fixture
async def gate(bot):
    """A plugin that keeps a reset or an erasure from the others, until it is `opened`."""
    await bot.install("gate", GATE)
    return bot.plugin("gate")


async def test_forget_me_drops_a_summary_although_memory_is_reloaded_meanwhile(bot, summarised, gate):
    await summarised.say("/forget me")
    await gate.reached.wait()
    scope = bot.app.host.plugins.registry.live.commands["forget"].scope
    reloading = asyncio.create_task(bot.configure("[plugins.memory.settings]\nrecall = 9"))
    await scope.closing.wait()
    gate.opened.set()
    await reloading
    assert (await summarised.next()).text.startswith("I have erased")
    assert await summarised.ask("/memory") == "I remember nothing in this chat."


@pytest.mark.parametrize("command", ["/reset", "/forget me"])
async def test_stop_does_not_leave_the_forgetting_half_done(bot, summarised, gate, command):
    await summarised.say(command)
    await gate.reached.wait()
    assert await bot.app.host.chats.stop(summarised.sid)
    gate.opened.set()
    await bot.until(gate.passed.is_set)
    assert await summarised.ask("/memory") == "I remember nothing in this chat."


async def erase_alice_in_a_shared_turn(bot, answer):
    """Alice and Bob ask together, and she erases her data before the model has answered."""
    bot.model.will(earlier := HeldAnswer("fine"), shared := HeldAnswer(answer), "done")
    club = bot.group()
    await club.say("hello", user="carol", mention=True)
    await earlier.asked.wait()
    await club.say("zebra", user="alice", mention=True)
    await club.say("walrus", user="bob", mention=True)
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 2)
    earlier.released.set()
    await shared.asked.wait()
    await bot.private().ask("/forget me")
    shared.released.set()
    await bot.settle()


def stored(bot):
    return str([rows(bot.home, f"SELECT * FROM {table}") for table in ("plugin_values", "passages")])


@pytest.mark.parametrize(
    "answer", [call("remember", fact="zebra"), call("remind", text="zebra", when="in 5 minutes")]
)
async def test_a_turn_that_goes_on_for_others_saves_nothing_for_an_erased_user(bot, answer):
    await erase_alice_in_a_shared_turn(bot, answer)
    assert "zebra" not in stored(bot)
    assert "ask again" in bot.model.last.results[0]


async def test_a_plan_that_goes_on_for_others_keeps_nothing_of_an_erased_user(bot):
    await bot.configure("""
        [plugins.planner]
        enabled = true
        settings = { always = true, plugin_only = true }
        [roles.planners]
        users = ["test:alice", "test:bob"]
        allow = ["plugin:planner"]
    """)
    await erase_alice_in_a_shared_turn(bot, to_user("planned"))
    assert (await bot.group().replies())[-1].text == "planned"
    assert "zebra" not in stored(bot)


@pytest.mark.parametrize(("command", "user"), [("/reset", "admin"), ("/forget me", "alice")])
async def test_a_digest_leaves_out_what_was_forgotten_while_it_was_written(bot, command, user, monkeypatch):
    monkeypatch.setattr("core.pipeline.routing.COMMAND_HEAD_START", 0)
    bot.model.will(first := HeldAnswer("zebra, walrus"), "walrus")
    club = bot.group()
    await club.say("zebra", user="alice")
    await club.say("walrus", user="bob")
    await club.say("/digest", user="bob")
    await first.asked.wait()
    await club.say(command, user=user)
    await club.next()
    first.released.set()
    expected = "Nobody has said anything in that time." if command == "/reset" else "messages:\nwalrus"
    assert (await club.next()).text.endswith(expected)


async def test_a_caption_that_is_written_during_an_erasure_is_not_cached(bot):
    captions, look = bot.plugin("senses").captions, HeldAnswer("zebra")
    reading = asyncio.create_task(captions.get_or_read(b"a picture", lambda: look(None)))
    await look.asked.wait()
    await bot.private().ask("/forget me")
    look.released.set()
    assert await reading == "zebra"
    assert "zebra" not in stored(bot)
