from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from core.chat import File, Image, encode_chain
from tests.files import PNG

MAPS = """
from core.chat import Image
from core.plugin import BasePlugin, register

class Maps(BasePlugin):
    @register.command
    async def show(self, event, port, path, key):
        return Image(f"http://127.0.0.1:{port}/{path}?k=sk-{key}")
"""


async def test_a_picture_reaches_the_model_for_its_turn_and_the_next(bot):
    bot.platform.files["cat"] = PNG
    chat = bot.private()
    await chat.ask("look", Image.on_platform("test", "cat"))
    (path,) = bot.model.last.messages[-1]["images"]
    assert Path(path).read_bytes() == PNG
    await chat.ask("what colour?")
    assert bot.model.last.messages[1]["images"] == [path]
    await chat.ask("thanks")
    assert not any("images" in message for message in bot.model.last.messages)


async def test_what_cannot_be_fetched_leaves_a_placeholder_and_the_text_is_answered(bot):
    await bot.configure("[media]\nattachment_mb = 0.001")
    bot.platform.files.update(expired=b'{"retcode": -5503007}', big=PNG * 1000)
    for ref in ("expired", "big", "file:///etc/passwd"):
        answer = await bot.private().ask(Image.on_platform("test", ref), "this?")
        assert answer == "re: [Image (could not be loaded)]this?"
    assert "limit of 0.001 MB" in await bot.private().ask(File(b"x" * 2000), "inline")
    await bot.configure("[media]\nattachment_mb = inf")
    assert "could not be loaded" not in await bot.private().ask(Image.on_platform("test", "big"), "this?")


async def test_a_file_that_a_plugin_removes_after_sending_still_arrives(bot):
    code = """
    from core.chat import File
    from core.plugin import BasePlugin, register

    class Report(BasePlugin):
        @register.command
        async def report(self, event):
            path = self.ctx.get_plugin_data_dir() / "report.txt"
            path.write_text("figures")
            self.result = await event.reply(File(path))
            path.unlink()
    """
    await bot.install("report", code)
    bot.platform.set_online(False)
    await bot.private().ask("/report")
    assert bot.plugin("report").result.queued
    bot.platform.set_online(True)
    (file,) = (await bot.private().next()).chain
    assert (file.name, await file.to_bytes()) == ("report.txt", b"figures")


async def test_erasing_a_user_removes_the_pictures_that_nobody_else_has_sent(bot):
    bot.platform.files.update(cat=PNG, dog=PNG + b" of a dog")
    await bot.private("bob").ask(Image.on_platform("test", "dog"))
    (bobs,) = bot.model.last.messages[-1]["images"]
    await bot.private().ask(Image.on_platform("test", "cat"), Image.on_platform("test", "dog"))
    await bot.group().say(Image(PNG + b" that only a group saw"))
    assert len(list(Path(bobs).parent.iterdir())) == 4  # Each chat has its own copy.
    await bot.private().ask("/forget me")
    assert list(Path(bobs).parent.iterdir()) == [Path(bobs)]


@pytest.mark.parametrize("written", ["sk-top+secret", "sk-top%2Bsecret"])
async def test_an_address_that_holds_a_secret_is_fetched_and_not_passed_on(bot, written):
    async def serve(request):
        return web.Response(body=PNG, status=200 if request.path == "/map" else 404)

    await bot.configure('media.trusted_hosts = ["127.0.0.1"]\nproviders.maps.api_key = "sk-top+secret"')
    await bot.install("maps", MAPS)
    chat = bot.private()
    async with RawTestServer(serve) as server:
        refusal = await chat.ask(f"/show {server.port} gone {written[3:]}")
        await chat.say(f"/show {server.port} map {written[3:]}")
        chain = (await chat.next()).chain
    assert await chain[0].to_bytes() == PNG
    assert "404" in refusal
    assert "sk-top" not in f"{encode_chain(chain)} {refusal} {bot.log}"
