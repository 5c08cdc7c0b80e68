import base64

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.testing import call
from tests.files import PNG


@pytest.fixture
async def studio(bot, monkeypatch):
    """An OpenAI-compatible server for pictures and clips, and the forms that it was sent."""
    forms = []

    async def answer(request):
        if request.method == "POST":
            forms.append(
                {k: v.file.read() if hasattr(v, "file") else v for k, v in (await request.post()).items()}
            )
        return {
            "images/edits": web.json_response(
                {"data": [{"b64_json": base64.b64encode(PNG + b"new").decode()}]}
            ),
            "videos": web.json_response({"id": "v1", "status": "queued"}),
            "videos/v1": web.json_response({"id": "v1", "status": "completed"}),
            "videos/v1/content": web.Response(body=b"a clip"),
        }[request.match_info["route"]]

    monkeypatch.setattr("core.provider.openai.media.VIDEO_POLL_SECONDS", 0)
    app = web.Application()
    app.router.add_route("*", "/v1/{route:.*}", answer)
    async with TestServer(app) as server:
        await bot.configure(f"""
            [providers.studio]
            base_url = "{server.make_url("/v1")}"
            [models]
            image = "studio:painter"
            video = "studio:camera"
        """)
        yield forms


async def test_a_selfie_is_drawn_from_the_portrait(bot, studio):
    (bot.home / "me.png").write_bytes(PNG)
    await bot.configure('[plugins.selfie]\nenabled = true\nsettings = { picture = "me.png" }')
    bot.model.will("<msg><selfie>the character at sea</selfie></msg>")
    await bot.private().say("where are you?")
    assert await (await bot.private().next()).chain[0].to_bytes() == PNG + b"new"
    assert studio == [{"model": "painter", "prompt": "the character at sea", "image": PNG}]


async def test_a_video_follows_the_reply(bot, studio):
    await bot.configure("[plugins.video]\nenabled = true")
    bot.model.will("<msg><text>Wait.</text></msg><msg><video>waves</video><video>more</video></msg>")
    await bot.private().say("film the sea")
    chains = sorted([(await bot.private().next()).chain for _ in "12"], key=lambda chain: chain.plain_text)
    assert (await chains[0][0].to_bytes(), chains[1].plain_text) == (b"a clip", "Wait.")
    assert studio == [{"model": "camera", "prompt": "waves"}]


async def test_session_send_speaks_in_a_known_chat_for_an_admin(bot):
    await bot.configure("[plugins.sessions]\nenabled = true")
    await bot.group().ask("hello")
    await bot.private().ask("hello")
    assert "test:gm:club" not in bot.model.last.text
    bot.model.will(call("session_send", target="test:dm:stranger", description="hi"))
    assert "you have no chat test:dm:stranger" in await bot.private("admin").ask("greet them")
    assert "test:gm:club" in bot.model.last.text
    bot.model.will(call("session_send", target="test:gm:club", description="lunch is at one"))
    await bot.private("admin").ask("tell the club")
    assert "lunch is at one" in (await bot.group().next()).text


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ("<reasoning>one <msg> will do</reasoning>\n<mood>ok</mood>\n<msg><text>hi</text></msg>", "hi"),
        ("<msg>a</msg><note>private</note><msg><text><b>b</b></text></msg><note>too</note>", "a\n<b>b</b>"),
        ("<reasoning>say nothing</reasoning><msg/>", ""),
        ("<reply_block><msg>inside</msg></reply_block>", "<reply_block>\ninside\n</reply_block>"),
    ],
)
async def test_an_unknown_tag_beside_the_messages_is_not_sent(bot, reply, sent):
    bot.model.will(reply)
    assert await bot.private().ask("hello") == sent
