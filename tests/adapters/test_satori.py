import asyncio
import math

import pytest
from satori import model

from adapters.satori import SatoriAdapter, markup
from core.adapter import RefusedError, SetupError
from core.chat import At, MediaError, Reply
from tests.adapters.fakes.satori import BOT, USER, FakeSatori
from tests.adapters.harness import Harness

pytestmark = pytest.mark.slow


@pytest.fixture
async def satori(stack, request):
    await (fake := FakeSatori()).start(stack, request)
    return fake


@pytest.fixture
async def harness(satori, stack):
    return await Harness(SatoriAdapter, satori, stack).launch().reaches("up")


async def test_one_adapter_is_one_login_and_waits_while_that_is_offline(satori, harness):
    assert await harness.adapter.check() == "Logged in to kook as bot-1."
    satori.logins.append(other := model.Login(sn=1, platform="line", user=model.User("bot-9")))
    with pytest.raises(SetupError, match=r"kook bot-1, line bot-9\. Set platform"):
        await harness.adapter.check()
    await harness.start(platform="kook", url=f"{satori.settings['url']}/v1/")
    await satori.write("on another platform", login=other)
    await satori.push("message-created", channel=None, guild=None, user=None)
    await satori.say("mine")
    await harness.hear("mine")
    assert harness.texts == ["mine"]

    satori.logins[0].status = model.LoginStatus.OFFLINE
    await satori.push("login-updated")
    await asyncio.wait_for(until(lambda: harness.connection.state == "down"), 30)
    satori.logins[0].status = model.LoginStatus.ONLINE
    await harness.reaches("up")


async def until(condition):
    while not condition():  # noqa: ASYNC110 - the harness is not told when `run` raises
        await asyncio.sleep(0.01)


async def test_a_restart_goes_on_from_the_last_commit_and_still_knows_its_channels(satori, harness):
    await satori.say("committed")
    await satori.say("in the group", chat="group")
    said = await harness.hear("in the group")
    await until(lambda: "1" in harness.state.values())
    harness.may_commit.clear()
    await satori.say("not committed", chat="group")
    await harness.hear("not committed")
    await harness.stop()
    await satori.leave()
    await satori.say("missed", chat="group")
    harness.received.clear()
    harness.may_commit.set()
    harness.oldest = math.inf
    await harness.start()
    await harness.hear("missed")
    assert harness.texts == ["not committed", "missed"]
    await harness.deliver(f"dm:{USER.id}", "unasked")
    assert (await satori.hear("unasked")).chat == "private"
    assert (await harness.adapter.get_member(said.session, USER.id)).nickname == "Alice"
    with pytest.raises(RefusedError, match="cannot do this on kook"):
        await harness.deliver("dm:unknown", "unasked")


async def test_an_answer_carries_its_referrer_and_is_pushed_when_that_fails(satori, harness):
    await satori.say("question")
    question = await harness.hear("question")
    await harness.deliver(f"dm:{USER.id}", Reply(question.message_id), At('a"b'), " **1**\n<at type='all'/>")
    assert satori.calls[-1][1] == {
        "channel_id": "direct-4",
        "content": """<quote id="m1"/><at id="a&quot;b"/> <b>1</b><br/>&lt;at type='all'/&gt;""",
        "referrer": {"to": "m1"},
    }
    satori.takes_replies = False
    await harness.deliver(f"dm:{USER.id}", "late")
    await satori.hear("late")


async def test_the_gateway_fetches_what_only_it_can_and_nothing_but_files(satori, harness):
    satori.files["a b.png?key=1&size=2"] = b"picture"
    assert await harness.adapter.download("https://cdn.invalid/a b.png?key=1&size=2") == b"picture"
    for path in ("_api/users", "../../meta", "%2e%2e/meta"):
        with pytest.raises(MediaError):
            await harness.adapter.download(f"internal:kook/{BOT.id}/{path}")


def test_elements_are_read():
    chain = markup.read(
        '<quote id="q"><author id="7" name="Bo"/>earlier</quote><b>1 &lt;</b> 2<br/><a href="https://a.test">see</a>'
        '<at type="all"/><message forward><message><author id="8"/>passed on</message></message>'
        '<img src="/etc/hostname"/><file src="data:text/plain;base64,aGk=" title="hi.txt"/>',
        "it",
    )
    reply, text, everyone, forward, image, file = chain
    assert (reply.message_id, reply.sender_id, reply.chain.plain_text) == ("q", "7", "earlier")
    assert (text.text, everyone.text) == ("1 < 2\nsee (https://a.test)", "@all")
    assert [inner.plain_text for inner in forward.chains] == ["passed on"]
    assert (image.path, image.origin) == (None, ("it", "/etc/hostname"))
    assert (file.name, file.file_type) == ("hi.txt", "data_url")
