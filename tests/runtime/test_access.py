import asyncio

import pytest

from core.testing import call

SHOP = """
from core.llm import BaseTool
from core.plugin import BasePlugin, on, register

class Extra(BaseTool):
    name = "extra"
    async def execute(self, event):
        return "extra ran"

class Shop(BasePlugin):
    async def initialize(self):
        self.ran, self.heard = [], []

    @register.tool
    async def look(self, note: str = "") -> str:
        return "jam"

    @register.tool(admin=True)
    async def refund(self) -> str:
        self.ran.append("refund")
        return "refunded"

    @register.tool(confirm=True)
    async def order(self, item: str) -> str:
        self.ran.append(item)
        return f"ordered {item}"

    @register.command(aliases=["cost"])
    async def price(self, event):
        return "3 coins"

    @on.im_message
    async def listen(self, event):
        self.heard.append(event.text)

    @on.llm_request
    async def add(self, event, request):
        request.tool_set.add(Extra)
"""
TOOLS = {"look", "refund", "order", "extra"}


@pytest.fixture(autouse=True)
async def shop(bot):
    await bot.install("shop", SHOP)
    return bot.plugin("shop")


async def offered(bot, chat, user=None):
    await chat.ask("hi", user=user)
    return TOOLS & set(bot.model.last.tools)


async def test_an_admins_tool_is_neither_offered_to_others_nor_run_for_them(bot, shop):
    assert await offered(bot, bot.private("admin")) == TOOLS
    assert await offered(bot, bot.private()) == TOOLS - {"refund"}
    bot.model.will(call("refund"))
    assert "may not use it" in await bot.private().ask("refund me")
    assert shop.ran == []
    bot.model.will(call("refund"))
    assert await bot.private("admin").ask("refund me") == "re: refunded"


@pytest.mark.parametrize("users", [("admin", "alice"), ("alice", "admin")])
async def test_an_admin_lends_nothing_to_a_stranger_in_the_same_batch(bot, shop, users):
    await bot.configure("[chat]\ndebounce = 600")
    bot.model.will(call("refund"))
    for user in users:
        await bot.group().say("refund", user=user, mention=True)
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 2)
    bot.clock.advance(601)
    assert "may not use it" in (await bot.group().next()).text
    assert "refund" not in bot.model.last.tools
    assert shop.ran == []


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ('deny = "tool:look"', {"order", "extra"}),
        ('deny = "tool:extra"', {"look", "order"}),
        ('deny = "tool:*"\nallow = "tool:look"', {"look"}),
        ('deny = "tool:*"\nallow = "tool:l*"', {"look"}),
        ('deny = "plugin:shop"\nallow = "tool:look"', {"look"}),
        ('deny = "plugin:*"', set()),
        ('allow = "plugin:shop"\ndeny = "tool:order"', {"look", "refund", "extra"}),
        ('allow = ["tool:*", "plugin:*"]', {"look", "order", "extra"}),
        ('allow = "tool:refund"', TOOLS),
        ('allow = "tool:look"\ndeny = "tool:look"', {"order", "extra"}),
    ],
)
async def test_the_closest_rule_of_a_role_decides(bot, rules, expected):
    await bot.configure(f'[roles.some]\nusers = "test:alice"\n{rules}')
    assert await offered(bot, bot.private()) == expected
    assert await offered(bot, bot.private("bob")) == TOOLS - {"refund"}


async def test_a_users_own_role_comes_before_that_of_everyone_and_admins_are_bound_by_none(bot):
    await bot.configure("""
        [roles.everyone]
        deny = "tool:*"
        [roles.staff]
        users = "test:bob"
        chats = "test:gm:club"
        allow = "tool:look"
    """)
    assert await offered(bot, bot.group(), "bob") == {"look"}
    assert await offered(bot, bot.group(), "alice") == set()
    assert await offered(bot, bot.private("bob")) == set()
    assert await offered(bot, bot.private("admin")) == TOOLS
    bot.model.will(call("extra"))
    assert "may not use it" in await bot.private().ask("go")


