"""What plugins take for granted on QQ."""

from contextlib import AsyncExitStack

import pytest

from tests.adapters.connecting import configure
from tests.adapters.fakes.onebot import BOT, GROUP, USER, FakeOneBot, RefusalError, segment

QQ = """
@filter.platform_adapter_type(filter.PlatformAdapterType.AIOCQHTTP)
async def hear(self, event):
    self.events.append(event)
    raw = event.message_obj.raw_message
    if raw.name == "notice.group_increase.approve":
        yield event.chain_result([At(qq=raw["user_id"]), Plain("welcome")])

@filter.command("quote")
async def quote(self, event):
    yield event.chain_result([Nodes([Node(uin=7, name="Owl", content=[Plain("hoot")]), Node([Plain("b")])])])
    try:
        await event.bot.api.call_action("refused")
    except Exception as error:
        yield event.plain_result(f"{error.retcode} {(await event.bot.get_login_info())['nickname']}")
"""


@pytest.fixture
async def qq(request, bot):
    async with AsyncExitStack() as stack:
        await (fake := FakeOneBot()).start(stack, request)
        await configure(bot, fake, "qq")
        yield fake


async def test_segments_notices_forwards_and_raw_calls(bot, star, qq):
    async def refuse(params):
        raise RefusalError

    probe, qq.actions["refused"] = await star(QQ), refuse
    probe.events = []
    picture = segment("image", file="a.png", url=qq.link("a.png"))
    said = [
        segment("at", qq=str(BOT)),
        segment("text", text=" /quote "),
        segment("at", qq="5", name="Bo"),
        picture,
    ]
    await qq.post(said, group=GROUP)
    await qq.hear("1200 Roost")
    [event] = probe.events
    assert type(event).__name__ == "AiocqhttpMessageEvent"
    assert (event.message_str, event.message_obj.message_str) == ("quote @Bo(5)", "/quote @Bo(5)")
    assert (event.unified_msg_origin, event.get_sender_id()) == (f"qq:GroupMessage:{GROUP}", str(USER))
    assert (event.get_messages()[3].file, event.get_messages()[3].url) == ("a.png", qq.link("a.png"))
    nodes = [node["data"] for node in qq.params_of("send_group_forward_msg")[0]["messages"]]
    assert [(node["user_id"], node["nickname"]) for node in nodes] == [("7", "Owl"), (str(BOT), str(BOT))]

    await qq.join()
    await qq.hear("welcome")
    assert probe.events[1].get_messages() == []
    assert qq.params_of("send_group_msg")[-1]["message"] == [
        segment("at", qq=str(USER)),
        segment("text", text=" "),
        segment("text", text="welcome"),
    ]
    assert not bot.model.requests


async def test_a_plugin_hears_of_the_connection(star, qq):
    probe = await star("""
        async def initialize(self):
            self.client, self.account = self.context.get_platform("aiocqhttp").get_client(), asyncio.Future()

            @self.client.on_websocket_connection
            async def connected(event):
                self.account.set_result(str(event.self_id))
    """)
    assert await probe.account == str(BOT)
    assert not hasattr(probe.client, "on_notice")
