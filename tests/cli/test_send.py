import asyncio

import pytest
from click.testing import CliRunner

from core.cli import main


@pytest.fixture
def send(bot, monkeypatch):
    monkeypatch.chdir(bot.home)

    async def send(*arguments, stdin=None):
        result = await asyncio.to_thread(CliRunner().invoke, main, ["send", *arguments], stdin)
        return result.exit_code, result.output

    return send


async def test_a_running_bot_sends_it_with_no_web_server(bot, send):
    assert await send("test:gm:club", "Backup", "done") == (
        0,
        "The bot has taken the message for test:gm:club.\n",
    )
    assert (await bot.group().next()).text == "Backup done"


async def test_with_no_bot_running_they_go_out_once_and_in_order_at_the_start(bot, send):
    await bot.stop()
    assert "No bot is running" in (await send("test:gm:club", stdin="第一\nline two\n".encode()))[1]
    await send("test:gm:club", "-", stdin="second")
    await bot.start()
    assert [(await bot.group().next()).text for _ in range(2)] == ["第一\nline two", "second"]
    await bot.restart()
    await bot.sync()
    assert await bot.group().replies() == []


@pytest.mark.parametrize(
    ("chat", "stdin", "problem"),
    [
        ("123", "hi", "is not a chat id"),
        ("tets:gm:1", "hi", 'no adapter "tets"'),
        ("test:gm:1", " \n", "empty"),
        ("test:gm:1", b"\xff\xfe", "not UTF-8"),
        pytest.param("test:gm:1", "x" * 100_001, "message_chars", id="long"),
    ],
)
async def test_what_cannot_be_sent_is_an_error(send, chat, stdin, problem):
    code, output = await send(chat, stdin=stdin)
    assert (code, problem in output) == (1, True), output


async def test_after_two_dashes_even_the_home_option_is_text(bot, send):
    await send("test:gm:club", "--", "Start", "it", "with", "--home", "bot")
    assert (await bot.group().next()).text == "Start it with --home bot"
