import json
import re
import sys
from pathlib import Path

import psutil
import pytest

from core.config import ConfigError, parse_config
from core.testing import TestBot, call
from tests.chatting import use

pytestmark = pytest.mark.slow

SERVER = str(Path(__file__).with_name("misbehaving_server.py"))


def table(label, *tools, more=""):
    command, args = json.dumps(sys.executable), json.dumps([SERVER, label, *tools])
    return f'[mcp."{label}"]\ncommand = {command}\nargs = {args}\n{more}\n'


def process_of(bot, label):
    return psutil.Process(int((bot.home / f"{label}.pid").read_text()))


async def test_every_name_is_legal_and_reaches_its_own_tool(bot):
    long = "very_long_" * 8
    servers = {
        "a": [
            "search",
            "Search",
            "docs.search",
            "docs_search",
            f"{long}1",
            f"{long}2",
            "b__c",
            "搜索",
            "查询",
        ],
        "a__b": ["search", "c"],
        "天气": ["search", "3d"],
    }
    await bot.configure("".join(table(label, *tools) for label, tools in servers.items()))
    names = [name for label in servers for name in bot.info(f"mcp-{label}").tools]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert {"a__search", "a__docs_search"} <= set(names)
    assert [await use(bot, name) for name in names] == [
        f"{label} ran {tool}" for label, tools in servers.items() for tool in tools
    ]


async def test_a_crash_costs_one_call(bot):
    await bot.configure(table("s", "crash", "work"))
    result = await use(bot, "s__crash")
    assert "exited with code 3" in result
    assert "out of cheese" in result
    assert await use(bot, "s__work") == "s ran work"


async def test_a_server_that_dies_while_idle_comes_back_with_its_present_tools(bot):
    await bot.configure(table("s", "grow"))
    await use(bot, "s__grow")
    await bot.until(lambda: bot.info("mcp-s").tools == ["s__grow", "s__grown"])
    assert await use(bot, "s__grown") == "s ran grown"
    process_of(bot, "s").kill()
    await bot.until(lambda: bot.info("mcp-s").tools == ["s__grow"])


async def test_noise_and_a_long_line_do_no_harm(bot):
    await bot.configure(table("s", "flood"))
    assert re.fullmatch(r"x+\n\[... 170003 characters truncated ...\]\nx+end", await use(bot, "s__flood"))
    assert "Welcome!" in bot.log
    assert bot.log.count("noise") < 5000


async def test_an_error_and_a_hang_are_results(bot):
    await bot.configure(table("s", "refuse", "hang", "work") + "[plugins.mcp-s]\ntimeout = 1")
    assert await use(bot, "s__refuse") == "Error: s ran refuse"
    assert "timed out after 1 s" in await use(bot, "s__hang")
    assert await use(bot, "s__work") == "s ran work"


async def test_a_server_that_is_stuck_in_a_call_is_replaced(bot, monkeypatch):
    monkeypatch.setattr("core.formats.mcp.session.PROBE_SECONDS", 0.1)
    await bot.configure(table("s", "block", "work"))
    bot.model.will(call("s__block"))
    await bot.private().say("go")
    await bot.until(lambda: "blocking" in bot.log)
    await bot.private().ask("/stop")
    assert await use(bot, "s__work") == "s ran work"


async def test_a_sloppy_reply_still_ends_its_call(bot):
    await bot.configure(table("s", "cut", "mutter", "null"))
    assert await use(bot, "s__cut") == "half \ufffd"
    assert await use(bot, "s__mutter") == "s ran mutter"
    assert "breaks the protocol" in await use(bot, "s__null")


async def test_a_server_gets_its_own_variables_and_none_of_the_bots(bot, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "sk-of-the-bot")
    monkeypatch.setenv("DATABASE", "also private")
    await bot.configure(table("s", "variables", more='env = { OWN_TOKEN = "token-of-the-server" }'))
    names = set((await use(bot, "s__variables")).split())
    assert {"OWN_TOKEN", "PATH"} <= names
    assert names.isdisjoint({"MODEL_API_KEY", "DATABASE"})
    await bot.until(lambda: "line=********" in bot.log)


async def test_a_mute_server_holds_nothing_up_and_ends_with_the_bot(tmp_path):
    bot = TestBot(tmp_path)
    await bot.configure(table("mute", "x") + table("s", "work") + "[limits]\nstart_timeout = 600")
    await bot.start()
    try:
        await bot.until(lambda: bot.info("mcp-s").tools and (tmp_path / "mute.pid").exists())
        assert await bot.private().ask("hello") == "re: hello"
        assert bot.info("mcp-mute").state == "loading"
        processes = [process_of(bot, "mute"), process_of(bot, "s")]
    finally:
        await bot.stop()
    assert not any(process.is_running() for process in processes)


async def test_a_mute_server_fails_and_is_ended(bot):
    await bot.configure(table("mute", "x", more="timeout = 2"))
    assert "did not answer in time" in bot.info("mcp-mute").error
    assert not psutil.pid_exists(int((bot.home / "mute.pid").read_text()))


async def test_servers_are_removed_in_any_order(bot):
    labels = ["first", "stubborn", "last"]
    await bot.configure("".join(table(label, "work") for label in labels))
    for label in ("stubborn", "first", "last"):
        process = process_of(bot, label)
        assert await use(bot, f"{label}__work") == f"{label} ran work"
        await bot.configure(f"[mcp.{label}]\nenabled = false")
        assert not process.is_running()
    assert await bot.private().ask("hello") == "re: hello"
    assert not [record for record in bot.logs if record["level"] == "error"]


async def test_a_missing_program_is_named(bot):
    await bot.configure('[mcp.s]\ncommand = "uvx some-server"')
    assert bot.info("mcp-s").error == 'there is no program "uvx some-server". Put its arguments in args.'


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("", "either a command or a url"),
        ('url = "localhost:80"', "starts with"),
        ('url = "http://localhost"\nargs = ["x"]', "args and env go with a command"),
        ('command = "x"\nheaders = { a = "b" }', "headers go with a url"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, keys, problem):
    with pytest.raises(ConfigError, match=f"mcp.s: .*{problem}"):
        parse_config(f"[mcp.s]\n{keys}", tmp_path)


async def test_an_empty_schema_is_taken_and_a_garbled_one_is_named(bot):
    await bot.configure(table("a", "bare") + table("b", "garbled"))
    assert await use(bot, "a__bare") == "a ran bare"
    assert "breaks the protocol (tools.0.inputSchema.required: " in bot.info("mcp-b").error
