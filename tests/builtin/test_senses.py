"""The chat model is scripted. The helper models are an OpenAI-compatible server on a socket."""

import asyncio
import base64
import hashlib
import io
import math
import wave
from array import array

import pysilk
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.chat import Image, MessageChain, Record, Reply, Sticker

CAT, DOG, VOICE = b"\x89PNG a cat on a mat", b"\x89PNG a dog in a bog", b"OggS some speech"


class Helpers:
    def __init__(self):
        self.calls = []
        self.is_broken = False

    async def handle(self, request):
        kind = request.path.rpartition("/")[2]
        is_upload = kind == "transcriptions"
        body = (await request.post())["file"].file.read() if is_upload else await request.json()
        self.calls.append((kind, body))
        if self.is_broken:
            return web.json_response({"error": {"message": "no"}}, status=400)
        if kind == "speech":
            return web.Response(body=VOICE, content_type="audio/ogg")
        if kind == "generations":
            return web.json_response({"data": [{"b64_json": base64.b64encode(DOG).decode()}]})
        if is_upload:
            return web.json_response({"text": "see you at eight"})
        url = body["messages"][0]["content"][1]["image_url"]["url"]
        caption = base64.b64decode(url.partition(",")[2])[5:].decode()
        return web.json_response({"choices": [{"message": {"content": caption}, "finish_reason": "stop"}]})


@pytest.fixture
async def helpers(bot):
    helpers, app = Helpers(), web.Application()
    app.router.add_post("/{path:.*}", helpers.handle)
    async with TestServer(app) as server:
        await bot.configure(f"""
            [providers.scripted]
            modalities = ["text"]
            [providers.helpers]
            base_url = "{server.make_url("/v1")}"
            stream = false
            retries = 0
            [models]
            vision = "helpers:eyes"
            transcription = "helpers:ears"
            speech = "helpers:mouth"
            image = "helpers:hand"
        """)
        yield helpers


async def test_a_picture_is_captioned_only_when_a_turn_needs_it(bot, helpers):
    club = bot.group()
    await club.say(Image(CAT), user="bob")
    await bot.settle()
    assert helpers.calls == []
    await club.ask(Reply("7", chain=MessageChain([Image(DOG)])), "which is cuter?")
    assert "[Image a cat on a mat" in bot.model.last.text
    assert "[Image a dog in a bog" in bot.model.last.text


async def test_the_same_content_is_read_once_across_chats_and_restarts(bot, helpers):
    await asyncio.gather(*(bot.group(name).ask(Image(CAT), Record(VOICE)) for name in "abc"))
    await bot.restart()
    await bot.private().ask(Sticker(sticker=CAT), Record(VOICE))
    assert bot.model.last.question == "[Sticker a cat on a mat][Record see you at eight]"
    assert sorted(kind for kind, _ in helpers.calls) == ["completions", "transcriptions"]


async def test_the_cache_is_open_to_plugins_and_forgets(bot, helpers):
    captions, md5 = bot.plugin("senses").captions, hashlib.md5(CAT).hexdigest()
    await captions.set(md5, "Our mascot")
    await bot.private().ask(Image(CAT))
    assert "[Image Our mascot" in bot.model.last.text
    bot.clock.advance(31 * 86400)
    await captions.set("other", "Something else")
    assert await captions.get(md5) is None
    await bot.plugin("senses").ctx.chats.erase("test:alice")
    assert await captions.get("other") is None


async def test_a_model_that_can_see_gets_no_caption(bot, helpers):
    await bot.configure('[providers.scripted]\nmodalities = ["text", "image"]')
    await bot.private().ask(Image(CAT))
    assert helpers.calls == []
    assert "[Image file_path: " in bot.model.last.text


@pytest.mark.parametrize("tencent", [True, False])
async def test_silk_reaches_the_model_as_wav(bot, helpers, tencent):
    tone = array("h", (int(8000 * math.sin(n * 2 * math.pi * 440 / 24000)) for n in range(24000)))
    pysilk.encode(io.BytesIO(tone.tobytes()), silk := io.BytesIO(), 24000, 24000, tencent=tencent)
    bot.platform.files["voice"] = silk.getvalue() + (b"" if tencent else b"\xff\xff")
    await bot.private().ask(Record.on_platform("test", "voice"))
    assert bot.model.last.question == "[Record see you at eight]"
    with wave.open(io.BytesIO(helpers.calls[0][1])) as wav:
        samples, rate = array("h", wav.readframes(10**6)), wav.getframerate()
    half_a_second = range(rate // 4, rate * 3 // 4)
    assert sum(samples[n] < 0 <= samples[n + 1] for n in half_a_second) == pytest.approx(220, abs=2)


async def test_what_cannot_be_read_is_a_placeholder_and_is_not_cached(bot, helpers):
    helpers.is_broken = True
    bot.model.will("Sorry?")
    damaged = Record(b"\x02#!SILK_V3\xff\x7f not really")
    assert await bot.private().ask(Image(CAT), Record(VOICE), damaged) == "Sorry?"
    assert "[Image (could not be seen)" in bot.model.last.text
    assert bot.model.last.text.count("[Record (could not be heard)]") == 2
    helpers.is_broken = False
    await bot.private().ask(Image(CAT))
    assert "[Image a cat on a mat" in bot.model.last.text


async def test_the_model_speaks_and_draws(bot, helpers):
    await bot.configure('[chats."test:gm:club".plugins.senses]\nvoice = "nova"')
    bot.model.will("<msg><record>good night</record></msg><msg><img>a dog</img></msg>")
    await bot.group().say("say good night, with a dog", mention=True)
    assert [await sent.chain[0].to_bytes() for sent in await bot.group().replies()] == [VOICE, DOG]
    (_, speech), (_, drawing) = helpers.calls
    assert (speech["input"], speech["voice"], drawing["prompt"]) == ("good night", "nova", "a dog")


async def test_a_reply_that_cannot_be_spoken_or_drawn_is_written(bot, helpers):
    helpers.is_broken = True
    bot.model.will("<msg><record>good night</record></msg><msg><img>a dog</img></msg>")
    assert await bot.group().ask("go on") == "good night\n(I could not draw that.)"


async def test_a_chat_can_do_without(bot, helpers):
    off = "\n".join(f"{sense} = false" for sense in ("see", "hear", "speak", "draw"))
    await bot.configure(f'[chats."test:gm:club".plugins.senses]\n{off}')
    await bot.group().ask(Image(CAT), Record(VOICE))
    assert helpers.calls == []
    assert "<msg>" not in bot.model.last.text


async def test_a_spoken_reply_does_not_get_past_the_word_filter(bot, helpers):
    await bot.configure('[plugins.moderation]\nsettings = { words = ["turnip"] }')
    bot.model.will("<msg><record>you turnip</record></msg>")
    assert await bot.group().ask("go on") == "you ■■■"