async def test_a_plugin_that_a_chat_denies_is_absent_there_even_for_admins(bot, shop):
    await bot.configure('[chats."test:gm:club"]\ndeny = "plugin:shop"')
    assert await offered(bot, bot.group(), "admin") == set()
    assert await bot.group().ask("/price", user="admin") == "/price is switched off in this chat."
    assert "/price" not in await bot.group().ask("/help")
    assert shop.heard == []
    assert await bot.group("other").ask("/price") == "3 coins"


async def test_a_denied_command_is_denied_under_its_other_names(bot):
    await bot.configure('[roles.everyone]\ndeny = "command:price"')
    assert await bot.private().ask("/cost") == "Only an admin may use /cost."


@pytest.mark.parametrize("command", ["reset", "persona", "model"])
async def test_in_groups_some_commands_are_for_admins_until_a_role_names_them(bot, command):
    refusal = f"Only an admin may use /{command}."
    assert await bot.group().ask(f"/{command}") == refusal
    assert await bot.group().ask(f"/{command}", user="admin") != refusal
    assert await bot.private().ask(f"/{command}") != refusal
    await bot.configure(f'[roles.everyone]\nallow = "command:{command}"')
    assert await bot.group().ask(f"/{command}") != refusal


async def test_a_rule_of_no_kind_is_refused_and_the_old_rules_stay(bot):
    await bot.configure('[roles.everyone]\ndeny = "look"')
    assert 'roles.everyone.deny: expected "tool:NAME"' in bot.log


async def ask_to_order(bot, chat):
    bot.model.will(call("order", item="jam"))
    await chat.say("order jam", mention=True)
    question = (await chat.next()).text
    assert 'order with {"item":"jam"}' in question
    return question.rpartition(" ")[2].rstrip(".")


@pytest.mark.parametrize(
    ("answer", "reply", "ran"), [("/yes", "re: ordered jam", ["jam"]), ("/no", "an admin said no", [])]
)
async def test_a_marked_tool_waits_for_an_admins_answer(bot, shop, answer, reply, ran):
    group = bot.group()
    await ask_to_order(bot, group)
    await group.say("/yes")
    assert (await group.next()).text == "Only an admin may use /yes."
    assert shop.ran == []
    assert reply in await group.ask(answer, user="admin")
    assert shop.ran == ran


async def test_a_call_in_a_private_chat_is_put_to_the_admins(bot):
    admin, number = bot.private("admin"), await ask_to_order(bot, bot.private())
    assert (await admin.next()).text.startswith("test:dm:alice: I want to run order")
    assert (await admin.ask("/yes")).startswith("No such call")
    await admin.ask(f"/yes {number}")
    assert (await bot.private().next()).text == "re: ordered jam"
    assert "tool:order approved by test:admin" in await admin.ask("/audit")


async def test_silence_is_a_no(bot, shop):
    await ask_to_order(bot, bot.group())
    await asyncio.sleep(0)
    bot.clock.advance(121)
    assert "none came in time" in (await bot.group().next()).text
    assert (await bot.group().ask("/yes", user="admin")).startswith("No such call")
    assert shop.ran == []


async def test_the_owner_can_mark_any_tool(bot):
    await bot.configure('[permissions]\nconfirm = "lo*"')
    bot.model.will(call("look"))
    await bot.group().say("look", mention=True)
    assert (await bot.group().next()).text.startswith("I want to run look")
    assert "Stopped." in await bot.group().ask("/stop")


async def test_calls_and_refusals_are_audited_without_secrets_and_a_group_sees_only_its_own(bot):
    await bot.configure('[providers.scripted]\napi_key = "sk-very-secret-key"')
    bot.model.will(call("look", note="sk-very-secret-key"), call("refund"))
    await bot.private().ask("shop")
    await bot.group().ask("/reset", user="bob")
    await bot.restart()
    log = await bot.private("admin").ask("/audit")
    assert [line.split()[2:6] for line in log.splitlines()] == [
        ["test:dm:alice", "test:alice", "tool:look", "ran"],
        ["test:dm:alice", "test:alice", "tool:refund", "refused"],
        ["test:gm:club", "test:bob", "command:reset", "refused"],
    ]
    assert "note" in log
    assert "very-secret" not in str(await bot.app.host.store.ledger.read())
    assert "alice" not in await bot.group().ask("/audit", user="admin")
