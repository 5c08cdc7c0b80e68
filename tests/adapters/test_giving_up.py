"""A message that a platform will not take neither jams its chat nor arrives again and again."""

import asyncio

import pytest

from adapters.onebot import OneBotAdapter
from adapters.onebot import adapter as onebot
from core.adapter import RefusedError, UnavailableError
from core.chat import File
from core.platforms import attempts, connection
from tests.adapters.fakes.onebot import GROUP, USER, FakeOneBot
from tests.adapters.harness import Harness

PRIVATE, IN_GROUP = f"dm:{USER}", f"gm:{GROUP}"


@pytest.fixture
async def qq(stack, request):
    fake = FakeOneBot()
    fake.max_frame = 50_000
    await fake.start(stack, request)
    return fake


@pytest.fixture
async def harness(qq, stack, monkeypatch):
    for name in ("FIRST_PAUSE", "LONGEST_PAUSE", "SETTLED_AFTER"):
        monkeypatch.setattr(connection, name, 0.02)
    return await Harness(OneBotAdapter, qq, stack).launch().reaches("up")


async def test_a_message_that_breaks_the_connection_is_given_up_and_takes_no_other_with_it(qq, harness):
    async def slowly(params):
        socket = qq.socket
        await asyncio.sleep(0.05)
        return None if socket.closed else qq.act("send_group_msg", params)

    qq.actions["send_group_msg"] = slowly
    innocent = asyncio.create_task(harness.deliver(IN_GROUP, "innocent"))
    with pytest.raises(RefusedError, match="broke each time"):
        await harness.deliver(PRIVATE, File(bytes(100_000), "big.zip"))
    await innocent
    await harness.deliver(PRIVATE, "next")
    assert {sent.text for sent in qq.sent} == {"innocent", "next"}
    assert qq.connections == 1 + attempts.MAX_BREAKS


async def test_a_connection_that_does_not_hold_by_itself_costs_no_message(qq, harness, monkeypatch):
    monkeypatch.setattr(connection, "SETTLED_AFTER", 1)
    qq.actions["send_private_msg"] = lambda params: asyncio.Event().wait()
    sending = asyncio.create_task(harness.deliver(PRIVATE, "hello"))
    await qq.until(lambda: qq.calls)
    for _ in range(2 * attempts.MAX_BREAKS):
        await qq.until(lambda: qq.socket is not None)
        await qq.cut()
    qq.actions.clear()
    await sending
    assert [sent.text for sent in qq.sent] == ["hello"]


@pytest.mark.parametrize(("content", "copies"), [(File(b"a,b", "t.csv"), 1), ("hello", 2)])
async def test_what_is_never_confirmed_is_not_sent_again_and_again(qq, harness, monkeypatch, content, copies):
    for name in ("SEND_TIMEOUT", "UPLOAD_TIMEOUT"):
        monkeypatch.setattr(onebot, name, 0.05)
    for action in ("upload_private_file", "send_private_msg"):
        qq.actions[action] = lambda params: asyncio.Event().wait()
    with pytest.raises(RefusedError, match="may still arrive"):
        await harness.deliver(PRIVATE, content)
    await qq.until(lambda: len(qq.calls) == copies)


async def test_a_message_that_alone_keeps_failing_is_given_up(qq, harness, monkeypatch):
    send = harness.adapter.send

    async def fail_on_one(message):
        if message.chain.plain_text != "bad":
            return await send(message)
        await harness.deliver(IN_GROUP, "good")
        raise UnavailableError("500")

    monkeypatch.setattr(harness.adapter, "send", fail_on_one)
    with pytest.raises(RefusedError, match="500"):
        await harness.deliver(PRIVATE, "bad")
    assert len(qq.sent) == attempts.MAX_UNAVAILABLE
