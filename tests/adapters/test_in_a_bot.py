"""Adapters in a running bot: those that are not bundled, with the documented example, and several at once."""

import asyncio
import re
import sys
from pathlib import Path

import aiohttp
import pytest
import tomlkit
from aiohttp.web import Response

from tests.adapters.connecting import configure
from tests.adapters.fake import Attachment, free_port
from tests.adapters.fakes.discord import FakeDiscord
from tests.adapters.fakes.slack import FakeSlack
from tests.adapters.fakes.telegram import FakeTelegram

PAGE = (Path(__file__).parents[2] / "docs" / "adapters.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]


async def talk_to_the_example(bot, stack):
    callers = asyncio.Queue()
    server = await asyncio.start_server(lambda *streams: callers.put_nowait(streams), "127.0.0.1", 0)
    stack.callback(server.close)
    address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    await bot.configure(f'[adapters.mine]\ntype = "lines"\nserver = "{address}"\nallow = ["ann"]')
    bot.model.will("**Hello**\nthere")
    async with asyncio.timeout(30):
        reader, writer = await callers.get()
        stack.callback(writer.close)
        writer.write(b"1 ann hi\n")
        return [await reader.readline(), await reader.readline()]


async def test_an_adapter_can_be_a_plugin_folder(bot, stack):
    await bot.install("lines", {"adapter.py": "from .lines import LinesAdapter", "lines.py": EXAMPLE})
    assert await talk_to_the_example(bot, stack) == [b"ann Hello\n", b"ann there\n"]


async def test_an_adapter_can_be_an_installed_package(bot, stack, tmp_path, monkeypatch):
    (record := tmp_path / "site" / "roost_lines-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: roost-lines\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[roost.adapters]\nlines = roost_lines:LinesAdapter\n")
    (record.parent / "roost_lines.py").write_text(EXAMPLE)
    monkeypatch.syspath_prepend(record.parent)
    stack.callback(sys.modules.pop, "roost_lines", None)
    assert await talk_to_the_example(bot, stack) == [b"ann Hello\n", b"ann there\n"]


async def test_a_folder_can_extend_a_bundled_adapter(bot, stack, request):
    code = """
        from adapters.telegram import TelegramAdapter

        class Signing(TelegramAdapter):
            def split(self, chain):
                return super().split(chain.text(" (signed)"))
    """
    await bot.install("signing", {"adapter.py": code})
    await (fake := FakeTelegram()).start(stack, request)
    await configure(bot, fake, type="signing")
    await fake.say("hello")
    assert (await fake.hear("hello")).text == "re: hello (signed)"


@pytest.mark.parametrize("kind", [FakeTelegram, FakeDiscord, FakeSlack])
async def test_two_adapters_of_one_type_run_at_once(bot, stack, request, kind):
    fakes = {"one": kind(), "two": kind()}
    for fake in fakes.values():
        await fake.start(stack, request)
    tables = {name: fake.settings | {"allow": "*"} for name, fake in fakes.items()}
    await bot.configure(tomlkit.dumps({"adapters": tables}))
    for name, fake in fakes.items():
        await fake.say(name)
        await fake.hear(name)
    assert [[sent.text for sent in fake.sent] for fake in fakes.values()] == [["re: one"], ["re: two"]]


async def test_with_another_prefix_the_menu_is_empty(bot, stack, request):
    await (fake := FakeTelegram()).start(stack, request)
    fake.menu = ["stale"]
    await bot.install(
        "owls",
        """
        from core.plugin import BasePlugin, register

        class Owls(BasePlugin):
            @register.command(help="Hoot.")
            async def hoot(self, event): ...
        """,
    )
    await bot.configure(tomlkit.dumps({"chat": {"command_prefix": "!"}, "adapters": {"tg": fake.settings}}))
    await fake.until(lambda: fake.menu == [])


async def test_a_webhook_is_served_without_the_web_token(bot, stack, request):
    await (fake := FakeTelegram()).start(stack, request)
    table = fake.settings | {"allow": "*", "webhook_url": "https://bot.example", "webhook_secret": "s3cret"}
    web = {"enabled": True, "listen": f"127.0.0.1:{free_port()}"}
    await bot.configure(tomlkit.dumps({"web": web, "adapters": {"tg": table}}))
    await fake.until(lambda: fake.webhook)
    update = {"update_id": 1, "message": fake.message("hooked")}
    async with aiohttp.ClientSession(headers={"X-Telegram-Bot-Api-Secret-Token": "s3cret"}) as http:
        for _ in range(2):
            assert (await http.post(f"http://{web['listen']}/telegram/tg", json=update)).status == 200
    await fake.hear("hooked")
    await bot.settle()
    assert [sent.text for sent in fake.sent] == ["re: hooked"]


async def test_a_token_in_an_error_page_reaches_neither_the_log_nor_the_model(
    bot, stack, request, short_pauses
):
    await (fake := FakeTelegram()).start(stack, request)
    token = fake.settings["token"]
    for method in ("getMe", "getFile", "sendMessage"):
        fake.calls.answer_next(method, Response(status=502, text=f"No route for /bot{token}/{method}"))
    await configure(bot, fake)
    await fake.say("look", attachment=Attachment("owl.png", b"", "image/png"))
    await fake.hear("re: ")
    assert "No route for" in bot.log
    assert token not in bot.log + bot.model.last.text + fake.sent[0].text
