import asyncio

import pytest
from structlog.testing import capture_logs

from core.chat import At
from tests.chatting import hold_model

COMMANDS = '''
import asyncio
from core.chat import Text
from core.plugin import BasePlugin, RoostError, register

class Shop(BasePlugin):
    @register.command(aliases=["o"])
    async def order(self, event, count: int, item: str = "tea"):
        """Order something."""
        return f"{count} x {item}"

    @register.command
    async def total(self, event, *prices: float):
        await event.reply("adding")
        return sum(prices)

    @register.command
    async def mixed(self, event, sendable: bool):
        await event.reply(1)
        return [Text("of "), 2 if sendable else object()]

    @register.command(admin=True)
    async def close(self, event):
        return "closed"

    @register.command
    async def fail(self, event, politely: bool):
        raise RoostError("We are out of tea.") if politely else OSError("/secret/path")

    @register.command
    async def wait(self, event):
        await asyncio.Event().wait()

    @register.command
    async def pass_on(self, event, text: str):
        event.flush()
'''


@pytest.fixture
async def chat(bot):
    await bot.install("shop", COMMANDS)
    return bot.private()


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("/order 2", "2 x tea"),
        ("/O 2 green  tea\nhot", "2 x green  tea\nhot"),
        ('/order 1 "earl grey"', "1 x earl grey"),
        ("/total 1 2.5", "adding\n3.5"),
        ("/mixed yes", "1\nof 2"),
        ("/mixed no", "1\nSorry, something went wrong on my side; please try again."),
        ("/order", "count is missing.\nUsage: /order <count> [item]"),
        ("/o two", '"two" does not fit count: expected a valid integer.\nUsage: /o <count> [item]'),
        ("/fail yes please", 'I did not expect "please".\nUsage: /fail <politely>'),
        ("/fail yes", "We are out of tea."),
        ("/fail no", "/fail failed; the bot's log says why."),
        ("/close", "Only an admin may use /close."),
        ("/help o", "/order, /o <count> [item] - Order something."),
        ("/etc/passwd is a file", "re: /etc/passwd is a file"),
        ("/pass_on this", "re: /pass_on this"),
    ],
)
async def test_what_is_typed_gets_its_answer(chat, typed, answer):
    assert await chat.ask(typed) == answer


async def test_a_refusal_is_not_logged_as_an_error(chat):
    with capture_logs() as lines:
        await chat.ask("/fail yes")
        await chat.ask("/fail no")
    levels = {line["event"]: line["log_level"] for line in lines}
    assert (levels["fail refused"], levels["fail failed"]) == ("info", "error")


async def test_help_lists_what_the_asker_may_use(bot, chat):
    assert "/close" not in await chat.ask("/help")
    assert "/close" in await bot.private("admin").ask("/help")
    assert "shop: running" in await chat.ask("/plugins")


async def test_a_command_works_in_a_group_with_that_groups_prefix(bot, chat):
    await bot.configure('[chats."test:gm:club"]\ncommand_prefix = "!"')
    assert await bot.group().ask(At("bot"), " !order 1") == "1 x tea"
    assert await chat.ask("!order 1") == "re: !order 1"


async def test_a_dropped_in_command_replaces_a_bundled_one(bot, chat):
    await bot.install("shop", COMMANDS.replace("def order", "def reset"))
    assert await chat.ask("/reset 1") == "1 x tea"


async def test_reset_forgets_this_chat_alone_for_good(bot, chat):
    await chat.ask("my cat is Miso")
    await bot.private("bob").ask("my dog is Rex")
    await chat.ask("/reset")
    await chat.ask("hi")
    assert "Miso" not in bot.model.last.text
    await bot.restart()
    await chat.ask("hi")
    assert "Miso" not in bot.model.last.text
    await bot.private("bob").ask("hi")
    assert "Rex" in bot.model.last.text


async def test_a_reset_during_a_turn_holds_although_that_turn_is_resumed(bot, chat):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    bot.model.will(lambda _: asyncio.Event().wait())
    await chat.say("my cat is Miso")
    await bot.until(lambda: bot.model.requests)
    await chat.say("/reset")
    await chat.next()
    await bot.restart()
    assert (await chat.next()).text == "re: my cat is Miso"
    await chat.ask("hi")
    assert "Miso" not in bot.model.last.text


async def test_what_waits_at_a_reset_is_answered_apart_and_then_forgotten(bot, chat):
    release = hold_model(bot, "done")
    await chat.say("think hard")
    await bot.until(lambda: bot.model.requests)
    for text in ("my cat is Miso", "/reset"):
        await chat.say(text)
    await chat.next()
    await chat.say("hi")
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 2)
    release.set()
    assert [sent.text for sent in await chat.replies()] == ["done", "re: my cat is Miso", "re: hi"]
    assert "Miso" not in bot.model.last.text


async def test_commands_pass_a_running_turn_and_stop_ends_it(bot, chat):
    bot.model.will(lambda _: asyncio.Event().wait())
    await chat.say("think hard")
    await bot.until(lambda: bot.model.requests)
    await chat.say("/order 1")
    assert (await chat.next()).text == "1 x tea"
    assert await chat.ask("/stop") == "Stopped."
    await bot.restart()
    assert await chat.ask("/stop") == "There is nothing to stop."
    assert await chat.ask("hi") == "re: hi"


async def test_stop_ends_a_command_that_hangs(chat):
    await chat.say("/wait")
    assert await chat.ask("/stop") == "Stopped."


async def test_the_hosts_messages_can_be_translated_reworded_and_silenced(bot, chat):
    await bot.configure('[bot]\nlanguage = "zh"')
    assert await chat.ask("/close") == "只有管理员可以使用 /close。"
    await bot.configure('[messages]\nadmins_only = "{command}? {no}"\ncommands = { nothing_to_stop = "" }')
    assert await chat.ask("/close") == "/close? {no}"
    assert await chat.ask("/stop") == ""


async def test_a_chat_has_settled_once_its_command_waits_for_an_answer(bot, monkeypatch):
    monkeypatch.setattr("core.pipeline.routing.COMMAND_HEAD_START", 3600)
    source = """
        from core.plugin import BasePlugin, register

        class Waiter(BasePlugin):
            @register.command
            async def drink(self, event):
                return f"One {await event.ask('Which?')}."
    """
    await bot.install("waiter", {"main.py": source})
    assert await bot.private().ask("/drink") == "Which?"
    assert await bot.private().ask("tea") == "One tea."
