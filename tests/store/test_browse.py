"""Looking at what the bot has kept: the queries, `roost export` and `roost trace`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from core.adapter import RefusedError
from core.llm import ProviderAPIError
from core.testing import call
from tests.database import saved
from tests.processes import run_roost

pytestmark = pytest.mark.both_databases

SECRET = "sk-very-secret-0123"

PLUGIN = """
    from core.plugin import BasePlugin, Priority, on, register

    class Moderator(BasePlugin):
        @on.im_message(priority=Priority.HIGH)
        async def censor(self, event):
            if "rude" in event.text:
                event.stop()

        @register.tool
        async def weather(self, event) -> str:
            "Tell the weather."
            return "sunny"
"""


def questions(turns):
    return [turn.messages[0]["content"] for turn in turns]


async def test_chats_and_turns_page_newest_first(bot):
    for user, text in [
        ("ann", "1"),
        ("bob", "2"),
        ("ann", "3"),
        ("cy", "4"),
        ("ann", "/reset"),
        ("ann", "5"),
    ]:
        await bot.private(user).ask(text)
    browser = bot.app.host.store.browser

    first = await browser.chats(limit=2)
    assert [(chat.sid, chat.count) for chat in first] == [("test:dm:ann", 3), ("test:dm:cy", 1)]
    assert [chat.sid for chat in await browser.chats(before=first[-1].last_id)] == ["test:dm:bob"]
    page = await browser.turns("test:dm:ann", limit=2)
    assert (questions(page), [turn.keep for turn in page]) == (["5", "3"], [True, False])
    assert questions(await browser.turns("test:dm:ann", before=page[-1].id)) == ["1"]
    assert questions(await browser.turns()) == ["5", "4", "3", "2", "1"]


async def test_search_takes_text_as_text(bot):
    lines = ["100% sure", "100 percent", 'a "quoted" C:\\path', "a_b", "axb", "你好 World", "(Ü.]^$\0|*"]
    for line in lines:
        await bot.private().ask(line)
    browser = bot.app.host.store.browser

    for wanted, line in {"0%": 0, '"quoted" C:\\p': 2, "a_b": 3, "你好 world": 5, "(ü.]^$\0|*": 6}.items():
        assert questions(await browser.turns(search=wanted)) == [lines[line]]
        assert [each.message.chain.render() for each in await browser.messages(search=wanted)] == [
            lines[line]
        ]
    assert await browser.turns(search="role") == await browser.messages(search="sender") == []


async def test_search_takes_turkish_letters_for_their_other_case(bot):
    await bot.private().ask("İstanbul ışıkları")
    for wanted in ("istanbul", "İSTANBUL", "IŞIKLARI"):
        assert questions(await bot.app.host.store.browser.turns(search=wanted)) == ["İstanbul ışıkları"]


@pytest.mark.slow
async def test_export_writes_a_chat_in_order_without_secrets(bot, tmp_path):
    await bot.configure(f'[providers.scripted]\napi_key = "{SECRET}"')
    await bot.private().ask("你好")
    await bot.private().ask(f"is {SECRET} right?")
    await bot.private("bob").ask("not hers")

    ran = await run_roost(bot.home, "export", "test:dm:alice", "-o", "alice.json", cwd=tmp_path)

    turns = json.loads((tmp_path / "alice.json").read_bytes())["turns"]
    assert ran.status == 0
    seen = json.loads((tmp_path / "alice.json").read_bytes())["transcript"]
    assert [(each["text"], each["is_own"], each["turn"]) for each in seen[2:]] == [
        ("is ******** right?", False, turns[1]["id"]),
        ("re: is ******** right?", True, turns[1]["id"]),
    ]
    assert [[message["content"] for message in turn["messages"]] for turn in turns] == [
        ["你好", "re: 你好"],
        ["is ******** right?", "re: is ******** right?"],
    ]
    unknown = await run_roost(bot.home, "export", "test:dm:alic")
    assert (unknown.status, 'Did you mean "test:dm:alice"?' in unknown.err) == (1, True)


@pytest.mark.slow
async def test_trace_says_why_for_each_fate(bot):
    def refuse(message):
        if "banned" in message.chain.render():
            raise RefusedError("blocked by the platform")

    await bot.install("moderator", PLUGIN)
    await bot.configure(f'[adapters.test]\ndeny = ["eve"]\n[providers.scripted]\napi_key = "{SECRET}"')
    bot.platform.before_send = refuse
    bot.model.will(call("weather"), "It is sunny.", ProviderAPIError(f"bad key {SECRET}", "refused"))
    await bot.private().ask("weather?")
    await bot.private().ask("again?\x1b[2J\nforged")
    await bot.private().ask("banned")
    await bot.private().ask("rude")
    await bot.private("eve").ask("let me in")
    await bot.group().say("chatter")
    await bot.private().ask("stale", timestamp=1)
    await saved(bot)

    ran = await run_roost(bot.home, "trace", "-n", 20)

    expected = [
        ["Answered.", "tool     weather", "input_tokens=100", "200 tokens in", "< It is sunny."],
        ["> again? forged", "no model could be reached", "bad key ********"],
        ["Not delivered", "blocked by the platform"],
        ["stopped by a plugin", "censor plugin=moderator"],
        ["test:dm:eve", "its sender is not allowed", "(no content is kept)"],
        ["kept as context"],
        ["older than max_age"],
    ]
    for story, phrases in zip(ran.out.split("\n\n"), expected, strict=True):
        assert [phrase for phrase in phrases if phrase not in story] == [], story
    assert "> rude" in (await run_roost(bot.home, "trace", "4")).out
    assert "> stale" in (await run_roost(bot.home, "trace", "STAL")).out


@pytest.mark.slow
async def test_reading_a_home_without_a_database_makes_none(tmp_path):
    ran = await run_roost(tmp_path, "trace")
    assert (ran.status, "no bot has run there" in ran.err) == (1, True)
    assert list(tmp_path.iterdir()) == []


async def test_the_dashboards_lines_and_days(bot):
    await bot.configure('[adapters.test]\ndeny = ["eve"]')
    await bot.private().ask("one")
    await bot.private("eve").ask("let me in")
    bot.platform.set_online(False)
    await bot.private().ask("two")
    await saved(bot)
    store, now = bot.app.host.store, datetime.now(UTC)

    lines = [(each.state, each.message.chain.render()) for each in await store.browser.lines()]
    assert lines == [
        ("unsent", "re: two"),
        ("closed", "two"),
        ("closed", ""),
        ("sent", "re: one"),
        ("closed", "one"),
    ]
    assert len(await store.browser.lines("test:dm:alice", search="ONE")) == 2
    assert [each.sid for each in await store.browser.strangers()] == ["test:dm:eve"]
    await store.erase("test:alice")
    (day,) = await store.browser.activity([now - timedelta(hours=1), now + timedelta(hours=1)])
    assert (day.turns, day.failed) == (2, 0)
