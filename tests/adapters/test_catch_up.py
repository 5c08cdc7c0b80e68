import asyncio

import pytest

from core.adapter import CatchUp, RateLimitedError, RecentChat, RefusedError, catch_up
from core.chat import Message, MessageChain, Session, User
from tests.adapters.connecting import connect
from tests.adapters.fakes.onebot import FakeOneBot
from tests.adapters.harness import Harness

LISTENER = """
from core.plugin import BasePlugin, on

class Listener(BasePlugin):
    async def initialize(self):
        self.seen = []

    @on.im_message
    async def see(self, event):
        self.seen.append(event)
"""


def said(text, time, user="ann"):
    return Message(text, "bot", MessageChain.of(text), time, User(user))


@pytest.fixture
async def host(stack):
    host = Harness(None, FakeOneBot(), stack)
    host.chats = [RecentChat(Session("it", "dm", user), "last", 100) for user in ("bob", "ann")]
    return host


def heard(host):
    return [message.message_id for message in host.received]


async def test_a_new_message_waits_for_its_own_chats_history_alone(host):
    may_answer = asyncio.Event()

    async def history(session, since):
        await may_answer.wait()
        if session.session_id == "bob":
            raise RefusedError("The bot has left.")
        return [said("older", 99), said("last", 100), said("same second", 100), said("own", 101, "bot")]

    reader = CatchUp("it", host, history)
    reader.start()
    commit = reader.receive(said("new", 200))
    await reader.receive(said("elsewhere", 200, "cy"))
    may_answer.set()
    await commit
    assert heard(host) == ["elsewhere", "same second", "new"]
    await reader.close()


async def test_what_is_older_than_max_age_is_left(host):
    async def history(session, since):
        return [said("stale", 149), said("fresh", 150)] * (session.session_id == "ann")

    host.oldest = 150
    reader = CatchUp("it", host, history)
    reader.start()
    await reader.receive(said("new", 200))
    assert heard(host) == ["fresh", "new"]
    await reader.close()


async def test_a_failure_holds_nothing_up_and_leaves_the_gap_for_the_next_start(host, monkeypatch):
    monkeypatch.setattr(catch_up, "SAVE_AFTER", 0)
    await host.state.set("heard", {"time": 120, "ids": []})

    async def limited(session, since):
        raise RateLimitedError(60)

    async def history(session, since):
        return [said("missed", 130), said("new", 200)] * (session.session_id == "ann")

    reader = CatchUp("it", host, limited)
    reader.start()
    await reader.receive(said("new", 200))
    await reader.close()

    host.chats = [RecentChat(Session("it", "dm", "ann"), "new", 200)]
    reader = CatchUp("it", host, history)
    reader.start()
    await reader.receive(said("newest", 300))
    await reader.close()
    assert heard(host) == ["new", "missed", "new", "newest"]  # The host drops the repeat by its id.
    assert await host.state.get("heard") == {"time": 300, "ids": ["newest"]}


async def test_what_a_user_has_had_forgotten_does_not_come_back(bot, stack, request):
    await (fake := FakeOneBot()).start(stack, request)
    await bot.install("listener", LISTENER)
    await connect(bot, fake)
    await fake.post("somebody else's talk", group=30003, user=7)
    await fake.ask("a secret", chat="group", mention=True)
    await fake.say("/forget me", chat="group", mention=True)
    await fake.until(lambda: len(fake.sent) == 2)
    await bot.settle()
    await bot.restart()
    await fake.ask("hello again", chat="group", mention=True)
    assert fake.params_of("get_group_msg_history")
    assert [event.text.strip() for event in bot.plugin("listener").seen] == ["hello again"]
